"""Check sentences against a source by their words and values alone, with no model."""

import math
from collections.abc import Iterator, Sequence

from dubito.detectors.consensus.matching import ClaimTerms, SentenceTerms
from dubito.detectors.consensus.verdicts import Case
from dubito.detectors.consensus.verifier.findings import FalseWords, Finding
from dubito.detectors.consensus.verifier.retrieval import SourceIndex, index_source
from dubito.detectors.consensus.verifier.wording import Alignment, plain
from dubito.detectors.consensus.weights import load_weights
from dubito.text.assertions import find_claims
from dubito.text.rarity import rarity, total_rarity
from dubito.text.sentences import Span
from dubito.text.terms import terms, wording, words
from dubito.text.values import best_relation, find_values, is_backed

_NEAR = 3
_UNBACKED = 0.6
_TELLING = 0.5


def verify_by_words(
    chunks: Sequence[str], texts: Sequence[str], question: str, weights: str | None = None
) -> list[Finding]:
    """One finding per text. `weights` names a refit of the shipped weights."""
    return [finding for finding, _ in match_words(chunks, texts, question, weights)]


def match_words(
    chunks: Sequence[str], texts: Sequence[str], question: str, weights: str | None = None
) -> Iterator[tuple[Finding, WordMatch]]:
    """Each text's finding, with the match that it comes from."""
    source = index_source(tuple(chunks))
    fitted = load_weights(weights).context_without_nli
    for text, is_claim in zip(texts, find_claims(texts, frozenset(terms(question))), strict=True):
        match = WordMatch(source, text, question)
        risk = match.case().risk(fitted) * is_claim
        passage = source.passages[match.near[0]] if match.near else None
        opposed = float(bool(match.other_values))
        yield Finding(risk, opposed, float(is_claim), match.false_words(risk), passage), match


class WordMatch:
    """One sentence beside the passages that share most of its words."""

    def __init__(self, source: SourceIndex, text: str, question: str) -> None:
        self._source = source
        self._written = text
        self.text = plain(text)
        self._asked = terms(question)
        found = words(self.text)
        self.picks = source.search([word.term for word in found], self._asked)
        self.near = [position for _, position in self.picks[:_NEAR]]
        self._held = {term for position in self.near for term in source.held(position)}
        stated = source.values(self.near)
        values = [(value, best_relation(value, stated)) for value in find_values(self.text)]
        self.other_values = [value for value, relation in values if relation == "different"]
        # A value that the source gives in other words is not missing.
        backed = {i for v, relation in values if is_backed(relation) for i in range(v.start, v.end)}
        self._held |= {word.term for word in found if word.start in backed}
        new = [word for word in found if word.term not in self._asked] or found
        self._claim = ClaimTerms(0, Span(self.text, 0, len(self.text)), self.text, found, new)
        self._absent = {t for t in self._claim.new if t not in self._held and t not in source.terms}

    def case(self) -> Case:
        """What words alone show. docs/detectors.md defines each feature."""
        claim, source = self._claim, self._source
        other_number = claim.has_other_number(frozenset(self._held), frozenset(self._asked))
        features = {
            "absent_words": total_rarity(self._absent) / (total_rarity(claim.new) or 1),
            "absent_keys": math.log1p(len(claim.keys & self._absent)),
            "other_number": float(other_number),
            "unseen_pairs": claim.unseen_pairs(source.pairs, self._held),
        }
        if not self.near:
            return Case(features, denied=_UNBACKED)
        best = self.near[0]
        held = frozenset(source.held(best))
        closest = SentenceTerms(source.passages[best].text, source.sequences[best], held)
        replaced = claim.garbles_numbers(closest) or bool(claim.numbers & self._absent)
        if wording(self.text) == wording(source.passages[best].body) and not replaced:
            return Case(features, affirmed=1.0)
        affirmed = claim.terms <= held and not claim.is_short
        return Case(features, float(affirmed), _UNBACKED * max(replaced, 1 - self._relevance()))

    def false_words(self, probability: float) -> list[FalseWords]:
        """The values that differ, and the telling words that the source lacks."""
        claim = self._claim
        telling = {t for t in self._absent if t in claim.keys or rarity(t) > _TELLING}
        marked = [word for word in claim.words if word.term in (telling or self._absent)]
        bounds = [(word.start, word.end, probability) for word in marked]
        bounds += [(value.start, value.end, probability) for value in self.other_values]
        return [FalseWords(*run) for run in Alignment(self.text, self._written).runs(bounds)]

    def _relevance(self) -> float:
        """A bare answer's words must stand where the source speaks of what was asked."""
        asked = frozenset(self._asked)
        if not (self._claim.is_short and 2 * len(self._claim.terms & asked) < len(asked)):
            return 1.0
        rivals = [position for _, position in self._source.search(self._asked, ())]
        most = max((len(asked & self._source.held(p)) for p in rivals), default=0)
        return min(1, len(asked & self._source.held(self.near[0])) / most) if most else 1.0
