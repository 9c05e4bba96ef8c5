"""Find the cell that a value was taken from: its row and column, or its key and heading.

A neighbour's figure is in the source, close to the right words, so it is the error that a model
misses most. Labels settle it: a value is misplaced if the sentence names a neighbour and not it.
"""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Literal, NamedTuple

from dubito.detectors.consensus.verifier.retrieval import SourceIndex, SourcePassage
from dubito.text.terms import NEGATION, terms, wording, words
from dubito.text.values import Value, compare, find_values, is_backed

ALL_READ = 60
_LONGEST_LABEL = 8
_MOST_VALUES = 20
_MOST_EARLIER = 6
_MOST_OWN_WORDS = 2
_REACH = 2
_CLAUSE_END = re.compile(r"[,;(，、]|\b(?:and|but|while|with)\b")
_KEY_UNIT = re.compile(r"(?<=\S)(?<!\bper) \(?([^\s()/]{1,12})\)?$")
_NAMING = frozenset(terms("name title product item"))

type Terms = frozenset[str]


class Cell(NamedTuple):
    """One "column: text" of a passage."""

    position: int
    row: object
    """Equal for the cells of one row, or for the "key: value" lines under one heading."""
    label: Terms
    """What the row is called."""
    traits: Terms
    """The words of all the row's cells, by which it may be meant too."""
    key: str
    column: Terms
    text: str
    wording: tuple[str, ...]
    values: Sequence[Value]


class Placement(NamedTuple):
    """`doubtful` is misplaced by labels that stand outside the sentence, or only half match."""

    kind: Literal["placed", "doubtful", "misplaced"]
    start: int
    end: int
    cell: Cell
    """The one that holds the value if it is placed, and else the one that was named."""


class _Said(NamedTuple):
    """A value of the answer, and the terms that may say whose it is."""

    start: int
    end: int
    text: str
    value: Value | None
    before: Sequence[str]
    around: Terms
    """Those that may name its row."""
    beside: Terms
    """Those that may name its column."""
    clause: Terms
    """Those from it to the end of its clause."""


