"""Line up each claim of the response with the sentences that say most nearly the same."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import chain, compress, count, filterfalse, pairwise
from typing import Literal, NamedTuple

from dubito.pipeline.answers import Answer
from dubito.pipeline.evidence import Evidence
from dubito.text.assertions import find_claims, is_about_something
from dubito.text.documents import scoped_units
from dubito.text.fine_print import misprints
from dubito.text.json_fields import JsonField
from dubito.text.language import is_plainly_english
from dubito.text.marks import CROSSES, TICKS
from dubito.text.numbers import MONTHS, roundings
from dubito.text.rarity import rarity, total_rarity
from dubito.text.sentences import Span, blank_reasoning
from dubito.text.terms import NEGATION, Word, terms, words
from dubito.text.values import Value, best_relation, compare, find_values, is_backed

SHORT_ANSWER_TERMS = 5
_LONGEST_SUBJECT = 3
_MOST_HOLDERS = 40
_MOST_VALUE_PAIRS = 2500
# It opens with one set of characters, to which a search skips quickly.
_HAS_LAYOUT = re.compile(
    rf"(?m)[*|`{{{TICKS}{CROSSES}#\[:：](?:(?<![#\[:：])|(?<=^[#\[])|(?<=[:：])\s*$)"
)
_MONTH = "|".join(MONTHS).title()
_PLAIN_DATE = re.compile(
    rf"\b(?:(?:\d\d? )?(?:{_MONTH})(?: \d\d?\b)?(?:,? [12]\d{{3}})?"
    r"|(?:[Ii]n|[Ff]rom|to|and|until) [12]\d{3}(?! \w+s\b))(?![\w%])"
    r"|\((?:1\d|20)\d\d(?:–(?:1\d|20)\d\d)?\)"
)
_MAY_BE_A_VALUE = re.compile(
    rf"(?i)[{TICKS}{CROSSES}¼-¾⅐-⅞]|\b(?:yes|no|true|false|half|noon|mid(?:day|night))\b"
)
_RESPELT = re.compile(r"\d(?:[kKMB]\b|bn|['’ ]\d{3}\b|,\d\d?\b|[./]\d\d?[./]\d)")
_YEAR = re.compile(r"1[5-9]\d[1-9]|20\d[1-9]")


@dataclass(frozen=True)
class ClaimTerms:
    """A sentence of the response that could be false."""

    index: int
    span: Span
    text: str
    """The sentence in plain words, under its heading. The words' offsets index this."""
    words: list[Word]
    new_words: list[Word]
    """Those that the question does not hold, since echoing it is no sign of knowledge."""

    @cached_property
    def terms(self) -> frozenset[str]:
        return frozenset(word.term for word in self.words)

    @cached_property
    def new(self) -> frozenset[str]:
        return frozenset(word.term for word in self.new_words)

    @cached_property
    def numbers(self) -> frozenset[str]:
        return frozenset(word.term for word in self.new_words if word.kind == "number")

    @cached_property
    def keys(self) -> frozenset[str]:
        """Names and numbers, which is where invention shows."""
        if self.text.islower():  # With no capitals to go by, a rare word stands for a name.
            return frozenset(term for term in self.new if rarity(term) == 1 and term != NEGATION)
        return frozenset(word.term for word in self.new_words if word.kind != "word")

    @cached_property
    def pairs(self) -> list[tuple[str, str]]:
        """Neighbouring terms, of which at least one is new."""
        pairs = pairwise(word.term for word in self.words)
        return [pair for pair in pairs if not self.new.isdisjoint(pair)]

    @cached_property
    def subject(self) -> frozenset[str]:
        """The terms of the heading that it stands under."""
        is_own = self.text == self.span.text
        return frozenset() if is_own else self.terms.difference(terms(self.span.text))

    @cached_property
    def values(self) -> Sequence[Value]:
        return find_values(self.text)

    @cached_property
    def _has_marked_values(self) -> bool:
        """Whether some value has a bound or a unit, or is of a kind that terms do not show."""
        if _RESPELT.search(self.text):
            return True
        rest = _PLAIN_DATE.sub("", self.text)
        has_figures = any(term[-1].isdigit() for term in terms(rest))
        if not (has_figures or _MAY_BE_A_VALUE.search(rest)) and is_plainly_english(self.text):
            return False
        return any(v.bound or v.units or v.kind in ("range", "time", "truth") for v in self.values)

    def compare_values(self, passage: SentenceTerms) -> Literal["same", "other", None]:
        """Whether a sentence has all of these values, or one of them with another sign or unit."""
        # Parsing values costs more than all the rest, and plain numbers and dates are terms.
        if not (self._has_marked_values or _RESPELT.search(passage.text)) or not self.values:
            return None
        stated = find_values(passage.text)
        if len(self.values) * len(stated) > _MOST_VALUE_PAIRS:
            return None  # Its terms are still compared.
        relations = [best_relation(value, stated) for value in self.values]
        if all(map(is_backed, relations)):
            return "same"
        # Terms show a changed number, but not "≤" for "≥", "₹" for "₩" or a cross for a tick.
        return "other" if "different" in relations and self.numbers <= passage.terms else None

    def respell(self, passage: SentenceTerms) -> SentenceTerms:
        """A sentence that has these values, with them in this spelling: NLI reads no clock."""
        text = passage.text
        for stated in reversed(find_values(text)):
            if own := next((v for v in self.values if compare(v, stated) == "equal"), None):
                text = text[: stated.start] + own.text + text[stated.end :]
        sequence = terms(text)
        return SentenceTerms(text, sequence, self.numbers.union(sequence))

    @cached_property
    def is_short(self) -> bool:
        """Whether it means little without its question."""
        return len(self.terms) <= SHORT_ANSWER_TERMS

    def has_other_number(self, held: frozenset[str], asked: frozenset[str]) -> bool:
        """Whether a text with the terms `held` lacks one of these numbers and has another."""
        if self.numbers <= held:
            return False
        figures = filterfalse(str.isalpha, held)
        return any(t[-1].isdigit() and t not in self.terms and t not in asked for t in figures)

    def is_reordered_in(self, passage: SentenceTerms) -> bool:
        """Whether the terms that a sentence shares with this one come in another order."""
        own = dict.fromkeys(word.term for word in self.words if word.term in passage.sequence)
        return list(own) != list(dict.fromkeys(term for term in passage.sequence if term in own))

    def garbles_numbers(self, passage: SentenceTerms) -> bool:
        """Whether a sentence has its numbers in another order or form, as 3-1 is to 1-3."""
        if self.numbers and misprints(self.text, passage.text):
            return True
        if passage.terms != self.terms or not self.terms.isdisjoint(MONTHS):
            return False
        both = zip((word.term for word in self.words), passage.sequence, strict=False)
        moved = [term for pair in both if pair[0] != pair[1] for term in pair]
        return bool(moved) and all(term[-1].isdigit() for term in moved)

    def unseen_pairs(self, seen: Container[tuple[str, str]], vocabulary: Container[str]) -> float:
        """The share of neighbouring terms, by rarity, that the evidence never puts together."""
        if not self.pairs:
            return float(not any(term in vocabulary for term in self.terms))
        unseen = [term for pair in self.pairs if pair not in seen for term in pair]
        return total_rarity(unseen) / total_rarity(chain.from_iterable(self.pairs))


