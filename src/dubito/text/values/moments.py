"""Find dates, weekdays and times of day.

dateparser's search takes 7 ms an answer and gives no offsets, so only CLDR's names are borrowed.
"""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import cache

from dubito.text.language import language_of
from dubito.text.numbers import spell_number
from dubito.text.values.value import Value, value_words

_NAME = r"(?P<name>[^\W\d_]{3,10})\b\.?"
_ORDINAL = r"(?:st|nd|rd|th|er|\.?º|\.)?"
_YEAR = r"(?:,? (?:del? |of )?(?P<year>[12]\d{3})(?![\d%]|[.,]\d))"
_HAN = "〇零一二两三四五六七八九十"
_LETTERS = re.compile(r"[^\W\d_]{3,}")
_JOINED_DIGITS = re.compile(r"\d[-/.]\d")
_HAS_HAN = re.compile("[\u4e00-\u9fff]")
_ISO = re.compile(r"(?<![\dA-Za-z-])(\d{4})([-/.])(\d\d?)\2(\d\d?)(?!\d|[-/.]\d{1,3}\b(?!:))")
# "2010-11" is more often a season, so the month must not be the year after.
_YEAR_AND_MONTH = re.compile(
    r"(?<![\w./-])(?:(?P<year>(?:19|20)\d\d)-(?P<month>0[1-9]|1[0-2])"
    r"|(?P<first>0[1-9]|1[0-2])/(?P<last>(?:19|20)\d\d))(?![\w/-])"
)
_NUMERIC = re.compile(r"(?<![\dA-Za-z./-])(\d\d?)([-/.])(\d\d?)\2(\d{4}|(?<=/)\d\d)(?!\d|[/.]\d)")
_DAY_FIRST = re.compile(
    rf"(?<![\w.,:$€£])(?:(?P<other>\d\d?){_ORDINAL} ?[-–] ?)?(?P<day>\d\d?){_ORDINAL}"
    rf"[ -](?:of |de )?{_NAME}(?:{_YEAR}|-(?P<dashed>[12]\d{{3}}))?"
)
_MONTH_FIRST = re.compile(
    rf"\b{_NAME} (?:the )?(?P<day>\d\d?)(?:st|nd|rd|th)?(?![\w%]|[.,:]\d\d?\b|,\d{{3}}\b)"
    rf"(?: ?[-–] ?(?P<other>\d\d?)(?:st|nd|rd|th)?\b(?!:))?{_YEAR}?"
)
_MONTH_AND_YEAR = re.compile(rf"\b{_NAME}{_YEAR}")
_LONE_MONTH = re.compile(rf"(?<=\b(?:[Ii][nm]|[Ee][nm]|by|of|to) ){_NAME}(?<!\.)")
_EASTERN_DATE = re.compile(
    rf"(?<![\d{_HAN}])(?:(?P<year>[\d{_HAN}]{{4}}) ?年 ?)?"
    rf"(?:(?P<month>[\d{_HAN}]{{1,2}}) ?月(?: ?(?P<day>[\d{_HAN}]{{1,3}}) ?[日号])?)?"
    "(?<=[年月日号])"
)
_MERIDIEM = (
    r"(?i:(?P<am>a\.m\.|a\.? ?m\b|in the morning|de la mañana|du matin|da manhã|morgens)"
    r"|(?P<pm>p\.m\.|p\.? ?m\b|in the (?:afternoon|evening)|de la (?:tarde|noche)|du soir"
    r"|de l['’]après-midi|da (?:tarde|noite)|nachmittags|abends))"
)
_CLOCK = re.compile(
    r"(?P<hour>\d(?<![\d.,:$€£A-SU-Za-z].)\d?)"
    r"(?:(?P<mark>:| ?h ?|\.)(?P<minute>[0-5]\d|(?<=:)0)(?::(?P<second>[0-5]\d)(?:\.\d+)?)?)?"
    r"(?!\d)(?P<word> ?(?:Uhr|o['’]clock)\b|Z\b)?"
    rf"(?P<hours> ?(?:h|heures?|horas?)\b)?(?: ?{_MERIDIEM})?"
)
_UNTIL = re.compile(rf" ?(?:[-–]|to|and|until) ?(?P<hour>\d\d?)(?::\d\d)? ?{_MERIDIEM}")
_UNTIL_HOUR = re.compile(r" ?(?:[-–]|bis) ?\d\d?(?:[:.]\d\d)? ?Uhr\b")
_MINUTES = re.compile(r" ?m(?:ins?)?\b")
_AT = re.compile(r"(?i)\b(?:(?P<sure>a las?)|à|às|las|dès) \Z")
_EASTERN_CLOCK = re.compile(
    rf"(?:(?P<am>午前|上午|早上|凌晨)|(?P<pm>午後|下午|晚上|中午))? ?(?<![\d{_HAN}])"
    rf"(?P<hour>[\d{_HAN}]{{1,3}}) ?(?:時(?!間)|[点點时](?![心间]))"
    rf"(?:(?P<half>半)|(?P<minute>[\d{_HAN}]{{1,3}})分)?"
)
_NOON = re.compile(
    r"(?i)\b(?:12 )?(?:(noon|midday|mediodía|meio-dia)|midnight|mitternacht|medianoche|minuit"
    r"|meia-noite)\b"
)
_HOUR = r"1[0-2]|[1-9]|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve"
_SPOKEN_MINUTES = {"half": 30, "quarter": 15, "five": 5, "ten": 10, "twenty": 20}
# "Five to ten" is more often a range than a time, so only a quarter goes with "to".
_SPOKEN = re.compile(
    rf"(?i)\b(?:(?:(?P<minute>{'|'.join(_SPOKEN_MINUTES)}) past|(?P<to>quarter) to) )?"
    rf"(?P<hour>{_HOUR})\b(?![:.]\d)(?P<word> o['’]clock)?(?: ?{_MERIDIEM})?"
)
_MAY_BE_SPOKEN = re.compile(r" past |quarter to |[a-z] (?:o['’]clock|[ap]\.?m\b)")
_AFTERNOON = re.compile(r":\d(?<=(?<![\d:])(?:1[3-9]|2[0-3]):.)")