class Cells:
    """The cells of a source that bear on one sentence. `earlier` ends with the text before it."""

    def __init__(self, index: SourceIndex, text: str, earlier: Sequence[str]) -> None:
        self._index, self._text = index, text
        self._earlier = [frozenset(terms(said)) for said in reversed(earlier[-_MOST_EARLIER:])]
        self._asked = frozenset(terms(earlier[0]))
        self._values = find_values(text)[:_MOST_VALUES]
        positions: Sequence[int] = range(len(index.passages))
        self._is_all_read = len(positions) <= ALL_READ
        if not self._is_all_read:
            queries = [terms(text), *(terms(value.text) for value in self._values)]
            topic = sorted(self._asked | self._earlier[0])
            positions = sorted({at for query in queries for _, at in index.search(query, topic)})
        self._cells = [cell for at in positions for cell in _cells_of(index.passages[at], at)]
        in_cells = {cell.position for cell in self._cells}
        self._prose = [position for position in positions if position not in in_cells]

    def place_values(self) -> list[Placement | None]:
        """For each value of a sentence, where it stands; None where labels do not tell."""
        found = words(self._text)
        if not self._cells or any(word.term == NEGATION for word in found):
            return [None] * len(self._values)
        # The more a sentence says in words of its own, the less its labels tell.
        known = set().union(*(cell.traits | cell.column for cell in self._cells))
        known.update(term for value in self._values for term in terms(value.text))
        is_plain = len({word.term for word in found} - known) <= _MOST_OWN_WORDS
        placements = []
        for value in self._values:
            before = [word.term for word in found if word.end <= value.start]
            around = frozenset(w.term for w in found if not value.start <= w.start < value.end)
            beside = self._beside(value)
            clause = frozenset(terms(_CLAUSE_END.split(self._text[value.end :], maxsplit=1)[0]))
            said = _Said(value.start, value.end, value.text, value, before, around, beside, clause)
            placement = self._place(said, is_keyed=False)
            placements.append(placement if is_plain else _weakened(placement))
        return placements

    def place_fields(self) -> list[Placement | None]:
        """The same for a field of JSON, or for the cells of a row after the one that names it."""
        pieces = list(_pieces(self._text))[:_MOST_VALUES]
        name = terms(pieces.pop(0)[2]) if len(pieces) > 1 else []
        if len(pieces) != max(self._text.count("; "), 1) or not self._cells:
            return [None]
        placements = []
        for start, key, text in pieces:
            labels = frozenset([*name, *terms(key)])
            said = _Said(
                start, start + len(text), text, _one_value(text), (), labels, labels, labels
            )
            placements.append(self._place(said, is_keyed=True))
        return placements

    def _beside(self, value: Value) -> Terms:
        """Its unit, as in "a month", and the nearest words of its clause."""
        ends = [other.end for other in self._values if other.end <= value.start]
        starts = [other.start for other in self._values if other.start >= value.end]
        before = _CLAUSE_END.split(self._text[max(ends, default=0) : value.start])[-1]
        after = _CLAUSE_END.split(self._text[value.end : min(starts, default=None)])[0]
        unit = [term for term in terms(value.text) if not term[-1].isdigit()]
        return frozenset([*terms(before)[-_REACH:], *unit, *terms(after)[:_REACH]])

    def _place(self, said: _Said, is_keyed: bool) -> Placement | None:
        holders: list[Cell] = []
        others: list[Cell] = []
        worded = wording(said.text)
        for cell in self._cells:
            holds = _has(cell, said.value) if said.value else cell.wording == worded
            (holders if holds else others).append(cell)
        rivals = [self._rival(holder, others, said, is_keyed) for holder in holders[:_MOST_VALUES]]
        if placed := next((p for p in rivals if p and p.kind == "placed"), None):
            return placed
        # Of a source that was only searched, some cell that holds it may have gone unread.
        if None in rivals or not self._is_all_read or self._may_be_meant_otherwise(said):
            return None
        if holders:
            return min(filter(None, rivals), key=lambda placement: placement.kind == "misplaced")
        mistaken = (cell for cell in others if _has_another_unit(cell, said))
        return next((Placement("misplaced", said.start, said.end, cell) for cell in mistaken), None)

    def _rival(
        self, holder: Cell, others: Sequence[Cell], said: _Said, is_keyed: bool
    ) -> Placement | None:
        """The holder if the labels point to it, or else the neighbour that they point to."""
        if not _is_whole(holder, said):
            return None
        rows = [cell for cell in others if cell.column == holder.column and cell.row != holder.row]
        columns = [c for c in others if c.row == holder.row and _is_alike(c, holder, said)]
        votes = [(*self._by_row(holder, cell, said), cell) for cell in rows]
        votes += [(*_by_column(holder, cell, said, is_keyed), cell) for cell in columns]
        is_label = holder.label.issuperset(terms(holder.text))
        # A bare figure in prose may be a count of anything, unless its column is named beside it.
        has_unit = bool(said.value and said.value.units and holder.values[0].units)
        in_column = bool(holder.column & said.beside)
        is_clear = all(vote > 0 or (not vote and is_sure) for vote, is_sure, _ in votes)
        if is_clear and (in_column or (rows and (is_label if is_keyed else has_unit))):
            return Placement("placed", said.start, said.end, holder)
        against = [
            Placement("misplaced" if is_sure else "doubtful", said.start, said.end, cell)
            for vote, is_sure, cell in votes
            if vote < 0 and not is_label and not self._is_said(cell, said)
            if _could_replace(cell, said)
            if has_unit or (in_column if cell.row != holder.row else is_keyed or _names(said, cell))
        ]
        return max(against, key=lambda placement: placement.kind == "misplaced", default=None)

    def _by_row(self, holder: Cell, other: Cell, said: _Said) -> tuple[int, bool]:
        """1 if the holder's row is meant and -1 if the other's, and whether that is sure."""
        own, theirs = holder.label - other.label, other.label - holder.label
        if own & said.around and theirs & said.around:
            last = next((term for term in reversed(said.before) if term in own | theirs), None)
            return int(last in own), False
        if own & said.around:
            return 1, True
        traits = holder.traits - other.traits
        if traits & said.around:
            return 0, False
        if theirs & said.around:
            # "Adult" is part of "Family (2 adults)", and a later clause has its own subject.
            is_within = not own and holder.label & said.around and not other.label <= said.around
            if is_within or theirs.isdisjoint([*said.before, *said.clause]):
                return 0, False
            is_a_row = said.around is said.clause  # Then nothing but its labels is said.
            return -1, is_a_row or not any(own & e for e in (*self._earlier, self._asked))
        for earlier in (*self._earlier, self._asked):
            if (own | theirs) & earlier:
                return bool(own & earlier) - bool(theirs & earlier), False
        return 0, False

    def _is_said(self, cell: Cell, said: _Said) -> bool:
        """Whether the sentence has this cell's value too, so that its label is accounted for."""
        others = (value for value in self._values if not said.start <= value.start < said.end)
        is_row = "; " in self._text and ": " in self._text
        return not is_row and any(_has(cell, value) for value in others)

    def _may_be_meant_otherwise(self, said: _Said) -> bool:
        """Whether prose has it too, or it is a fall, as "shrank 5%" is to a cell's -5%."""
        if said.value:
            numbers = {value.number for cell in self._cells for value in cell.values}
            if said.value.number > 0 and -said.value.number in numbers:
                return True
            return any(_is_same(said.value, value) for value in self._index.values(self._prose))
        return any(self._index.held(at).issuperset(terms(said.text)) for at in self._prose)


