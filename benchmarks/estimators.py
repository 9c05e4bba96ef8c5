"""The detectors ranked on short answers, each with what it costs when it runs alone.

    python -m benchmarks.estimators DATA SET COUNT [MODEL [int8] [DETECTOR...]]

SET is short_llama13b or short_gpt35, whose recorded answers have no logprobs. With a MODEL it is
one such as questions_triviaqa, which the model answers, and the detectors that need logprobs run
too. Those that question the model, such as `verbalized` and `p-true`, are slow: name them to add
them.

A model takes the questions that `dubito experiment` tests on, whose samples may be in the cache
already. Generations and NLI verdicts are kept in the cache folder, so a run resumes.
"""

import sys

from benchmarks.shared import ENGLISH, QUANTIZED, load, print_table
from dubito import Checker
from dubito.detectors.probes.experiment.prompts import STYLES
from dubito.evaluation.evaluate import summarise
from dubito.evaluation.judges import by_alias
from dubito.evaluation.truth import label_reports

SAMPLES = 10
TRAINING_QUESTIONS = 400
ON_TEXT = """consensus overlap discrete-semantic-entropy kernel-entropy graph-eigenvalues
graph-degree graph-eccentricity luq selfcheck-nli selfcheck-ngram""".split()
# The papers' cross-encoder is four times the size.
SIMILARITY = "similarity=cross-encoder/stsb-distilroberta-base"
ON_LOGPROBS = f"""semantic-entropy naive-entropy semantic-density sar:{SIMILARITY}
cocoa:{SIMILARITY} ccp token-logprob:reduce=sum token-entropy""".split()


class CountedNli:
    """Counts pairs, whether or not their verdicts were remembered."""

    def __init__(self, nli):
        self.name, self._nli, self.pairs = nli.name, nli, 0

    def infer(self, pairs):
        self.pairs += len(pairs)
        return self._nli.infer(pairs)


def main(data, name, count, model=None, *words):
    dtype = "int8" if "int8" in words else None
    first = TRAINING_QUESTIONS if model else 0
    records = load(data, name, first + int(count))[first:]
    remembered = QUANTIZED if dtype == "int8" else ENGLISH
    settings = {"samples": SAMPLES}
    if model:
        style = STYLES["phrase"]
        records = [{**row, "prompt": style.messages(row["prompt"])} for row in records]
        settings |= {"model": model, "max_tokens": style.max_tokens, "cache": True, "dtype": dtype}
    detectors = ON_TEXT + ON_LOGPROBS * bool(model) + [w for w in words if w != dtype]
    together = Checker(detectors=detectors, nli_model=remembered, **settings)
    rows = label_reports(together.check_many(records), by_alias)
    level = summarise(rows, together.pipeline.detectors).responses

    def pairs_alone(key):
        nli, detector = CountedNli(remembered), together.pipeline.detectors.get(key)
        if detector and "nli" in detector.needs:
            # These two take no NLI. They ask for logprobs, so the cached generations are found.
            alone = [detector, *["naive-entropy", "token-logprob"] * bool(model)]
            list(map(Checker(detectors=alone, nli_model=nli, **settings).check, records))
        return nli.pairs / len(records)

    def cell(estimate):
        if estimate is None:
            return ""
        return f"{estimate.value * 100:.1f} ({estimate.low * 100:.0f} to {estimate.high * 100:.0f})"

    scored = {key: row for key, row in level.detectors.items() if row.metrics.get("auroc")}
    print_table(
        [
            f"{name}, {level.wrong} of {level.count} wrong",
            "Scored",
            "AUROC",
            "Minus `consensus`",
            "PRR",
            "NLI pairs",
        ],
        [
            [
                f"`{key}`",
                f"{row.scored:.0%}",
                cell(row.metrics["auroc"]),
                cell(row.versus_first.get("auroc")),
                f"{row.metrics['prediction_rejection_ratio'].value:.2f}",
                f"{pairs_alone(key):.1f}",
            ]
            for key, row in sorted(scored.items(), key=lambda item: -item[1].metrics["auroc"].value)
        ],
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
