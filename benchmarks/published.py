"""The published detectors that need a language model or an encoder.

python -m benchmarks.published DATA PART[=COUNT]... [MODEL] [int8]

COUNT keeps only the first so many of a part's records. MODEL is an owner/name, by default
SmolLM2-360M-Instruct.

Reports are kept in the cache folder as they come, so a run resumes.
"""

import hashlib
import re
import sys
from collections import Counter
from statistics import correlation
from typing import NamedTuple

from benchmarks.accuracy import Recorded
from benchmarks.shared import (
    ENGLISH,
    MULTILINGUAL,
    RESPONSE_METRICS,
    SENTENCE_METRICS,
    RememberedNli,
    load,
    print_detectors,
    recorded_scores,
)
from dubito import Checker, Report
from dubito.evaluation.evaluate import summarise
from dubito.evaluation.judges import by_alias
from dubito.evaluation.truth import label_reports
from dubito.models.cache import default_cache_path
from dubito.models.loading import DEFAULT_LOCAL_MODEL

LARGE_NLI = "MoritzLaurer/DeBERTa-v3-large-mnli-fever-anli-ling-wanli"
TOKENS = [f"token-{kind}{how}" for kind in ("logprob", "entropy") for how in ("", ":reduce=max")]
FOCUS = [
    "focus:keywords=false,gamma=0,types=false,idf=false",
    "focus:gamma=0,types=false,idf=false",
    "focus:types=false,idf=false",
    "focus:idf=false",
    "focus",
    "focus:early_attention=true",
]
SWITCHES = ("maximum", "variance", "decay", "beta", "entities", "quantile")
GRAPH = ["semantic-graph", *(f"semantic-graph:{part}=0" for part in SWITCHES)]
PASSAGE = ("coreference=false", "shared_entities=false", "passage=adjacent", "passage=average")
PASSAGES = [f"semantic-graph:{setting}" for setting in PASSAGE]


class Part(NamedTuple):
    data: str
    every_nth: int
    detectors: list[str]
    samples: int | None = None
    one_sentence: bool = False
    """Of each passage. For the same cost, that says more than a few whole passages do."""


def with_parser(pipeline):
    return [
        f"{name}{p}" for name in ("focus", "semantic-graph") for p in ("", f":parser={pipeline}")
    ]


PARTS = {
    "proxy": Part("wikibio", 1, TOKENS + FOCUS + GRAPH + PASSAGES),
    "spacy": Part("wikibio", 4, with_parser("en_core_web_sm")),
    "large-nli": Part(
        "wikibio", 2, ["selfcheck-nli", "selfcheck-nli:premise=source"], 3, one_sentence=True
    ),
    "bertscore": Part("wikibio", 4, ["selfcheck-bertscore", "selfcheck-ngram"], 5),
    "prompt": Part(
        "wikibio", 4, ["selfcheck-prompt", "selfcheck-prompt:soft=true", "selfcheck-ngram"], 3
    ),
    "qa": Part("wikibio", 4, ["selfcheck-qa", "selfcheck-ngram"], 2, one_sentence=True),
    "claims": Part("factualbio", 3, ["claim-entropy", "self-check:soft=true"]),
    "chinese": Part("news_zh", 5, ["token-logprob", *with_parser("zh_core_web_sm")]),
}


def prepare(record):
    """WikiBio lacks GPT-3's prompts, and its passages begin with the name that each held."""
    if "wikipedia" in record:
        name = re.split(r" \(|,| (?:is|was) ", record["response"])[0]
        return {**record, "prompt": f"Write a Wikipedia passage about {name}."}
    return record


def pick_sentences(rows, fields):
    """Row n keeps sentence n, counting round."""
    return [
        row | {field: [row[field][number % len(row[field])]] for field in fields}
        for number, row in enumerate(rows)
    ]


def reports_of(name, checker, records):
    digest = hashlib.sha256(repr(checker.pipeline.signature).encode()).hexdigest()[:8]
    path = default_cache_path().with_name(f"benchmark-{name}-{digest}.jsonl")
    with path.open("a+", encoding="utf-8") as file:
        file.seek(0)
        reports = list(map(Report.model_validate_json, file))
        # One at a time, since `check_many` would leave several half done when a run is stopped.
        for report in map(checker.check, records[len(reports) :]):
            print(report.model_dump_json(), file=file, flush=True)
            reports.append(report)
    return reports[: len(records)]


def run(data, name, count, model, dtype):
    part = PARTS[name]
    records = list(map(prepare, load(data, part.data)[:: part.every_nth]))[:count]
    recorded = recorded_scores(data)[:: part.every_nth]
    if part.one_sentence:
        records = pick_sentences(records, ["sentences", "sentence_labels"])
        recorded = pick_sentences(recorded, ["nli"])
    detectors, nli = part.detectors, MULTILINGUAL if part.data == "news_zh" else ENGLISH
    if name == "large-nli":
        nli = RememberedNli(LARGE_NLI, quantized=dtype == "int8")
    if variant := {"large-nli": "nli", "prompt": "prompt"}.get(name):
        detectors = [*detectors, Recorded(variant, recorded)]
    settings = {"nli_model": nli, "samples": part.samples, "dtype": dtype, "cache": True}
    checker = Checker(model, detectors=detectors, **settings)
    reports = reports_of(name, checker, records)
    evaluation = summarise(label_reports(reports, by_alias), checker.pipeline.detectors)
    if level := evaluation.claims or evaluation.sentences or evaluation.responses:
        metrics = SENTENCE_METRICS if level is evaluation.sentences else RESPONSE_METRICS
        title = f"{name}: {len(reports)} records, {level.wrong} of {level.count} units wrong"
        print_detectors(title, level.detectors, metrics)
    if name == "large-nli":
        *ours, theirs = zip(*(report.scores.values() for report in reports), strict=True)
        for key, own in zip(part.detectors, ours, strict=True):
            print(f"\n{key}, Pearson with the recorded scores: {correlation(own, theirs):.2f}")
    if name in ("qa", "claims"):
        print_unusable(reports)


def print_unusable(reports):
    counts = Counter()
    for note in (note for report in reports for note in report.notes):
        if found := re.fullmatch(r"(\S+): (\d+) of \d+ (.*)", note):
            counts[found[1], found[3]] += int(found[2])
    units = sum(len(report.claims or report.sentences) for report in reports)
    for (detector, what), count in counts.items():
        print(f"\n{detector}: in {units} statements, {count} {what}")


def main(data, *words):
    model = next((word for word in words if "/" in word), DEFAULT_LOCAL_MODEL)
    dtype = "int8" if "int8" in words else None
    for name, _, count in (word.partition("=") for word in words if word not in (model, dtype)):
        run(data, name, int(count) if count else None, model, dtype)


if __name__ == "__main__":
    main(*sys.argv[1:])
