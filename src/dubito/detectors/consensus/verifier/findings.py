"""What is found of one sentence against a source."""

from collections.abc import Iterable
from heapq import nlargest
from typing import NamedTuple

from dubito.detectors.consensus.verifier.retrieval import SourcePassage

_POOLED = 4
"""The odds of so many of the riskiest sentences add up. To count them all would punish length."""


class FalseWords(NamedTuple):
    """Offsets in the sentence as it was given."""

    start: int
    end: int
    probability: float


class Finding(NamedTuple):
    """Each number is a probability."""

    risk: float
    """That the source does not back it."""
    contradiction: float
    """That the source says otherwise, if it does not back it. If low, the source is silent."""
    claim: float
    """That it asserts something, unlike a greeting, an offer, a question or a lead-in."""
    false_words: list[FalseWords]
    passage: SourcePassage | None
    """The one that backs or contradicts it."""


def response_risk(risks: Iterable[float]) -> float:
    """The chance that any sentence is not backed, from the chance that each is not."""
    riskiest = nlargest(_POOLED, (min(risk, 1 - 1e-9) for risk in risks))
    odds = sum(risk / (1 - risk) for risk in riskiest)
    return odds / (1 + odds)
