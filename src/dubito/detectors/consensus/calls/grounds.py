"""Where the value of an argument comes from, as far as words and values alone can show."""

import math
import re
from collections.abc import Collection
from typing import Literal, NamedTuple

from dubito.detectors.consensus.calls.quantities import (
    is_implied_number,
    is_listed_number,
    is_worked_out,
    stated_date,
    stated_number,
    stated_time,
)
from dubito.detectors.consensus.calls.schemas import Parameter
from dubito.detectors.consensus.calls.told import Stated, Told, stems
from dubito.detectors.consensus.votes import is_prose
from dubito.text.derivation import derivation
from dubito.text.json_fields import JsonField, spaced
from dubito.text.terms import NEGATION, terms
from dubito.text.values import Value, compare, find_values, is_backed, parse_value
from dubito.text.values.value import value_words

_NAMES_A_CODE = re.compile(r"(?i)\b(?:ids?|number|no|code|reference|ref|account|phone)$")
_NAMES_MONEY = re.compile(r"(?i)\b(?:amount|price|total)\b")
_NAMES_A_LIMIT = re.compile(r"(?i)limit|(?:top )?k|(?:max|num|n) results|page size|per page")
_SWITCH_WORDS = frozenset(
    stems("include is has want show use only with get return enable consider")
)
_NEGATIVE_SWITCH = re.compile(r"(?i)\b(?:not?|exclude|skip|disable|ignore|avoid|without|hide)\b")
_CAPITALISED = re.compile(r"[A-Z][\w.]*(?: (?:of )?[A-Z][\w.]*)*")
_NAME = re.compile(r"(?<=[\w,] )[A-Z][a-z]+")
_QUOTED = re.compile(r"(?<!\w)['\"]([^'\"]{1,40})['\"]")
# What an API's format adds to the user's words: a time's offset from UTC, and a link's scheme.
_DRESSING = re.compile(r"(?<=:\d\d)(?:\.\d+)?[+-]\d\d:?\d\d$|^https?://(?:www\.)?(?=\S+$)")
_SENTENCE_END = re.compile(r"[.!?](?:\s|$)")
_WHOLE_DAY = ((0, 0), (23, 59))
_LONGEST_QUOTE = 100
_COMPOSED_WORDS = 3
_MOST_OPERANDS = 30
_NEGATION_REACH = 3


class Ground(NamedTuple):
    """`stated`, `follows` and `default` are grounds.

    It takes a reader to tell whether a `worded` value has one, or a `chosen` option is the wrong
    one. A `strange` one is mostly in words that the conversation lacks, or against them. A
    `composed` one, such as a query or a title, is wrong only if it is contradicted.
    Samples may still back a value that is `absent`, but not one that is `wrong`.
    """

    kind: Literal[
        "stated", "follows", "default", "composed", "worded", "strange", "chosen", "absent", "wrong"
    ]
    place: Stated | None = None
    reason: str | None = None


def find_ground(
    field: JsonField, parameter: Parameter, told: Told, others: Collection[JsonField]
) -> Ground:
    """`others` are all the arguments of the response's calls."""
    value = field.value
    if value is None or value == "":
        return Ground("default")
    if isinstance(value, bool):
        return _of_switch(field, parameter, told)
    if parameter.options and isinstance(value, str):
        return _of_option(field, parameter, told, others)
    ground = _of_text(field, parameter, told, others) if isinstance(value, str) else None
    ground = ground or _of_number(field, parameter, told)
    if ground.kind in ("stated", "follows") or not _is_default(field, parameter):
        return ground
    # A description may list the options, of which the user may have asked for another.
    if isinstance(value, str) and len(listed := _QUOTED.findall(parameter.description)) > 1:
        return _of_option(field, parameter._replace(options=(value, *listed)), told, others)
    return Ground("default")