def read_claims(
    evidence: Evidence, asked: frozenset[str], numbers: Iterable[int] | None = None
) -> list[ClaimTerms]:
    """These sentences, or those that word lists take for claims. `asked` is the question."""
    spans = evidence.sentences
    if numbers is None:
        numbers = compress(count(), find_claims([span.text for span in spans], asked))
    texts = plain_sentences(evidence.response.generation.text, spans, evidence.fields)
    claims = []
    for index in numbers:
        text = texts[index] or spans[index].text
        found = words(text)
        new = [word for word in found if word.term not in asked]
        claims.append(ClaimTerms(index, spans[index], text, found, new or found))
    return claims


def plain_sentences(text: str, spans: Sequence[Span], fields: Mapping[int, JsonField]) -> list[str]:
    """Each sentence with what it needs to stand alone: its column, its key or a short heading."""
    text = blank_reasoning(text)
    if not _HAS_LAYOUT.search(text.lstrip()):
        return [span.text for span in spans]
    units = scoped_units(text, spans, _is_a_subject)
    return [fields[n].line if n in fields else unit for n, unit in enumerate(units)]


def _is_a_subject(scope: str) -> bool:
    """As "Children" is, unlike "Here is the gist", which samples would not repeat."""
    said = scope.lower().removeprefix("for ").split()
    is_phrase = len(said) <= _LONGEST_SUBJECT and all(map(terms, said))
    return is_phrase and is_about_something(scope)


