"""Scores and truth as arrays, by response and by sentence."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from dubito.detectors.base import Detector, risk_of
from dubito.evaluation.truth import Labelled
from dubito.maths.metrics import Floats

CHANCE = "chance"
LENGTH = "length"


@dataclass(frozen=True)
class Columns:
    """One entry per response, or per sentence. A score is NaN where none was given."""

    record: NDArray[np.int64]
    """The record that each entry belongs to, counted from 0. Records are what is resampled."""
    label: Floats
    scores: dict[str, Floats]
    """By detector, then the baselines."""
    risks: dict[str, Floats]

    @property
    def wrong(self) -> NDArray[np.bool_]:
        return self.label > 0


def response_columns(rows: Sequence[Labelled], detectors: Mapping[str, Detector]) -> Columns:
    """Rows whose truth is known."""
    known = [row for row in rows if row.wrong is not None]
    entries = [
        (number, bool(row.wrong), row.report.response or "", row.report.scores)
        for number, row in enumerate(known)
    ]
    return _columns(entries, detectors)


def sentence_columns(rows: Sequence[Labelled], detectors: Mapping[str, Detector]) -> Columns:
    """A detector of whole answers gives each sentence the answer's score."""
    entries = []
    for number, row in enumerate(row for row in rows if row.sentence_labels):
        for index, label in enumerate(row.sentence_labels):
            if row.report.sentences:
                sentence = row.report.sentences[index]
                entries.append((number, label, sentence.text, row.report.scores | sentence.scores))
            else:
                entries.append((number, label, "", {}))
    return _columns(entries, detectors)


def _columns(
    entries: Sequence[tuple[int, float, str, Mapping[str, float]]],
    detectors: Mapping[str, Detector],
) -> Columns:
    scores = {key: np.array([given.get(key, np.nan) for *_, given in entries]) for key in detectors}
    risks = {
        key: np.array([np.nan if np.isnan(s) else risk_of(detector, s) for s in scores[key]])
        for key, detector in detectors.items()
    }
    scores[LENGTH] = np.array([len(text) for _, _, text, _ in entries], dtype=float)
    scores[CHANCE] = np.zeros(len(entries))
    records = np.array([entry[0] for entry in entries], dtype=np.int64)
    return Columns(records, np.array([entry[1] for entry in entries], dtype=float), scores, risks)
