"""For a person to read: what the samples say at the point where an answer is most doubted."""

from collections.abc import Sequence

from dubito.errors import BackendError, MissingEvidence
from dubito.maths.entropy import cluster
from dubito.pipeline.answers import Answer
from dubito.pipeline.claims import asserting
from dubito.pipeline.evidence import Evidence
from dubito.pipeline.meanings import tally_meanings
from dubito.schema.reports import Meaning, Sentence
from dubito.text.rarity import total_rarity
from dubito.text.terms import NEGATION, terms


def competing_meanings(
    evidence: Evidence, sentences: Sequence[Sentence], has_nli: bool
) -> list[Meaning]:
    """Group the samples already taken. It loads no model that the verdict did not need."""
    said = [sentence for sentence in sentences if sentence.text.strip()]
    claims = [said[each.sentence] for each in asserting([s.text for s in said], evidence.question)]
    doubted = max(range(len(claims)), key=lambda place: claims[place].risk or 0, default=0)
    held = [set(terms(claim.text)) for claim in claims]
    try:
        samples = [each for each in evidence.pool.take(evidence.costs.samples) if each.sentences]
        texts = [_in_place_of(doubted, held, sample, evidence.question) for sample in samples]
        if has_nli:
            clusters = evidence.clusters(texts, strict=False, quantized=not evidence.has_exact_nli)
        else:
            clusters = _by_terms(texts)
    except (BackendError, MissingEvidence) as error:  # The verdict stands without them.
        evidence.notes.add(f"The samples could not be grouped by meaning: {error}")
        return []
    return tally_meanings(texts, clusters)


def _in_place_of(doubted: int, held: Sequence[set[str]], sample: Answer, question: str) -> str:
    """The sample's claim that is most like the doubted one and least like the answer's others."""
    texts = [span.text for span in sample.sentences]
    claims = [] if sample.declines else [claim.text for claim in asserting(texts, question)]
    if len(held) < 2 or not claims:  # A short answer stands in a sample's first claim.
        return (claims or texts)[0]
    others = set().union(*held[:doubted], *held[doubted + 1 :])
    own, others = held[doubted] - others, others - held[doubted]

    def likeness(place: int) -> tuple[float, int]:
        found = set(terms(claims[place]))
        return total_rarity(found & own) - total_rarity(found & others), -abs(place - doubted)

    return claims[max(range(len(claims)), key=likeness)]


def _by_terms(texts: Sequence[str]) -> list[int]:
    """Two texts mean the same if one only adds words to the other, and no negation."""

    def agree(first: set[str], second: set[str]) -> bool:
        is_within = first <= second or second <= first
        return bool(first and second) and is_within and NEGATION not in first ^ second

    return cluster(texts, lambda first, rest: [agree({*terms(first)}, {*terms(t)}) for t in rest])