def _weakened(placement: Placement | None) -> Placement | None:
    if placement and placement.kind == "misplaced":
        return placement._replace(kind="doubtful")
    return placement if placement and placement.kind == "placed" else None


def _by_column(holder: Cell, other: Cell, said: _Said, is_keyed: bool) -> tuple[int, bool]:
    """As for rows. That neither column is named leaves no doubt, since most go unsaid."""
    own = (holder.column - other.column) & said.beside
    theirs = (other.column - holder.column) & said.beside
    if own and theirs:
        return 0, False
    if not theirs:
        return int(bool(own)), True
    return -1, is_keyed and other.column <= said.around <= other.column | other.label


def _names(said: _Said, cell: Cell) -> bool:
    return cell.column <= said.beside


def _is_alike(cell: Cell, holder: Cell, said: _Said) -> bool:
    """Whether the value could as well have stood in this cell."""
    if said.value is None:
        return not cell.values and not cell.label.issuperset(terms(cell.text))
    has_its_units = any(bool(a.units) == bool(b.units) for a in cell.values for b in holder.values)
    return has_its_units and _could_replace(cell, said)


def _could_replace(cell: Cell, said: _Said) -> bool:
    """Whether it holds another value of this kind, or one word such as "Unlimited"."""
    if said.value and cell.values:
        return _is_whole(cell, said) and compare(said.value, cell.values[0]) == "different"
    return len(terms(cell.text)) == 1 or not said.value


def _has_another_unit(cell: Cell, said: _Said) -> bool:
    """As "1.9 lb" has, from a row that it names, where the column counts kilograms."""
    value = said.value
    if not (value and value.units and value.number and cell.label & said.around):
        return False
    same = (stated for stated in cell.values if stated.number == value.number and stated.units)
    return any(compare(value, stated) == "different" for stated in same)


def _has(cell: Cell, said: Value) -> bool:
    return any(_is_same(said, value) for value in cell.values)


def _is_whole(cell: Cell, said: _Said) -> bool:
    """A cell with several values, or with a condition, takes a reader."""
    if said.value is None:
        return True
    spare = len(terms(cell.text)) - sum(len(terms(value.text)) for value in cell.values)
    return len(cell.values) == 1 and spare <= 1 and NEGATION not in terms(cell.text)[1:]


def _is_same(said: Value, stated: Value) -> bool:
    """A rounding or a bound may be true of several cells, so the figure must be the very one."""
    relation = compare(said, stated)
    is_bounded = said.bound == "<=" and said.number == stated.number
    return relation == "equal" or (is_backed(relation) and is_bounded)


def _one_value(text: str) -> Value | None:
    values = find_values(text)
    is_all = len(values) == 1 and len(terms(text)) <= len(terms(values[0].text))
    return values[0] if is_all else None


def _pieces(line: str) -> Iterator[tuple[int, str, str]]:
    """Each "key: text" of a line, after the offset of its text."""
    start = 0
    for piece in line.split("; "):
        key, colon, text = piece.partition(": ")
        if colon and 0 < len(key.split()) <= _LONGEST_LABEL:
            yield start + len(key + colon), key, text
        elif not start:  # A table's corner is often blank.
            yield from [(0, "", piece)] * (": " in line and len(piece.split()) <= _LONGEST_LABEL)
        start += len(piece) + 2


@lru_cache(maxsize=1024)
def _cells_of(passage: SourcePassage, position: int) -> Sequence[Cell]:
    pieces = [
        (key, frozenset(terms(key)), text, wording(text), _with_the_unit_of(key, text))
        for _, key, text in _pieces(passage.body)
    ]
    label = frozenset(term for term in terms(passage.scope) if not term.isdigit())
    if len(pieces) == 1:
        is_prose = len(terms(pieces[0][2])) > _LONGEST_LABEL
        row = passage.chunk, passage.scope
        return [] if is_prose else [Cell(position, row, label, label, *pieces[0])]
    names = [
        text
        for number, (_, column, text, _, values) in enumerate(pieces)
        if column & _NAMING or not (number or (values and "." in values[0].text))
    ]
    label = label.union(*(held for held in map(terms, names) if len(held) <= _LONGEST_LABEL))
    traits = label.union(*(terms(text) for *_, text, _, values in pieces if not values))
    return [Cell(position, position, label, traits, *piece) for piece in pieces]


def _with_the_unit_of(key: str, text: str) -> list[Value]:
    """A cell's values. A bare number has the unit that ends its key, as in "weight kg"."""
    values = find_values(text)
    if len(values) == 1 and values[0].text == text and (unit := _KEY_UNIT.search(key)):
        measured = find_values(f"{text} {unit[1]}") or values
        measured = measured if measured[0].units else find_values(f"{text} {unit[1].upper()}")
        if len(measured) == 1 and measured[0].units and not values[0].units:
            return measured
    return values
