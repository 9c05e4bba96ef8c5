"""Accuracy against a source, through the public API, on sources that the verifier never saw."""

import argparse
import random
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import ClassVar

from sklearn.metrics import roc_auc_score

from benchmarks.shared import print_detectors, print_table
from dubito import Checker, evaluate, read_records
from dubito.detectors.consensus.detector import Consensus
from dubito.detectors.consensus.verifier.by_nli import verify_by_nli
from dubito.maths.logistic import logit
from training.verifier.examples import is_held_out
from training.verifier.mixture import RECIPES

METRICS = {
    **{"auroc": "AUROC", "right_kept": "Right kept", "wrong_caught": "Wrong caught"},
    **{"f1": "F1", "span_f1": "Span F1"},
}
WRITTEN = "written", "requests", "restyled"
HELD_OUT = {n: rows for n, rows in RECIPES["english"].scored.items() if n not in WRITTEN}
UNSEEN = {"rag_languages": 150}
"""No part of these was trained on. The numbers are the most rows to take."""


def sample(data, name):
    records = list(read_records(data / f"{name}.jsonl"))
    if name in HELD_OUT:
        records = [record for record in records if is_held_out(record["group"])]
    if name == "rag_modern":
        records = [record for record in records if record["task"] != "data2txt"]
    return random.Random(0).sample(records, min(len(records), (HELD_OUT | UNSEEN)[name]))


@dataclass(frozen=True)
class PlainNli(Consensus):
    """The verifier's checkpoint without its adapter: a pass a sentence, on the same passages."""

    name: ClassVar[str] = "plain-nli"

    def verifier(self, evidence):
        return partial(verify_by_nli, evidence)


def balanced(records, count):
    right, wrong = ([r for r in records if bool(r["label"]) == kind] for kind in (False, True))
    return right[: count // 2] + wrong[: count // 2]


def against_samples(data, count):
    """The verifier with WikiBio's samples for its source, beside what `consensus` does there."""
    records, checker = list(read_records(data / "wikibio.jsonl"))[:count], Checker()
    as_sources = [{**record, "context": record["samples"], "samples": None} for record in records]
    usual, read = (
        [logit(s.risk) for report in checker.check_many(rows) for s in report.sentences]
        for rows in (records, as_sources)
    )
    wrong = [label > 0 for record in records for label in record["sentence_labels"]]
    scores = {
        "consensus": usual,
        "verifier": read,
        "both": list(map(sum, zip(usual, read, strict=True))),
    }
    rows = [[name, f"{100 * roc_auc_score(wrong, own):.1f}"] for name, own in scores.items()]
    print_table([f"{len(wrong)} sentences", "AUROC"], rows)


def main():
    parser = argparse.ArgumentParser("python -m benchmarks.context", description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("sets", nargs="*", default=[*HELD_OUT, *UNSEEN])
    parser.add_argument("--plain-nli", type=int, metavar="ROWS", help="on so many, half wrong")
    parser.add_argument("--samples", type=int, metavar="PASSAGES", help="try it against samples")
    parser.add_argument("--device")
    options = parser.parse_args()
    if options.samples:
        against_samples(options.data, options.samples)
        return
    baseline = PlainNli() if options.plain_nli else "overlap"
    checker = Checker(detectors=["consensus", baseline], device=options.device)
    for name in options.sets:
        records = sample(options.data, name)
        records = balanced(records, options.plain_nli) if options.plain_nli else records
        found = evaluate(records, checker).responses.detectors
        wrong = sum(record["label"] > 0 for record in records)
        print_detectors(f"{name}, {wrong} wrong of {len(records)}", found, METRICS)


if __name__ == "__main__":
    main()
