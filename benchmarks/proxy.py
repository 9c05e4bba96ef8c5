"""FOCUS and the semantic graph: by the proxy's size, and by what the proxy knows.

    python -m benchmarks.proxy DATA PART SIZE COUNT [DTYPE]

SIZE is that of SmolLM2: 135M, 360M or 1.7B. It needs spaCy's en_core_web_sm, the papers' parser.
Each pass is kept in the cache folder, so a run resumes. The parts:

wikibio   COUNT passages that GPT-3 wrote: every fourth first, then those between
passages  the same, with the graph's passage formula, which takes NLI
article   the same, with the person's true article in the proxy's prompt
own       the proxy's own answers to the first COUNT questions of TriviaQA
"""

import sys
from dataclasses import dataclass
from typing import ClassVar

from benchmarks.published import prepare
from benchmarks.readings import RememberedProxy
from benchmarks.shared import ENGLISH, SENTENCE_METRICS, load, print_detectors
from dubito import Checker
from dubito.evaluation.evaluate import summarise
from dubito.evaluation.judges import by_alias
from dubito.evaluation.truth import label_reports
from dubito.pipeline.detector import Detector, Score

FOCUS = "focus:parser=en_core_web_sm"
GRAPH = "semantic-graph:parser=en_core_web_sm"
AVERAGED = f"{GRAPH},passage=average"
DETECTORS = [FOCUS, f"{FOCUS},gamma=0", AVERAGED, f"{AVERAGED},types=true", "token-logprob"]


@dataclass(frozen=True)
class Position(Detector):
    """A baseline that reads nothing: GPT-3's later sentences are more often false."""

    name: ClassVar[str] = "position"
    needs: ClassVar[tuple] = ()

    def score(self, evidence):
        return Score(0, list(range(len(evidence.sentences))))


def passages(data, count):
    rows = list(map(prepare, load(data, "wikibio")))
    return [row for offset in (0, 2, 1, 3) for row in rows[offset::4]][:count]


def own_answers(data, model, count, dtype):
    settings = {"detectors": "token-logprob", "max_tokens": 24, "cache": True, "dtype": dtype}
    with Checker(model, **settings) as writer:
        asked = [
            {**row, "prompt": f"{row['prompt']} Answer in one short sentence."}
            for row in load(data, "questions_triviaqa")[:count]
        ]
        written = writer.check_many(asked)
        return [{**row, "response": r.response} for row, r in zip(asked, written, strict=True)]


def main(data, part, size, count, dtype=None):
    model = f"HuggingFaceTB/SmolLM2-{size}-Instruct"
    count = int(count)
    records = own_answers(data, model, count, dtype) if part == "own" else passages(data, count)
    if part == "article":
        records = [{**row, "context": row["wikipedia"]} for row in records]
    detectors = {
        "own": [FOCUS, AVERAGED, "token-logprob"],
        "passages": [GRAPH, AVERAGED, f"{GRAPH},passage=adjacent"],
    }.get(part, [*DETECTORS, Position()])
    proxy = RememberedProxy(model, dtype)
    checker = Checker(detectors=detectors, proxy_model=proxy, nli_model=ENGLISH)
    rows = label_reports(map(checker.check, records), by_alias)
    evaluation = summarise(rows, checker.pipeline.detectors)
    level = evaluation.sentences or evaluation.responses
    title = f"{part}, {size}: {level.wrong} of {level.count} wrong"
    print_detectors(
        title, level.detectors, SENTENCE_METRICS if evaluation.sentences else {"auroc": "AUROC"}
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
