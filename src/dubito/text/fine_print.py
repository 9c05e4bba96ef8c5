"""Small marks that change a meaning, and that neither terms nor NLI can be trusted to see."""

import re
from collections.abc import Callable
from functools import lru_cache

from dubito.text.numbers import MONTHS, ROMAN

# These open with a set of characters, to which a search skips quickly, and then look behind it.
_ISO_DATE = re.compile(r"(\d(?<!\w.)\d{3})-(0[1-9]|1[0-2])-([0-3]\d)\b(?!-)")
_NUMBERED_NAME = re.compile(r"([A-Z](?<!\w.)[a-z]+ )([IVX]{2,})\b")
_VERSION = re.compile(
    r"(?:\b(?i:version|release|section|v)\s?"
    r"|\b(?!About|Around|Only|Take|USD|EUR|GBP|CAD|AUD|CHF|CNY|INR)[^\WA-Z]*+[A-Z]\w{2,}+ )"
    r"(\d+\.\d*[1-9]0*)\b"
)
_CASED_UNIT = re.compile(r"\d\s?([KMGT][Bb]|[mM](?:W|Pa))(?:ps)?\b")


def misprints(claim: str, source: str) -> bool:
    """Whether they differ as version 3.1 does from 3.10, or Mb from MB."""
    for pattern, blur, own in _fine_print(claim):
        theirs = set(pattern.findall(source))
        if set(map(blur, own - theirs)) & set(map(blur, theirs)):
            return True
    return False


@lru_cache(maxsize=64)
def _fine_print(claim: str) -> list[tuple[re.Pattern[str], Callable[[str], str], set[str]]]:
    """Most claims have none, and one claim is held against every sample in turn."""
    blurs = (_VERSION, lambda text: text.rstrip("0")), (_CASED_UNIT, str.lower)
    return [(form, blur, own) for form, blur in blurs if (own := set(form.findall(claim)))]


def spell_plainly(text: str) -> str:
    """NLI takes 2021-03-04 for another day than March 4, and Henry VII for Henry VIII."""
    text = _NUMBERED_NAME.sub(lambda found: found[1] + ROMAN.get(found[2], found[2]), text)
    return _ISO_DATE.sub(lambda d: f"{MONTHS[int(d[2]) - 1].title()} {int(d[3])}, {d[1]}", text)
