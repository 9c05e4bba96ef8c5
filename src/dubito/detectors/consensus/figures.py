"""Find figures that have changed places, or that stand where the source has another."""

from collections.abc import Iterator
from itertools import combinations

from dubito.detectors.consensus.cells import ALL_READ
from dubito.detectors.consensus.verifier.retrieval import SourceIndex, SourcePassage
from dubito.text.derivation import derivation
from dubito.text.terms import terms
from dubito.text.values import Value, best_relation, compare, find_values, is_backed, parse_value

_MOST_VALUES = 12
_NEAREST = 3
_LARGEST_COUNT = 12
"""A smaller bare number may count things that the source lists."""


def crossed_values(text: str, index: SourceIndex) -> tuple[Value, Value, int] | None:
    """Two values that each have the word which follows the other in the source.

    As "€55 online or €32 at the airport" has, against "€32 online and €55 at the airport".
    """
    own = list(_followed(text))[:_MOST_VALUES]
    if len(own) < 2:
        return None
    near = [position for _, position in index.search(terms(text), ())][:_NEAREST]
    theirs = [(*pair, at) for at in near for pair in _followed(index.passages[at].body)]

    def place(value: Value, word: str) -> int | None:
        found = (at for v, w, at in theirs if w == word and compare(value, v) == "equal")
        return next(found, None)

    for (one, first), (other, second) in combinations(own, 2):
        if place(one, first) is None and place(other, second) is None:
            position = place(one, second)
            if position is not None and place(other, first) is not None:
                return one, other, position
    return None


def has_a_new_figure(text: str, question: str, passage: SourcePassage, index: SourceIndex) -> bool:
    """Whether an amount is nowhere in a short source, whose closest passage has another like it.

    No words are compared, so this holds across languages too.
    """
    if len(index.passages) > ALL_READ:
        return False
    known = index.values(range(len(index.passages))) + find_values(question)
    own = find_values(text)[:_MOST_VALUES]
    return any(
        value.kind == "amount"
        and (value.units or value.number > _LARGEST_COUNT)
        and best_relation(value, find_values(passage.text)) == "different"
        and not is_backed(best_relation(value, known))
        and not derivation(value, known, text)
        for value in own
    )


def only_rounds(text: str, passage: SourcePassage) -> bool:
    """Whether it says no more than a figure that the passage has more exactly."""
    value = parse_value(text)
    return bool(value and best_relation(value, find_values(passage.text)) == "coarser")


def _followed(text: str) -> Iterator[tuple[Value, str]]:
    """Each value with the next term of its clause."""
    values = find_values(text)
    for value, following in zip(values, [*values[1:], None], strict=False):
        gap = text[value.end : following.start if following else None]
        for mark in (",", ";", ".", "(", " and ", " or "):
            gap = gap.partition(mark)[0]
        yield from ((value, term) for term in terms(gap)[:1])