class SentenceTerms(NamedTuple):
    """One sentence of a sample or of the context."""

    text: str
    sequence: list[str]
    terms: frozenset[str]


def read_passages(answer: Answer, claimed: frozenset[str]) -> list[SentenceTerms]:
    """Sentences with their terms. One that says 67.4 million also holds a claimed 67 million."""
    passages = []
    may_round = _may_round(claimed)
    texts = plain_sentences(answer.generation.text, answer.sentences, answer.fields)
    for text in [*filter(None, texts)] or [answer.text]:
        sequence = terms(text)
        held = frozenset(sequence)
        for figure in filterfalse(str.isalpha, sequence) if may_round else ():
            if rounded := roundings(figure):
                held |= claimed & rounded
        passages.append(SentenceTerms(text, sequence, held))
    return passages


@lru_cache(maxsize=8)
def _may_round(claimed: frozenset[str]) -> bool:
    """Whether some term could be the rounding of another figure, unlike a year."""
    return any(term[-1].isdigit() and not _YEAR.fullmatch(term) for term in claimed)


class PassageIndex:
    """Finds each text's passages by the wanted terms that they hold. Rare terms count most."""

    def __init__(self, texts: Sequence[Sequence[SentenceTerms]], wanted: frozenset[str]) -> None:
        self._texts = texts
        self._size = sum(map(len, texts))
        self._counts: Counter[str] = Counter()
        self._holders: dict[str, list[tuple[int, int]]] = defaultdict(list)
        for number, passages in enumerate(texts):
            counts: dict[str, int] = {}
            for place, passage in enumerate(passages):
                for term in passage.terms & wanted:
                    counts[term] = counts.get(term, 0) + 1
                    if counts[term] <= _MOST_HOLDERS:
                        self._holders[term].append((number, place))
            self._counts.update(counts)

    def weights(self, strong: Iterable[str], weak: Iterable[str] = ()) -> dict[str, float]:
        """Inverse frequencies that sum to 1, with weak terms at a fifth of their weight."""
        shares = dict.fromkeys(weak, 0.2) | dict.fromkeys(strong, 1.0)
        # Sorted, because a set's order changes between runs and would change the rounding.
        raw = {
            term: shares[term] * math.log1p((self._size + 1) / (self._counts[term] + 1))
            for term in sorted(shares)
        }
        total = sum(raw.values())
        return {term: weight / total for term, weight in raw.items()}

    def coverage(self, weights: dict[str, float]) -> list[dict[int, float]]:
        """For each text, the weight of the terms in its first passage and in those that hold any.

        In a long text, a common term only ranks the passages that rarer ones have found.
        """
        covered = [{0: 0.0} for _ in self._texts]
        for term, weight in weights.items():
            for number, place in self._holders[term]:
                own = covered[number]
                own[place] = own.get(place, 0.0) + weight
        for passages, own in zip(self._texts, covered, strict=True):
            for place in own if len(passages) > _MOST_HOLDERS else ():
                own[place] = sum(w for t, w in weights.items() if t in passages[place].terms)
        return covered
