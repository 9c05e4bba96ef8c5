"""One spelling for each number and month, so that "twelve", "12" and "十二" compare equal.

English is read here, because text2num makes "19 84" of "nineteen eighty-four" and "3.5 1000000" of
"3.5 million", and knows neither dozens nor Han numerals. `values` uses it for other languages.
"""

import re
from decimal import ROUND_HALF_UP, Context, Decimal

MONTHS = """january february march april may june july august september october november
    december""".split()

_SMALL = """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen
    fifteen sixteen seventeen eighteen nineteen""".split()
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety".split()
_SMALL_ORDINALS = """first second third fourth fifth sixth seventh eighth ninth tenth eleventh
    twelfth thirteenth fourteenth fifteenth sixteenth seventeenth eighteenth nineteenth""".split()
_VALUES = {
    **{word: value for value, word in enumerate(_SMALL)},
    **{word: value for value, word in enumerate(_SMALL_ORDINALS, 1)},
    **{word: 10 * value for value, word in enumerate(_TENS, 2)},
    **{word[:-1] + "ieth": 10 * value for value, word in enumerate(_TENS, 2)},
    **{digit: value for value, digit in enumerate("零一二三四五六七八九")},
    "〇": 0,
    "两": 2,
}
_SCALES = {
    **{"dozen": 12, "hundred": 100, "thousand": 10**3, "million": 10**6, "billion": 10**9},
    **{"trillion": 10**12, "十": 10, "百": 100, "千": 10**3, "万": 10**4, "亿": 10**8},
}
_MONTH_ABBREVIATIONS = {month[:3]: month for month in MONTHS} | {"sept": "september"}

_SCALE = r"(?:dozen|hundred|thousand|[mb]illion|trillion)\b"
_UNIT = rf"(?:{'|'.join(_SMALL[1:10] + _SMALL_ORDINALS[:9])})\b"
_BELOW_100 = rf"(?:(?:{'|'.join(_TENS)})\b(?:[- ]{_UNIT})?|(?:{'|'.join(_SMALL)})\b)"
_CENTURIES = [*_SMALL[15:], "twenty"]
_YEAR = (
    rf"(?:{'|'.join(_CENTURIES)})\s"
    rf"(?:(?:{'|'.join(_TENS)})\b(?:[- ]{_UNIT})?|(?:{'|'.join(_SMALL[10:])})\b)"
)
_ROMAN_UNITS = ["", "I", "II", "III", "IV", "V", "VI", "VII", "VIII", "IX"]
ROMAN = {
    numeral: str(value)
    for value in range(2, 30)
    if len(numeral := "X" * (value // 10) + _ROMAN_UNITS[value % 10]) > 1
}
"""As in the names of kings and wars. One letter alone is more often something else."""
_HAN = "零〇一二两三四五六七八九十百千万亿"

DIGITS = (
    r"(?<=\d{4})-[01]\d-(?=[0-3]\d)"  # The month of an ISO date.
    r"|(?<![^\s(=])[-−](?=[$€£¥]\d)"
    r"|(?:(?<![^\s(=^])[-−]|(?<![^\s(=])(?<!\d )–)?(?:(?<![^\s(=$−-])\.)?"
    r"\d+(?:,\d{3}(?!\d))*(?:\.\d+)*"
    rf"(?:(?:st|nd|rd|th)\b|\s?[月월]|\s?[百千万亿]+|\s{_SCALE})?"
)
SPELLED = (
    rf"(?=[zotfsenZOTFSEN])(?i:{_YEAR}|{_BELOW_100}(?:\s{_SCALE}(?:\s(?:and\s)?{_BELOW_100})?)*)"
    rf"|[{_HAN}]+月?"
)
_OPENS_WITH_SCALE = re.compile(rf"(?i){_SCALE}|[月월百千万亿]")
_OPEN_ENDINGS = (*_TENS, "teen")

_PART = re.compile(rf"-?\.?\d+(?:\.\d+)*|[{_HAN}]|[^\W\d]+")
_PLAIN_MARKS = str.maketrans("−–", "--", ",")
# A fraction, or a guess such as 七八十, "seventy or eighty".
_UNSUMMABLE = re.compile("⁄|^[一二两三四五六七八九]{2}(?![零〇一二三四五六七八九])")
_ROUNDABLE = re.compile(r"-?(?:\d{1,20}\.\d{1,20}|\d{5,20})")
_LONGEST = 120


def may_join(chunk: str) -> bool:
    """Whether a space-free chunk may be one number with its neighbour."""
    return chunk.lower().endswith(_OPEN_ENDINGS) or bool(_OPENS_WITH_SCALE.match(chunk))


def spell_number(token: str) -> str | None:
    """The canonical spelling of a lower-case token, or None if it is no number or month."""
    if token in _MONTH_ABBREVIATIONS:
        return _MONTH_ABBREVIATIONS[token]
    if token.isascii() and token.isalpha() and token not in _VALUES and token not in _SCALES:
        return None
    if _UNSUMMABLE.search(token):
        return token
    parts = _PART.findall(token.translate(_PLAIN_MARKS))
    if not parts or not (parts[0][-1].isdigit() or parts[0] in _VALUES or parts[0] in _SCALES):
        return None
    if token.count(".") > 1 or len(token) > _LONGEST:
        return token
    value = _add_up(parts)
    if token[-1] in "-月월" and 1 <= abs(value) <= 12:
        return MONTHS[int(abs(value)) - 1]
    return _spell(value)


def _add_up(parts: list[str]) -> Decimal:
    if len(parts) > 1 and all(len(part) == 1 and part in _VALUES for part in parts):
        return Decimal("".join(str(_VALUES[part]) for part in parts))  # A year, digit by digit.
    if parts[0] in _CENTURIES and len(parts) > 1 and _VALUES.get(parts[1], 0) >= 10:
        return 100 * _VALUES[parts[0]] + _add_up(parts[1:])  # "Nineteen eighty-four".
    groups: list[Decimal] = []
    for part in parts:
        if part in _SCALES:
            # A scale multiplies the smaller groups before it: "two hundred five thousand".
            smaller = []
            while groups and (groups[-1] < _SCALES[part] or len(parts) == 2):
                smaller.append(groups.pop())
            groups.append((sum(smaller) if smaller else Decimal(1)) * Decimal(_SCALES[part]))
        elif part in _VALUES or part[-1].isdigit():
            groups.append(Decimal(_VALUES.get(part, part)))
    if len(parts) > 2 and parts[-2] in "百千万" and parts[-1] in _VALUES:
        groups[-1] *= _SCALES[parts[-2]] // 10  # 两百五 is 250.
    return sum(groups[1:], groups[0])


def roundings(term: str) -> set[str]:
    """Coarser spellings, within 5%, of a fraction or a large number. Years are never rounded."""
    if not _ROUNDABLE.fullmatch(term):
        return set()
    value = Decimal(term)
    coarser = (Context(digits, ROUND_HALF_UP).plus(value) for digits in range(1, len(term)))
    return {_spell(near) for near in coarser if abs(near - value) * 20 <= abs(value)}


def _spell(value: Decimal) -> str:
    spelled = f"{value:f}"
    return spelled.rstrip("0").rstrip(".") if "." in spelled else spelled
