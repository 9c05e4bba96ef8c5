"""Ticks and crosses, which tokenizers drop or confuse, as the words that they stand for."""

import re

from dubito.text.terms import NEGATION, terms

TICKS, CROSSES = "✅✓✔☑", "❌✗✘✖☒❎"
_MARK = re.compile(f"[{TICKS}{CROSSES}]\ufe0f?")
_BULLET = re.compile(rf"(?:(?P<yes>[{TICKS}]|\[[xX]\])|[{CROSSES}☐]|\[ \])\ufe0f?\s*(?=\w)")
_SAID_TWICE = re.compile(rf"(?i)[{TICKS}]\ufe0f? ?(?=yes\b)|[{CROSSES}]\ufe0f? ?(?=not?\b)")
_DECORATION = re.compile(rf"(?<=[.!。！]) ?[{TICKS}]\ufe0f?|(?<=\d) ?✖\ufe0f? ?(?=\d)")


def spell_marks(text: str) -> str:
    """Both "Parking: ✅" and "✅ Parking" become "Parking: yes"."""
    if text.isascii() and not text.startswith("["):
        return text
    if bullet := _BULLET.match(text):
        rest = text[bullet.end() :]
        if not _MARK.search(rest):
            # A tick before a sentence, or a cross before a denial, only repeats what follows.
            is_redundant = rest.endswith((".", "!")) if bullet["yes"] else NEGATION in terms(rest)
            verdict = "yes" if bullet["yes"] else "no"
            return rest if is_redundant else f"{rest.rstrip('.')}: {verdict}"
    if not _MARK.search(text):
        return text
    text = _DECORATION.sub(lambda found: " × " * ("✖" in found[0]), _SAID_TWICE.sub("", text))
    return _MARK.sub(_as_word, text)


def _as_word(mark: re.Match[str]) -> str:
    before = mark.string[mark.start() - 1 : mark.start()]
    after = mark.string[mark.end() : mark.end() + 1]
    word = "yes" if mark[0][0] in TICKS else "no"
    return " " * before.isalnum() + word + " " * after.isalnum()
