"""Find values that are matched and not measured: versions, identifiers, true and false."""

import re
from collections.abc import Iterator

from dubito.text.marks import CROSSES, TICKS
from dubito.text.values.value import Value, value_words

_ADDRESS = re.compile(
    r"https?://[!#-&*-;=?-Z_a-z~]+(?<![.,;:!?*])"
    r"|(?a:(?<![\w.+-])[\w.+-]++@[\w-]++(?:\.[\w-]++)++)"
)
_VERSION = re.compile(
    r"(?a)(?:\b(?i:version|release|section) v?|\bv(?=\d++\.))(?P<named>\d{1,9}(?:\.\d{1,9}){0,5})\b"
    r"|(?<![\w.])(?!\d{1,3}(?:\.\d{3}){2,8}(?!\.?\d))(?P<dotted>\d{1,9}(?:\.\d{1,9}){2,5})\b"
)
_PHONE = re.compile(
    r"(?a)(?<![\w+)-])(?:\+\d{1,3}(?:[ .-]?\(?\d{1,4}\)?){2,5}(?<=[\d .-]\d\d)"
    r"|\(\d{3}\) ?\d{3}[ -]\d{4}"
    r"|\d{1,4}(?:-\d{2,4}){2,4}|\d{3}-(?!\d\d00)\d{4})(?![\w-])"
)
_CODE = re.compile(r"(?a)(?<![\w#-])(?=[A-Za-z_#-]*+\d)#?[A-Za-z\d]++(?:[-_][A-Za-z\d]++)*+")
# "35k", "30-day", "5-7", "mid-1990s" and "3x4" hold amounts.
_NO_CODE = re.compile(
    r"(?a)(?!0\d\d|\d{13})\d++(?:[eEx]-?\d++)?[a-zA-Z]*+(?:-(?:\d++[a-zA-Z]*+|[a-zA-Z]++))*+"
    r"|[a-z]++-(?:\d\d?|[12]\d{3}s?)|\D++"
)
_DECIMALS = re.compile(r"\d[.,'’ ]")
_MOST_PHONE_DIGITS, _FEWEST_PHONE_DIGITS = 16, 7
_YES, _NO = "yes|ja|sí|oui|sim|はい|是的?", "no|nein|non|não|いいえ|否|不是"
_TRUTH = re.compile(
    rf"(?im)(?P<yes>[{TICKS}])|[{CROSSES}]"
    r"|(?<![a-z])(?:^|(?<=[:：|=] )|(?<=[:：|=])|(?<=\*\*)|(?<=\bis ))"
    rf"(?:(?P<word>true|wahr|verdadero|vrai|verdadeiro|{_YES})|false|falsch|falso|faux|{_NO})"
    r"(?= ?(?:[.,;!|*}。、，]|$))"
)


def find_addresses(text: str) -> Iterator[Value]:
    """Links and e-mail addresses, within which nothing else is a value."""
    for found in _ADDRESS.finditer(text) if "@" in text or "://" in text else ():
        yield Value("identifier", found[0], *found.span(), parts=(found[0].lower().rstrip("/"),))


def find_versions(text: str) -> Iterator[Value]:
    """Numbers with two dots, or with a word such as "version" before them."""
    for found in _VERSION.finditer(text):
        numbers = (found["named"] or found["dotted"]).split(".")
        yield Value("version", found[0], *found.span(), parts=tuple(map(int, numbers)))


def find_identifiers(text: str) -> Iterator[Value]:
    """Order numbers, telephone numbers and the like. Case and separators do not count."""
    for found in _PHONE.finditer(text):
        if _FEWEST_PHONE_DIGITS <= sum(map(str.isdigit, found[0])) <= _MOST_PHONE_DIGITS:
            yield _identifier(found)
    for found in _CODE.finditer(text):
        code, start = found[0], found.start()
        if _NO_CODE.fullmatch(code):
            continue
        is_money = code[:3].isupper() and code[:3] in value_words().units and code[3:].isdigit()
        is_decimals = code[0].isdigit() and start > 1 and _DECIMALS.match(text, start - 2)
        if not (is_money or (is_decimals and (text[start - 1] != " " or len(code) == 3))):
            yield _identifier(found)


def find_truths(text: str) -> Iterator[Value]:
    """Ticks and crosses anywhere; "yes" and "false" only where they stand as an answer."""
    for found in _TRUTH.finditer(text):
        yield Value("truth", found[0], *found.span(), parts=(bool(found["yes"] or found["word"]),))


def _identifier(found: re.Match[str]) -> Value:
    key = "".join(filter(str.isalnum, found[0])).lower()
    return Value("identifier", found[0], *found.span(), parts=(key,))
