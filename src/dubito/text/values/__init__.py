"""Find the values in a text and compare them as values: "3 pm" is "15:00", and "35k" is "35,000".

English, German, Spanish, French, Portuguese, Japanese and Chinese are read.
"""

import math
import re
from collections.abc import Iterable
from dataclasses import replace
from functools import lru_cache

from dubito.text.values.amounts import join_amounts, read_amount
from dubito.text.values.codes import find_addresses, find_identifiers, find_truths, find_versions
from dubito.text.values.moments import find_dates, find_times
from dubito.text.values.numerals import find_numerals
from dubito.text.values.relations import Relation, best_relation, compare, is_backed
from dubito.text.values.value import Value

__all__ = [
    "Relation",
    "Value",
    "best_relation",
    "compare",
    "find_values",
    "is_backed",
    "parse_value",
]

_PLAIN = {
    **{0xFF00 + code - 0x20: code for code in range(0x21, 0x7F) if chr(code) not in ",;!?~"},
    **str.maketrans("\u00a0\u202f\u2009−\u2011", "   --"),
}
_DIGIT = re.compile(r"\d")
_LONGEST_KEPT = 2000


def find_values(text: str) -> list[Value]:
    """In order, and none within another."""
    # The verifier and each exact check ask about the same sentences and passages.
    return list((_kept if len(text) <= _LONGEST_KEPT else _kept_long)(text))


def _read_values(text: str) -> list[Value]:
    plain = text if text.isascii() else text.translate(_PLAIN)
    taken = bytearray(len(text))
    values: list[Value] = []

    def is_free(start: int, end: int) -> bool:
        return taken.find(1, start, end) < 0

    def take(found: Iterable[Value]) -> None:
        for value in found:
            if is_free(value.start, value.end):
                taken[value.start : value.end] = b"\1" * (value.end - value.start)
                values.append(value)

    take(find_addresses(plain))
    take(find_dates(plain))
    take(find_times(plain))
    if _DIGIT.search(plain):
        take(find_versions(plain))
        take(find_identifiers(plain))
    for numeral in find_numerals(plain):
        if is_free(numeral.start, numeral.end):
            amount = read_amount(plain, numeral)
            # In "5€ 7€" the first has the sign between them, so the second is read without it.
            start = amount.start if is_free(amount.start, numeral.start) else numeral.start
            end = amount.end if is_free(numeral.end, amount.end) else numeral.end
            if (start, end) != (amount.start, amount.end):
                amount = replace(amount, start=start, end=end, text=plain[start:end])
            take([amount])
    take(find_truths(plain))
    values = join_amounts(plain, sorted(values, key=lambda value: value.start))
    return values if plain is text else [replace(v, text=text[v.start : v.end]) for v in values]


_kept = lru_cache(maxsize=4096)(_read_values)
_kept_long = lru_cache(maxsize=2)(_read_values)


def parse_value(scalar: str | float | bool | None) -> Value | None:
    """The one value that a JSON scalar or a whole text is, if it is one."""
    if isinstance(scalar, bool):
        scalar = str(scalar).lower()
    elif isinstance(scalar, float):
        if not math.isfinite(scalar):
            return None
        # Read from its digits, 1.125 would depend on the language.
        text = repr(scalar).removesuffix(".0")
        step = 10.0 ** -len(text.partition(".")[2]) if "e" not in text else 0
        return Value("amount", text, 0, len(text), scalar, step)
    text = "" if scalar is None else str(scalar)
    values = find_values(text)
    if len(values) != 1:
        return None
    rest = text[: values[0].start] + text[values[0].end :]
    return None if any(map(str.isalnum, rest)) else values[0]
