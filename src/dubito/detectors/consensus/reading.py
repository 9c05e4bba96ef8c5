"""Spend a small NLI budget on the sample sentences that speak for the most samples.

Words miss negation, swapped roles and rewording. Sample sentences that hold the same claim terms
in the same order tend to agree on those, so one of them is read for its whole group.
"""

from collections import defaultdict
from collections.abc import Hashable
from typing import NamedTuple

from dubito.detectors.consensus.matching import SHORT_ANSWER_TERMS, ClaimTerms
from dubito.detectors.consensus.panel import Match, Panel
from dubito.detectors.consensus.verdicts import SAME_WORDING, Verdict, infer
from dubito.pipeline.evidence import Evidence
from dubito.protocols import Pair
from dubito.text.terms import NEGATION, wording

_BYTES_PER_CLAIM = 200
_BYTES_FOR_FEW, _BYTES_FOR_MANY, _FEW = 650, 350, 5
"""A record's least budget. Each of a few samples is worth reading; many repeat each other."""


class _Reading(NamedTuple):
    """Samples whose closest sentence to a claim has one wording."""

    claim: int
    shape: Hashable
    members: list[int]
    priority: float
    pair: Pair


def read_panel(evidence: Evidence, panel: Panel) -> list[list[Verdict | None]]:
    """For each claim and witness, the verdict on their match; None where it was not read."""
    verdicts: list[list[Verdict | None]] = [[None] * len(row) for row in panel.matches]
    readings = []
    for number, (claim, matches) in enumerate(zip(panel.claims, panel.matches, strict=True)):
        premises = [match.passage.text for match in matches]
        if claim.is_short and claim is panel.claims[0] and evidence.question:
            # A sample that merely mentions the answer further down has not given it.
            leads = [witness.passages[0].text for witness in panel.witnesses]
            premises = [" ".join(dict.fromkeys(both)) for both in zip(leads, premises, strict=True)]
        by_wording = defaultdict(list)
        worded = {premise: wording(premise) or premise for premise in set(premises)}
        for member, premise in enumerate(premises):
            by_wording[worded[premise]].append(member)
        for member in by_wording.pop(wording(claim.text) or claim.text, ()):
            verdicts[number][member] = SAME_WORDING
        wordings = {premises[members[0]]: members for members in by_wording.values()}
        readings += _rank(number, claim, matches, wordings, evidence.question)

    least = _BYTES_FOR_FEW if len(panel.witnesses) <= _FEW else _BYTES_FOR_MANY
    chosen = _within_budget(readings, max(least, _BYTES_PER_CLAIM * len(panel.claims)))
    results = infer(evidence, [reading.pair for reading in chosen])
    own = {(r.claim, r.members[0]): verdict for r, verdict in zip(chosen, results, strict=True)}
    by_shape = {(r.claim, r.shape): own[r.claim, r.members[0]] for r in reversed(chosen)}
    for reading in readings:
        shared = by_shape.get((reading.claim, reading.shape))
        for member in reading.members:
            verdicts[reading.claim][member] = own.get((reading.claim, reading.members[0]), shared)
    return verdicts


def _rank(
    number: int,
    claim: ClaimTerms,
    matches: list[Match],
    wordings: dict[str, list[int]],
    question: str,
) -> list[_Reading]:
    """A claim's possible readings, best first. The first of a shape speaks for all of it."""
    # Without spaces every character is a term, so what the question lacks is the better measure.
    is_bare = claim.is_short or (" " not in claim.text and len(claim.new) <= SHORT_ANSWER_TERMS)
    by_shape = defaultdict(list)
    for premise in sorted(wordings, key=lambda text: (-len(wordings[text]), len(text))):
        match = matches[wordings[premise][0]]
        shared = tuple(dict.fromkeys(t for t in match.passage.sequence if t in claim.terms))
        by_shape[shared, NEGATION in match.passage.terms, match.other_number].append(premise)
    readings = []
    for shape, group in by_shape.items():
        for rank, premise in enumerate(group):
            members = wordings[premise]
            match = matches[members[0]]
            speaks_for = len(members) / 2 if rank else sum(len(wordings[text]) for text in group)
            is_short = is_bare or len(match.passage.terms) <= SHORT_ANSWER_TERMS
            pair = Pair(premise, claim.text, question if is_short else "")
            priority = speaks_for * (0.1 + match.coverage) ** 3
            readings.append(_Reading(number, shape, members, priority, pair))
    return sorted(readings, key=lambda reading: -reading.priority)


def _within_budget(readings: list[_Reading], budget: int) -> list[_Reading]:
    """Every claim's best reading, then the best of the rest while the budget lasts."""
    firsts = {reading.claim: reading for reading in reversed(readings)}
    chosen = list(firsts.values())
    left = budget - sum(map(_size, chosen))
    for reading in sorted(readings, key=lambda reading: -reading.priority):
        if reading is not firsts[reading.claim] and _size(reading) <= left:
            chosen.append(reading)
            left -= _size(reading)
    return chosen


def _size(reading: _Reading) -> int:
    # Bytes follow tokens more closely than characters do, across scripts.
    pair = reading.pair
    return len(f"{pair.premise}{pair.hypothesis}{pair.question * 2}".encode()) + 15
