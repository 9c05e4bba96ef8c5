"""Accuracy against samples: cross-validated by record, and with each set left out of the fit.

python -m benchmarks.accuracy DATA
"""

import sys
from statistics import fmean

from benchmarks.held_out import HeldOut
from benchmarks.shared import RESPONSE_METRICS, SENTENCE_METRICS, print_detectors, recorded_scores
from dubito import Score
from dubito.evaluation.evaluate import summarise
from dubito.pipeline.registry import by_key

OURS = ["consensus", "overlap"]


class Recorded:
    """SelfCheckGPT's scores as a replication published them, in the place of a detector."""

    needs = ()

    def __init__(self, variant, rows):
        self.name = f"recorded selfcheck-{variant}"
        self._scores = {row["id"]: row[variant] for row in rows}

    def score(self, evidence):
        scores = self._scores[evidence.record.id]
        return Score(fmean(scores), scores)


def compare(held_out, name, others, level, metrics):
    def measure(rows, detectors):
        return getattr(summarise(rows, by_key(detectors)), level).detectors

    found = measure(held_out.by_record(name, others=others), OURS + others)
    found["consensus, this set left out"] = measure(held_out.by_set(name), OURS)["consensus"]
    print_detectors(name, found, metrics)


def main(data):
    held_out = HeldOut(data)
    scores = recorded_scores(data)
    recorded = [Recorded(variant, scores) for variant in ("nli", "prompt", "bertscore")]
    compare(held_out, "wikibio", [*recorded, "selfcheck-ngram"], "sentences", SENTENCE_METRICS)
    for name in ("short_gpt35", "short_llama13b"):
        compare(held_out, name, [], "responses", RESPONSE_METRICS)


if __name__ == "__main__":
    main(*sys.argv[1:])
