"""Say why the samples leave a claim in doubt: which words, and what they have in their place."""

from collections import Counter
from functools import lru_cache
from itertools import chain, groupby

from dubito.detectors.consensus.matching import SHORT_ANSWER_TERMS, ClaimTerms
from dubito.detectors.consensus.panel import Match, Panel
from dubito.detectors.consensus.rulings import doubtful_words
from dubito.detectors.consensus.verdicts import Case
from dubito.detectors.consensus.verifier.wording import Alignment
from dubito.pipeline.detector import Explanation
from dubito.schema.reports import Alternative, DoubtfulWords
from dubito.text.rarity import rarity
from dubito.text.terms import terms

_MOST_ALTERNATIVES = 3
_LONGEST_QUOTE = 300
_TELLING = 0.5
_SAME_MATTER = 0.3
_PLAINLY = 0.5
_MOST_SWAPPED = 2


def explain(panel: Panel, number: int, case: Case) -> Explanation:
    """The reasons for doubting claim `number`."""
    claim, matches = panel.claims[number], panel.matches[number]
    is_answer = number == 0 and (claim.is_short or len(panel.claims) == 1)
    rivals = [
        match
        for match, (affirms, denies) in zip(matches, case.stances, strict=True)
        if affirms < _PLAINLY
        and (denies > _PLAINLY or _differs(claim, match, is_answer, panel.asked))
    ]
    ranked = sorted(rivals, key=lambda match: -match.coverage)
    said = Counter(m.quote for m in ranked if m.quote != claim.text)
    instead = [
        Alternative(text=_shortened(text), source="samples", count=count)
        for text, count in said.most_common(_MOST_ALTERNATIVES)
    ]
    return Explanation(_doubtful_words(panel, claim, matches), instead)


def _differs(claim: ClaimTerms, match: Match, is_answer: bool, asked: frozenset[str]) -> bool:
    """Whether a sentence on the same matter has something in the place of part of the claim.

    One that only has other words may well agree.
    """
    held = match.passage.terms
    # A rare word holds most of a claim's weight, and is just what a rival lacks.
    shared = len(claim.terms & held) / (len(claim.terms) or 1)
    if not is_answer and max(match.coverage, shared) < _SAME_MATTER:
        return False
    lacking, added = claim.new - held, held - claim.terms - asked
    if not (lacking and added):
        return False
    if is_answer and len(claim.new) <= SHORT_ANSWER_TERMS:
        return True
    if match.other_number or max(len(lacking), len(added)) <= _MOST_SWAPPED:
        return True
    return bool(_names(claim.text) & lacking and _names(match.passage.text) & added)


@lru_cache(maxsize=256)
def _names(text: str) -> frozenset[str]:
    """A capital that opens the sentence marks a name only on a rare word."""
    first, *others = text.split() or [""]
    capitalised = [word for word in others if word[0].isupper()]
    rare = (term for term in terms(first) if first[0].isupper() and rarity(term) == 1)
    return frozenset([*terms(" ".join(capitalised)), *rare])


def _doubtful_words(panel: Panel, claim: ClaimTerms, matches: list[Match]) -> list[DoubtfulWords]:
    """Runs of words that few samples hold. Common words are marked only when nothing else is."""
    matched = Counter(chain.from_iterable(claim.new & match.passage.terms for match in matches))
    support = {term: max(panel.holders[term], matched[term]) / panel.size for term in claim.new}
    weak = {term for term, share in support.items() if share < 0.5}
    marked = {term for term in weak if term in claim.keys or rarity(term) > _TELLING} or weak
    alignment = Alignment(claim.text, claim.span.text)
    doubtful = []
    for is_marked, group in groupby(claim.words, key=lambda word: word.term in marked):
        run = list(group)
        if is_marked and (bounds := alignment.original(run[0].start, run[-1].end)):
            least = min(support[word.term] for word in run)
            doubtful.append(doubtful_words(claim.span, *bounds, least))
    return doubtful


def _shortened(text: str) -> str:
    return text if len(text) <= _LONGEST_QUOTE else f"{text[:_LONGEST_QUOTE]}…"