def _is_default(field: JsonField, parameter: Parameter) -> bool:
    if any(str(default).lower() == field.written.lower() for default in parameter.defaults):
        return True
    if isinstance(field.value, str | bool):
        own = set(terms(field.written)) or {field.written.lower()}
        return own <= {*terms(parameter.on_default), *parameter.on_default.lower().split()}
    numbers = (v.number for v in find_values(parameter.on_default) if v.kind == "amount")
    return field.value in (*parameter.defaults, *numbers)


def _hints(field: JsonField, parameter: Parameter) -> str:
    return f"{spaced(' '.join(field.names[-2:]))} {parameter.description}"


def _unstated(field: JsonField, value: Value, told: Told) -> Ground:
    """A model makes up the same order number every time, so samples cannot vouch for one."""
    name = spaced(field.names[-1]) if field.names else ""
    names_a_code = bool(_NAMES_A_CODE.search(name))
    if value.kind == "identifier":
        is_made_up = "@" in value.text or names_a_code or told.has_one_like(value)
    else:
        is_code = value.number > 999 and names_a_code
        is_made_up = value.kind == "amount" and (is_code or bool(_NAMES_MONEY.search(name)))
    reason = f"{value.text[:_LONGEST_QUOTE]} is not in the conversation."
    return Ground("wrong" if is_made_up else "absent", None, reason)


def _of_number(field: JsonField, parameter: Parameter, told: Told) -> Ground:
    assert isinstance(field.value, int | float)
    number = float(field.value) if abs(field.value) < 1e300 else math.inf
    hints = _hints(field, parameter)
    if stated := stated_number(number, hints, told):
        return Ground("stated", stated)
    follows = is_implied_number(number, hints, told) or is_worked_out(number, hints, told)
    if follows or is_listed_number(number, told):
        return Ground("follows")
    has_a_count = any(stated.is_asked and not stated.value.units for stated in told.amounts)
    is_a_limit = field.names and _NAMES_A_LIMIT.fullmatch(spaced(field.names[-1]))
    if is_a_limit and not (has_a_count or parameter.defaults or parameter.on_default):
        return Ground("default")  # How many results to fetch asserts nothing.
    amount = parse_value(number)
    given = [stated.value for stated in told.amounts[:_MOST_OPERANDS]][::-1]
    # A small number is often said without a figure: "from rest", "my wife and I", "second page".
    is_ordinal = number in range(2, 11) and f"{number:g}" in told.requested
    is_counted = number in range(2, 5) and not has_a_count
    if number in (0, 1) or is_ordinal or is_counted or (amount and derivation(amount, given)):
        return Ground("worded")
    return _unstated(field, Value("amount", field.written, 0, 0, number), told)


def _of_switch(field: JsonField, parameter: Parameter, told: Told) -> Ground:
    name = spaced(field.names[-1]) if field.names else ""
    subject = set(stems(name)) - _SWITCH_WORDS
    places = [at for at, stem in enumerate(told.requested) if stem in subject]
    if _NEGATIVE_SWITCH.search(name) and places:
        return Ground("chosen")
    if subject and subject <= {*told.requested}:
        before = (told.requested[max(at - _NEGATION_REACH, 0) : at] for at in places)
        wishes = {NEGATION not in words for words in before}
        return Ground("stated") if field.value in wishes else Ground("strange")
    has_default = parameter.defaults or {"true", "fals"} & {*terms(parameter.on_default)}
    if _is_default(field, parameter) or not (field.value or has_default):
        return Ground("default")
    return Ground("chosen" if places and field.value else "worded")


def _of_option(
    field: JsonField, parameter: Parameter, told: Told, others: Collection[JsonField]
) -> Ground:
    options = {option: set(stems(option)) for option in parameter.options if type(option) is str}
    common = set.intersection(*options.values()) if len(options) > 1 else set()
    used = {other.value for other in others if other.names == field.names}
    for said, is_asked in told.stems_by_chunk:
        named = [o for o, own in options.items() if own - common and own - common <= said]
        if field.value in named:
            return Ground("stated")
        if is_asked and (unused := [option for option in named if option not in used]):
            return Ground("absent", None, f"The user's words fit {unused[0]!r}, not this option.")
    return Ground("default" if len(options) == 1 or _is_default(field, parameter) else "chosen")