def find_dates(text: str) -> Iterator[Value]:
    """Fuller forms come first; the caller drops what overlaps them."""
    # Most texts have no date, which these tests show far sooner than the patterns can.
    known, names = value_words(), set(map(str.lower, _LETTERS.findall(text)))
    has_month = known.months.keys() & names or known.short_months.keys() & names
    if _JOINED_DIGITS.search(text):
        yield from _dates_in_digits(text)
    for pattern in (_DAY_FIRST, _MONTH_FIRST, _MONTH_AND_YEAR, _LONE_MONTH) if has_month else ():
        position = 0
        while match := pattern.search(text, position):
            dates = _named_date(match)
            position = match.end() if dates else match.end("name")
            yield from dates
    for found in _EASTERN_DATE.finditer(text) if _HAS_HAN.search(text) else ():
        if found[0]:
            yield from _date(found, *map(_digits, found.group("year", "month", "day")))
    has_weekday = any(map(text.lower().__contains__, known.weekdays))
    for found in _weekday().finditer(text) if has_weekday else ():
        if (day := known.weekdays.get(found[1].lower())) is not None:
            yield Value("weekday", found[0], *found.span(), parts=(day,))


def find_times(text: str) -> Iterator[Value]:
    """A time with no "am" or "pm" may be either, unless the text counts hours up to 24."""
    has_24_hours = bool(_AFTERNOON.search(text))
    yield from _spoken_times(text) if _MAY_BE_SPOKEN.search(text) else ()
    for found in _CLOCK.finditer(text):
        hour = int(found["hour"])
        half = "am" if found["am"] else "pm" if found["pm"] else ""
        if not half and hour <= 12 and (later := _UNTIL.match(text, found.end())):
            # In "9-11 am" both share the half of the day, and in "9-5 pm" they do not.
            is_same = hour % 12 <= int(later["hour"]) % 12
            half = "am" if is_same == bool(later["am"]) else "pm"
        at = _AT.search(text, max(found.start() - 7, 0), found.start())
        has_clock = found["minute"] and (found["mark"] != "." or at)
        is_announced = at and (at["sure"] or found["hours"])
        if has_clock and "h" in found["mark"] and _MINUTES.match(text, found.end()):
            continue  # "1h 30m" is a length of time.
        has_word = found["word"] not in (None, "Z") or _UNTIL_HOUR.match(text, found.end())
        if half or has_clock or is_announced or has_word:
            is_exact = has_24_hours or found["hour"][0] == "0" or found["mark"] not in (None, ":")
            yield from _time(found, hour, found["minute"], found["second"], half, is_exact)
    for found in _EASTERN_CLOCK.finditer(text) if _HAS_HAN.search(text) else ():
        half = "am" if found["am"] else "pm" if found["pm"] else ""
        minute = "30" if found["half"] else _digits(found["minute"])
        if (digits := _digits(found["hour"])) and (half or minute or found["hour"] != "一"):
            yield from _time(found, int(digits), minute, None, half, has_24_hours)
    for found in _NOON.finditer(text):
        yield Value("time", found[0], *found.span(), parts=(12 if found[1] else 0, 0, None))


