"""Find the ground for a number, a date or a time that a tool is given."""

import math
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import date, timedelta
from itertools import pairwise

from dubito.detectors.consensus.calls.told import Stated, Told
from dubito.text.values import Value, compare, is_backed
from dubito.text.values.value import Unit, value_words

_WORD = re.compile(r"[^\W\d_]{2,}")
_NUMBER = re.compile(r"-?\d+(?:\.\d+)?")
_HALF = re.compile(r"(?i)\b(?:half|halben?|media|demie?|meia)\b|半")
_A_HALF = re.compile(r"(?i)(?<!and a )\bhalf\b(?! (?:an?|past)\b)")
_MINOR_UNIT = re.compile(r"(?i)\b(?:cents|pence|minor units?|smallest currency unit)\b")
_DAYS_AHEAD = {
    -1: r"yesterday|gestern|ayer|hier|ontem|昨[日天]",
    0: r"today|tonight|this (?:morning|afternoon|evening)|now|heute|hoy|aujourd|hoje|今[日天夜晚]",
    1: r"tomorrow|morgen|mañana|demain|amanhã|明[日天]",
    2: r"day after tomorrow|übermorgen|pasado mañana|après-demain|depois de amanhã|明後日|后天",
}
_RELATIVE_DAYS = {
    days: re.compile(rf"(?i)(?<![a-zü])(?:{names})(?![a-z])") for days, names in _DAYS_AHEAD.items()
}
_PERIOD = re.compile(r"\b(last|past|previous|this|next) (weekend|week|month|quarter|year)\b")
_A_WEEK_FROM = re.compile(r"(?i)\ba week from\b")
_SHIFTS = {"last": -1, "past": -1, "previous": -1, "this": 0, "next": 1}
_MONTHS_IN = {"month": 1, "quarter": 3, "year": 12}
_DAYS_IN = {"week": 7, "month": 30, "quarter": 90, "year": 365}
_LATE = re.compile(r"(?i)\b(?:tonight|evening|afternoon)\b")
_LONGEST_REQUEST = 2000
_FARTHEST_WEEKDAY = 14
_DAY, _MINUTE = 86400, 60


def stated_number(number: float, hints: str, told: Told) -> Stated | None:
    """The amount that is this number, in the unit that the parameter's name or description has."""
    units, scales = _units_in(hints), _scales_in(hints)
    in_cents = bool(_MINOR_UNIT.search(hints))
    same = told.with_the_figures_of(Value("amount", "", 0, 0, number))
    for stated in (*told.amounts, *same):
        amount = stated.value
        readings = [amount.number / scale for scale in (1, *scales)]
        for own in amount.units:
            readings += [_converted(amount.number, own, unit) for unit in units]
            readings += [amount.number / 100] * (own.name == "percent")
            if own.dimension == "money" and in_cents:
                readings = [amount.number * 100]
        # A tool's result leaves the currency to a key.
        readings += [amount.number * 100] * (in_cents and not (amount.units or stated.is_asked))
        if any(math.isclose(number, reading, rel_tol=1e-9) for reading in readings):
            return stated
    parts = (s for s in told.of_kind("date", "time") if s.is_asked and number in s.value.parts)
    return next(parts, None) if number else None


def is_implied_number(number: float, hints: str, told: Told) -> bool:
    """Whether it is "an hour", "half a day" or "next month", in the parameter's unit."""
    request = told.request[-_LONGEST_REQUEST:]
    counts = (1, 0.5, 1.5) if _HALF.search(request) else (1,)
    return any(
        math.isclose(number, _converted(count, own, unit))
        for own in _units_in(re.sub(r"\d[ -]?[^\W\d]+", "", request))
        for unit in _units_in(hints)
        for count in counts
        if own.dimension == "duration"
    )


