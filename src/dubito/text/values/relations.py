"""Compare a claimed value with a stated one."""

import math
import re
from collections.abc import Iterable, Sequence
from datetime import date
from typing import Literal

from dubito.text.values.amounts import is_year
from dubito.text.values.value import Unit, Value

Relation = Literal["equal", "coarser", "different", "incomparable"]
"""A coarser claim is less precise, but true. An incomparable one is of another kind, or says more
than was stated: it is neither backed nor contradicted."""

_BEST_FIRST: tuple[Relation, ...] = "equal", "coarser", "different", "incomparable"
_ROUNDING, _ROUGH_ROUNDING = 0.05, 0.1
_FARTHEST_BOUND = 1.5
_DOTTED = re.compile(r"\d{1,9}(?:\.\d{1,9})?")


def compare(claimed: Value, stated: Value) -> Relation:
    """A value that can be read in two ways agrees if either does, unless both can."""
    if claimed.alternative and not stated.alternative:
        return _best([_compare(claimed, stated), _compare(claimed.alternative, stated)])
    if stated.alternative and not claimed.alternative:
        return _best([_compare(claimed, stated), _compare(claimed, stated.alternative)])
    return _compare(claimed, stated)


def best_relation(claimed: Value, stated: Sequence[Value]) -> Relation:
    """The best that any stated value gives. A range is also backed by its two ends."""
    relations = [compare(claimed, value) for value in stated]
    if claimed.ends:
        ends = [best_relation(end, stated) for end in claimed.ends]
        relations.append("coarser" if all(map(is_backed, ends)) else "incomparable")
    return _best(relations)


def is_backed(relation: Relation) -> bool:
    """Whether the claimed value is true if the stated one is."""
    return relation in ("equal", "coarser")


def rounds_to(number: float, claimed: Value, *, loosely: bool = False) -> bool:
    """Whether a number would be written as the claimed amount, and loses little by it."""
    size, step = abs(claimed.number), claimed.step
    if loosely or claimed.is_approximate or (size >= 10_000 and size % 1000 == 0):
        # Then the zeros at its end only hold places.
        while step >= 1 and size and size % (step * 10) == 0:
            step *= 10
    error = abs(number - claimed.number) * (1 - 1e-9)
    if claimed.is_approximate and not is_year(claimed):
        return error <= step and error <= _ROUGH_ROUNDING * abs(number)
    return error <= step / 2 and error <= _ROUNDING * abs(number)


def _best(relations: Iterable[Relation]) -> Relation:
    return min(relations, key=_BEST_FIRST.index, default="incomparable")


def _compare(claimed: Value, stated: Value) -> Relation:
    if claimed.kind == stated.kind == "amount":
        return _amounts(claimed, stated)
    kinds = {claimed.kind, stated.kind}
    if "range" in kinds and kinds <= {"range", "amount"}:
        return _ranges(claimed, stated)
    if claimed.kind == "weekday" and stated.kind == "date":
        return _weekday(claimed, stated)
    kind = next(iter(kinds - {"amount"}))
    own, theirs = _parts(claimed, kind), _parts(stated, kind)
    if len(kinds - {"amount"}) > 1 or own is None or theirs is None:
        return "incomparable"
    if kind == "identifier":
        # "2291" may stand for INV-2291, and a number for the same with its country's code.
        mine, full = str(own[0]), str(theirs[0])
        head = full.removesuffix(mine)
        is_tail = head != full and (head.isalpha() or (len(mine) >= 7 and len(head) <= 4))
        if mine == full or (is_tail and mine.isdigit()):
            return "equal" if mine == full else "coarser"
        return (
            "different" if len(kinds) == 1 or full.isdigit() == mine.isdigit() else "incomparable"
        )
    if kind == "version":  # 2.0 is 2.0.0, and stands for 2.0.1.
        size = max(len(own), len(theirs))
        own = (*own, *[None] * size)[:size]
        theirs = (*theirs, *[0] * size)[:size]
    pairs = list(zip(own, theirs, strict=True))
    if any(a != b for a, b in pairs if a is not None and b is not None):
        return "different"
    if any(b is None and a is not None for a, b in pairs):
        return "incomparable"
    return "coarser" if any(a is None and b for a, b in pairs) else "equal"


def _parts(value: Value, kind: str) -> tuple[int | str | None, ...] | None:
    """A bare number may be a year, a version or an identifier."""
    if value.kind != "amount":
        return value.parts
    if kind == "date" and is_year(value):
        return int(value.number), None, None
    if kind == "version" and _DOTTED.fullmatch(value.text):
        return tuple(map(int, value.text.split(".")))
    return (value.text,) if kind == "identifier" and value.text.isdecimal() else None


