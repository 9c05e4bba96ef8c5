"""Just enough language identification to choose a sentence splitter and an NLI checkpoint."""

import re
from collections.abc import Iterable

_CYRILLIC = re.compile("[а-яё]")
_WORD = re.compile(r"[^\W\d_]+")
_OTHER_SCRIPT = re.compile(r"[^\W\d_\u0000-\u024f\u1e00-\u1eff]")
_HAN = re.compile("[\u3400-\u9fff]")
_KANA = re.compile("[\u3040-\u30ff]")
# The start of a name such as Los Angeles or George W. Bush says nothing of the language.
_NAME_PART = re.compile(r"\b[A-Z][a-z]{0,2}\.? (?=[A-Z])")
_HEAD = 600

_ENGLISH = frozenset(
    """the of and to is was were are be been that which who what when where how why with from by
    for it its he she they his her their this has have had not does did at on yes""".split()
)
# Common words of other languages in Latin script. Those that English names use (de, la, van,
# von, del) are left out.
_FOREIGN = frozenset(
    """und ist das ein eine einer nicht wurde wer wie ich sie er im mit auf für hauptstadt ja nein
    est une les des du et il elle dans qui que quelle quel né née été sont pas oui je au à
    es una los las fue por cuál quién qué nació en y se sí su al
    è che di della nel nato sono chi gli uma não foi em é na qual quem sim os
    het een niet werd wat zijn voor och är att som og af på ikke jest się nie w z
    bir ve bu yang dan adalah và là của""".split()
)


def splitter_language(text: str) -> str:
    """The abbreviation list to split by. Chinese and Korean stops are known to every list."""
    return "ru" if not text.isascii() and _CYRILLIC.search(text, 0, _HEAD) else "en"


def is_chinese(text: str) -> bool:
    """Whether Han characters are a good part of the text."""
    head = text[:_HEAD]
    share = len(_HAN.findall(head)) / (len(head) or 1)
    return share > (0 if "。" in head else 0.15) and not _KANA.search(head)


def is_english(texts: Iterable[str]) -> bool:
    """False if any text is in another language. Names and bare numbers count as English."""
    return not any(_is_foreign(_NAME_PART.sub("", text[:_HEAD]).lower()) for text in texts)


def _is_foreign(text: str) -> bool:
    words = _WORD.findall(text)
    english = sum(word in _ENGLISH for word in words)
    if len(_OTHER_SCRIPT.findall(text)) > max(0.3 * sum(map(len, words)), 3 * english):
        return True
    foreign = sum(word in _FOREIGN or not word.isascii() for word in words)
    marked = any(word in _FOREIGN for word in words)
    return marked and foreign > english and foreign >= 0.1 * len(words)