def _spoken_times(text: str) -> Iterator[Value]:
    """Such as "half past two" and "seven pm"."""
    for found in _SPOKEN.finditer(text):
        half = "am" if found["am"] else "pm" if found["pm"] else ""
        hour = int(_digits(found["hour"].lower()) or 1)
        minute = _SPOKEN_MINUTES.get((found["minute"] or "").lower(), 0)
        if found["to"]:
            half = {"am": "pm", "pm": "am"}.get(half, "") if hour == 12 else half
            hour, minute = hour - 1 or 12, 45
        if minute or (found["hour"].isalpha() and (half or found["word"])):
            yield from _time(found, hour, str(minute), None, half, False)


@cache
def _weekday() -> re.Pattern[str]:
    names = "|".join(sorted(value_words().weekdays, key=len, reverse=True))
    return re.compile(rf"(?i)(?<![a-z])({names})s?(?![a-z])")


def _digits(number: str | None) -> str | None:
    spelled = number and spell_number(number)
    return spelled if spelled and spelled.isdecimal() else None


def _date(found: re.Match[str], *numbers: str | None) -> list[Value]:
    _, month, day = parts = tuple(int(number) if number else None for number in numbers)
    is_valid = any(parts) and 0 not in (month, day) and (month or 1) <= 12 and (day or 1) <= 31
    return [Value("date", found[0], *found.span(), parts=parts)] if is_valid else []


def _dates_in_digits(text: str) -> Iterator[Value]:
    for found in _ISO.finditer(text):
        yield from _date(found, found[1], found[3], found[4])
    yield from _numeric_dates(text)
    for found in _YEAR_AND_MONTH.finditer(text):
        year, month = found["year"] or found["last"], found["month"] or found["first"]
        if found["last"] or int(month) != int(year) % 100 + 1:
            yield from _date(found, year, month, None)


def _numeric_dates(text: str) -> Iterator[Value]:
    """One date that can be read only one way settles the order for all."""
    matches = list(_NUMERIC.finditer(text))
    day_first = any(int(found[1]) > 12 for found in matches)
    month_first = any(int(found[3]) > 12 for found in matches)
    for found in matches:
        first, mark, second, year = found.groups()
        year = year if len(year) == 4 else ("19" if int(year) > 68 else "20") + year
        european, american = _date(found, year, second, first), _date(found, year, first, second)
        if not (european and american):
            yield from european or american
        elif day_first != month_first:
            yield from european if day_first else american
        elif mark == "." or language_of(text) != "en":
            yield from european
        else:
            yield replace(american[0], alternative=european[0])


def _named_date(found: re.Match[str]) -> list[Value]:
    words, groups, name = value_words(), found.groupdict(), found["name"]
    year = groups.get("year") or groups.get("dashed")
    month = words.months.get(name.lower())
    # "3 may be" and "4 out of 5" are no dates.
    is_ordinary = name in ("may", "march") or (not month and name.lower() in ("set", "out", "ago"))
    if found.re is _LONE_MONTH and name.islower():  # As in "drenched in mayo".
        is_ordinary = is_ordinary or found.string[found.start() - 3].lower() != "e"
    if not month and (year or (groups.get("day") and not name.islower())):
        month = words.short_months.get(name.lower())
    if not month or (is_ordinary and not year):
        return []
    dates = _date(found, year, str(month), groups.get("day"))
    if not (dates and groups.get("other")):
        return [replace(d, text=(t := d.text.rstrip(".")), end=d.start + len(t)) for d in dates]
    # "3-5 May" is two dates.
    (date,), (start, end) = dates, found.span("other")
    other = Value("date", found["other"], start, end, parts=(*date.parts[:2], int(found["other"])))
    if start == date.start:
        start, end = found.start("day"), date.end
    else:
        other = replace(other, text=found.string[start : date.end], end=date.end)
        start, end = date.start, found.end("day")
    return [other, replace(date, text=found.string[start:end], start=start, end=end)]


def _time(
    found: re.Match[str], hour: int, minute: str | None, second: str | None, half: str, exact: bool
) -> Iterator[Value]:
    if hour > 24:
        return
    if half and hour <= 12:
        hour = hour % 12 + 12 * (half == "pm")
    rest = int(minute or 0), int(second or 0) or None
    time = Value("time", found[0], *found.span(), parts=(hour % 24, *rest))
    is_open = not (half or exact) and 1 <= hour < 12
    yield replace(time, alternative=replace(time, parts=(hour + 12, *rest))) if is_open else time