def _weekday(claimed: Value, stated: Value) -> Relation:
    try:
        day = date(*(int(part or 0) for part in stated.parts)).weekday()
    except ValueError:
        return "incomparable"
    return "coarser" if claimed.parts == (day,) else "different"


def _converted(stated: Value, claimed: Value) -> list[tuple[float, bool]]:
    """The stated number in each unit that the claim may have, and whether that unit is another."""
    if not (claimed.units and stated.units):
        units = claimed.units or stated.units
        is_percent = bool(units) and units[0].name == "percent"
        share = stated.number * (100 if claimed.units else 0.01)
        is_share = is_percent and abs(stated.number if claimed.units else claimed.number) < 1
        return [(stated.number, False), *[(share, False)] * is_share]
    return [
        (_convert(stated.number, theirs, own), own != theirs)
        for own in claimed.units
        for theirs in stated.units
        if own.dimension == theirs.dimension
    ]


def _convert(number: float, unit: Unit, target: Unit) -> float:
    if unit == target:
        return number
    if unit.dimension == "money":
        return math.nan  # It equals no sum in another currency.
    return (number * unit.factor + unit.offset - target.offset) / target.factor


def _amounts(claimed: Value, stated: Value) -> Relation:
    if not (claimed.units or stated.units or claimed.per):  # As in most cells of a table.
        return _numbers(claimed, stated, stated.number, is_converted=False)
    numbers = _converted(stated, claimed)
    if claimed.per and stated.per and claimed.per != stated.per:
        if claimed.per.dimension != stated.per.dimension:
            return "different"
        numbers = [(n * claimed.per.factor / stated.per.factor, True) for n, _ in numbers]
    return _best(_numbers(claimed, stated, *number) for number in numbers)


def _numbers(claimed: Value, stated: Value, number: float, is_converted: bool) -> Relation:
    is_same = math.isclose(claimed.number, number, rel_tol=1e-9 if is_converted else 1e-14)
    if claimed.bound and stated.bound and claimed.bound[0] != stated.bound[0]:
        return "different"
    if is_same and claimed.bound == stated.bound:
        return "equal"
    if claimed.bound and not stated.bound:
        is_inside = number > claimed.number if claimed.bound[0] == ">" else number < claimed.number
        if is_same or not is_inside:
            return "coarser" if is_same and "=" in claimed.bound else "different"
        # "Up to 60 days" is true of 30 days, and misleads.
        small, large = sorted([abs(number), abs(claimed.number)])
        return "coarser" if large <= _FARTHEST_BOUND * small else "incomparable"
    if is_same or rounds_to(number, claimed, loosely=is_converted):
        return "coarser"
    if stated.bound and not claimed.bound:
        is_inside = claimed.number > number if stated.bound[0] == ">" else claimed.number < number
        return "incomparable" if is_inside else "different"
    is_rough = (stated.is_approximate or stated.step > 1) and not is_converted
    return "incomparable" if is_rough and rounds_to(claimed.number, stated) else "different"


def _ranges(claimed: Value, stated: Value) -> Relation:
    if claimed.ends and stated.ends:
        ends = {compare(*pair) for pair in zip(claimed.ends, stated.ends, strict=True)}
        return max(ends, key=_BEST_FIRST.index)
    if stated.ends:
        at_ends = [compare(claimed, end) for end in stated.ends]
        outer = at_ends[claimed.bound[0] == "<"] if claimed.bound else "incomparable"
        if is_backed(outer) or (stated.is_change and any(map(is_backed, at_ends))):
            return "coarser"
        is_outside = _holds(stated, claimed) is False and not any(map(is_backed, at_ends))
        return "different" if is_outside else "incomparable"
    holds = _holds(claimed, stated)
    if holds and not (claimed.is_change or stated.bound):
        # One end is no ground for the other: "1-2 tablets" is not backed by "2 tablets".
        at_end = any(compare(end, stated) == "equal" for end in claimed.ends)
        return "incomparable" if at_end else "coarser"
    return "different" if holds is False else "incomparable"


def _holds(interval: Value, amount: Value) -> bool | None:
    """None if their units cannot be compared."""
    low, high = interval.ends
    pairs = list(zip(_converted(amount, low), _converted(amount, high), strict=False))
    return any(low.number <= a and b <= high.number for (a, _), (b, _) in pairs) if pairs else None