def is_worked_out(number: float, hints: str, told: Told) -> bool:
    """Whether it is the half that the user asks for, or the time between two that they give."""
    if _A_HALF.search(told.request[-_LONGEST_REQUEST:]) and (
        number in (0.5, 50) or stated_number(2 * number, hints, told)
    ):
        return True
    times = (stated.value for stated in told.of_kind("time") if stated.is_asked)
    lengths = {_minutes(end) - _minutes(start) for end, start in pairwise(times)}
    units = (unit for unit in _units_in(hints) if unit.dimension == "duration")
    return any(number * unit.factor / _MINUTE in lengths for unit in units)


def is_listed_number(number: float, told: Told) -> bool:
    """In [200,300,400] and "1,5 and 10 years" the commas part numbers."""
    return any(
        number in map(float, _NUMBER.findall(stated.value.text))
        for stated in told.of_kind("amount", "identifier")
        if stated.is_asked and ("," in stated.value.text or stated.value.kind == "identifier")
    )


def stated_date(claimed: Value, told: Told) -> Stated | None:
    """The date that was given, or the day from which the user's words lead to this one."""
    dates = told.of_kind("date")
    today = next(
        (s for s in dates if s.chunk.role in ("system", "developer") and _day(s.value)), None
    )
    readings = [value for value in (claimed, claimed.alternative) if value]
    for stated in (*dates, *told.with_the_figures_of(claimed)):
        if stated is not today and any(_is_that_day(r, stated.value, today) for r in readings):
            return stated
    lengths = _lengths(told, _DAY)
    for day in filter(None, (_day(reading, _year_of(today)) for reading in readings)):
        if today and _follows_from_today(day, _day(today.value) or day, told):
            return today
        for stated in dates:  # Three nights from the 12th end on the 15th.
            start = _day(stated.value, day.year)
            if stated.is_asked and start and abs((day - start).days) in lengths:
                return stated
        if (day.month, day.day) in ((1, 1), (12, 31)):
            years = (s for s in told.amounts if s.is_asked and s.value.number == day.year)
            return next(years, None)
    return None


def stated_time(claimed: Value, told: Told) -> Stated | None:
    """The time that was given, or at which something of a given length starts."""
    hour, minute = (int(part or 0) for part in claimed.parts[:2])
    lengths = _lengths(told, _MINUTE)
    for stated in told.of_kind("time"):
        if (later := stated.value.alternative) and _LATE.search(stated.chunk.text):
            stated = stated._replace(value=later) if stated.is_asked else stated
        if is_backed(
            compare(replace(claimed, alternative=None) if later else claimed, stated.value)
        ):
            return stated
        length = _minutes(claimed) - _minutes(stated.value)
        is_usual = length in (30, 60, 90) and is_implied_number(length, "minutes", told)
        if stated.is_asked and (length in lengths or is_usual):
            return stated
    bare = (s for s in told.amounts if s.is_asked and not s.value.units and not minute)
    return next((stated for stated in bare if stated.value.number in (hour, hour - 12)), None)


def _year_of(today: Stated | None) -> int:
    """0 if it is not known."""
    return int(today.value.parts[0] or 0) if today else 0


def _minutes(time: Value) -> int:
    return int(time.parts[0] or 0) * 60 + int(time.parts[1] or 0)


def _is_that_day(claimed: Value, stated: Value, today: Stated | None) -> bool:
    """A date with no year is in this one or next to it, and a month has a first and a last day."""
    if is_backed(compare(claimed, stated)):
        return True
    (year, month, day), (their_year, their_month, their_day) = claimed.parts, stated.parts
    this_year = _year_of(today)
    if their_year is None and this_year and isinstance(year, int):
        is_year = year == this_year or (year == this_year + 1 and _is_past(stated, today))
    else:
        is_year = their_year in (None, year)
    is_day = day == their_day if their_day else day in (1, 28, 29, 30, 31)
    return is_year and month == their_month and is_day


def _is_past(stated: Value, today: Stated | None) -> bool:
    now = today and _day(today.value)
    return bool(now and (_day(stated, now.year) or now) <= now)