def _of_text(
    field: JsonField, parameter: Parameter, told: Told, others: Collection[JsonField]
) -> Ground:
    text, place, is_derived = _DRESSING.sub("", field.written), None, False
    rest = list(text)
    for value in find_values(text):
        rest[value.start : value.end] = " " * (value.end - value.start)
        if value.kind == "time" and value.parts[:2] in _WHOLE_DAY and place:
            continue
        if not (stated := _stated_value(value, _hints(field, parameter), told)):
            is_held = value.kind not in ("date", "time") and told.terms >= {*terms(value.text)}
            if is_held or value.kind in ("truth", "weekday"):
                continue
            return _unstated(field, value, told)
        place = place or stated
        is_derived = is_derived or not is_backed(compare(value, stated.value))
        used = {other.written for other in others}
        meant = told.meant_instead(value) if value.kind == "identifier" else ()
        if rival := next((s for s in meant if s.value.text not in used), None):
            return Ground("wrong", rival, f"The user's words fit {rival.value.text}, not this.")
    words = "".join(rest)
    if place and not any(len(word) > 1 for word in re.findall(r"[^\W\d_]+", words)):
        # What is left is the T or the Z of a timestamp.
        return Ground("follows" if is_derived else "stated", place)
    is_named = not is_prose(field) and _is_named(words.strip(), told)
    if is_named:
        return Ground("stated", place)
    if _is_composed(text, told):
        return Ground("composed", place)
    own, said = set(stems(words)), set().union(*(held for held, _ in told.stems_by_chunk))
    return Ground("strange" if own and 2 * len(own & said) <= len(own) else "worded", place)


def _is_composed(text: str, told: Told) -> bool:
    """A phrase on the user's subject. Whole sentences, as in a message, may assert anything."""
    if len(text.split()) < _COMPOSED_WORDS or text.istitle() or _SENTENCE_END.search(text):
        return False
    own = set(terms(text))
    swaps_a_name = _names(text) - told.terms and _names(told.request) - own
    return not swaps_a_name and not set(stems(text)).isdisjoint(told.requested)


def _names(text: str) -> set[str]:
    """Not the capitals that open a sentence, or those of a language such as SQL."""
    return {term for name in _NAME.findall(text) for term in terms(name)}


def _stated_value(value: Value, hints: str, told: Told) -> Stated | None:
    if value.kind == "date":
        return stated_date(value, told)
    if value.kind == "time":
        return stated_time(value, told)
    same = [*told.with_the_figures_of(value), *told.of_kind(value.kind, "amount", "identifier")]
    stated = next((s for s in same if compare(value, s.value) == "equal"), None)
    if not stated and value.text.startswith("+"):  # A telephone number gains its country's code.
        stated = next((s for s in same if is_backed(compare(s.value, value))), None)
    if stated or value.kind != "amount":
        return stated
    backing = (s for s in told.of_kind("identifier", "date") if is_backed(compare(value, s.value)))
    return stated_number(value.number, hints, told) or next(backing, None)


def _is_named(text: str, told: Told) -> bool:
    """In the conversation's words, or as "Chicago, IL", "Europe/London", "CAD" or "UK" are."""
    head = text.partition(",")[0] if text.count(",") == 1 else text
    name = head.rpartition("/")[2] if re.fullmatch(r"[A-Z]\w+/[A-Z]\w+", head) else head
    if (own := terms(spaced(name))) and told.terms.issuperset(own):
        return True
    if not own:
        return name.lower() in told.request.lower()
    if not (name.isupper() and name.isalpha()):
        return False
    request, units = told.request.lower(), value_words().units
    spellings = (word for word, meant in units.items() if any(u.name == name for u in meant))
    initials = (re.sub(r"[^A-Z]", "", found) for found in _CAPITALISED.findall(told.request))
    return any(word in request for word in spellings) or any(name in each for each in initials)
