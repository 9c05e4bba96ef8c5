"""What a detector is, and what it returns."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Protocol

from dubito.evidence import Evidence, Need
from dubito.reports import Alternative, Basis, DoubtfulWords, Meaning


@dataclass(frozen=True)
class Explanation:
    """Why a sentence is doubted."""

    doubtful: Sequence[DoubtfulWords] = ()
    instead: Sequence[Alternative] = ()


@dataclass(frozen=True)
class Score:
    """Higher always means more doubt."""

    value: float
    sentences: Sequence[float] | None = None
    """One score per `evidence.sentences`; None if the detector judges only whole answers."""
    basis: Sequence[Basis] = ("samples",)
    explanations: Sequence[Explanation] = ()
    meanings: Sequence[Meaning] = ()


class Detector(Protocol):
    """A frozen dataclass whose fields are its settings.

    It may also define `risk(score)`, a monotone map onto 0 to 1 (without one, its scores must
    be risks already); `cost`, in words; and `version`, which changes when its scores do.
    """

    @property
    def name(self) -> str: ...

    @property
    def needs(self) -> Collection[Need]: ...

    def score(self, evidence: Evidence) -> Score | float: ...


def risk_of(detector: Detector, score: float) -> float:
    """A detector's shipped mapping from score to risk."""
    risk = detector.risk(score) if hasattr(detector, "risk") else score
    return min(max(float(risk), 0.0), 1.0)


def surprise_to_risk(nats: float) -> float:
    """One minus the probability that a surprise or an entropy of this size stands for."""
    return -math.expm1(-nats)


def tally_meanings(texts: Sequence[str], clusters: Sequence[int]) -> list[Meaning]:
    """The clusters, largest first."""
    meanings = [
        Meaning(
            text=texts[clusters.index(number)],
            count=clusters.count(number),
            share=clusters.count(number) / len(texts),
        )
        for number in dict.fromkeys(clusters)
    ]
    return sorted(meanings, key=lambda meaning: -meaning.count)