def _follows_from_today(day: date, today: date, told: Told) -> bool:
    """By the last turn that speaks of a day. If none does, today is the day."""
    ahead = (day - today).days
    lengths = {length for length in _lengths(told, _DAY) if length >= 1}
    values = told.of_kind("weekday", "amount", "date")
    for turn in reversed(told.turns):
        own = [stated.value for stated in values if stated.chunk.text is turn]
        later = 7 * bool(_A_WEEK_FROM.search(turn))
        fits = [ahead == n + later for n, names in _RELATIVE_DAYS.items() if names.search(turn)]
        periods = list(_periods(turn, today))
        months = {a.year * 12 + a.month for a, b in periods if 27 <= (b - a).days <= 30}
        # An end may be given as the first day after, and a period that is still running ends today.
        is_an_end = [day in (a, b, b + timedelta(1)) or a <= day == today <= b for a, b in periods]
        names_a_day = any(v.kind == "weekday" or _is_ordinal(v) for v in own)
        fits += [] if names_a_day else is_an_end
        for value in own:
            if value.kind == "weekday":
                fits.append(value.parts == (day.weekday(),) and abs(ahead) < _FARTHEST_WEEKDAY)
            elif _is_ordinal(value):
                is_in_month = not months or day.year * 12 + day.month in months
                fits.append(value.number == day.day and abs(ahead) <= 62 and is_in_month)
            elif value.kind == "date":
                fits.append(_is_that_day(_as_value(day), value, None) and day.year == today.year)
        if abs(ahead) in lengths or (ahead == 0 and lengths and not fits):
            return True
        if fits:
            return any(fits)
    return ahead == 0 or is_implied_number(abs(ahead), "days", told)


def _is_ordinal(value: Value) -> bool:
    return value.kind == "amount" and value.text.endswith(("st", "nd", "rd", "th"))


def _periods(turn: str, today: date) -> Iterator[tuple[date, date]]:
    """The first and last days of "last month", "this weekend" and their like."""
    for which, name in _PERIOD.findall(turn.lower()):
        shift = _SHIFTS[which]
        if months := _MONTHS_IN.get(name):
            first = ((today.year * 12 + today.month - 1) // months + shift) * months
            start, after = (date(m // 12, m % 12 + 1, 1) for m in (first, first + months))
            yield start, after - timedelta(1)
        else:
            monday = today + timedelta(7 * shift - today.weekday())
            yield monday + timedelta(5 * (name == "weekend")), monday + timedelta(6)
            if name == "week":
                yield monday - timedelta(1), monday + timedelta(4)  # From Sunday, or to Friday.
        if shift == -1 and name != "weekend":
            yield today - timedelta(_DAYS_IN[name]), today


def _lengths(told: Told, seconds: int) -> set[float]:
    """The user's spans of time, in units of so many seconds. A night counts as a day."""
    lengths = set()
    for stated in told.amounts:
        amount = stated.value
        if stated.is_asked and amount.units and amount.units[0].dimension == "duration":
            lengths.add(amount.number * amount.units[0].factor / seconds)
        elif seconds == _DAY and stated.chunk.text.startswith((" night", "-night"), amount.end):
            lengths.add(amount.number)
    return lengths


def _as_value(day: date) -> Value:
    return Value("date", "", 0, 0, parts=(day.year, day.month, day.day))


def _day(value: Value, year: int = 0) -> date | None:
    with suppress(ValueError):
        own, month, day = (int(part or 0) for part in value.parts)
        return date(own or year, month, day)
    return None


def _converted(number: float, unit: Unit, target: Unit) -> float:
    if unit.dimension != target.dimension or unit.dimension == "money":
        return math.nan
    return (number * unit.factor + unit.offset - target.offset) / target.factor


def _units_in(text: str) -> set[Unit]:
    names = value_words().units
    return {unit for word in _words(text) for unit in names.get(word, ())}


def _scales_in(text: str) -> set[float]:
    scales = value_words().scales
    return {scales[w] for word in _words(text) if (w := word.removesuffix("s")) in scales}


def _words(text: str) -> Iterator[str]:
    return iter(_WORD.findall(text.lower()))
