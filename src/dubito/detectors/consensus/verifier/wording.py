"""Text as the verifier reads it, and the way back from there to what was written."""

import re
from collections.abc import Iterable, Sequence
from difflib import SequenceMatcher
from functools import lru_cache

from dubito.text.documents import scoped_units
from dubito.text.fine_print import spell_plainly
from dubito.text.markdown import without_markup
from dubito.text.marks import spell_marks
from dubito.text.sentences import Span

_CITATION = re.compile(r" \[\^?\d{1,2}\](?:\[\^?\d{1,2}\]){0,9}| \[\d{1,2}(?:, ?\d{1,2}){1,9}\]")
_KEY = re.compile(r"\b\w{4,60}(?=: )")
_KEY_BREAK = re.compile(r"(?<=[^\W_])_(?=[^\W_])|(?<=[a-z]{2})(?=[A-Z][a-z])")
_LITERAL = re.compile(r"(?<=: )(?:true|false|null)\b(?=[;,.]|$)", re.IGNORECASE)
_LITERALS = {"true": "yes", "false": "no", "null": "unknown"}
_ATOM = re.compile(r"[A-Za-z]+|\d+|\S")
_JOINED = re.compile(r"[0-9A-Za-zÀ-ɏЀ-ӿ]{2}|\d[.,:]\d|(?<=\d)[.,:]\d")
_MOST_ALIGNED = 3000

Mark = tuple[int, int, float]
"""A start, an end and a probability."""


def plain(text: str) -> str:
    """Without markup and citations, and with a record's keys and literals as words."""
    text = spell_plainly(spell_marks(without_markup(_CITATION.sub("", text))))
    if ": " in text:
        text = _KEY.sub(lambda key: _KEY_BREAK.sub(" ", key[0]), text)
        text = _LITERAL.sub(lambda literal: _LITERALS[literal[0].lower()], text)
    return text.strip()


@lru_cache(maxsize=64)
def plain_path(scope: str) -> str:
    """A heading or a JSON path in plain words. Many lines in a row stand under one."""
    return _KEY_BREAK.sub(" ", plain(scope))


def readable(response: str, spans: Sequence[Span]) -> list[str]:
    """A response's sentences as written, but a table's rows with their columns' names."""
    if "|" not in response:
        return [span.text for span in spans]
    units = zip(spans, scoped_units(response, spans), strict=True)
    return [unit if "|" in span.text else span.text for span, unit in units]


class Alignment:
    """Carries offsets from a lightly rewritten text back to the original."""

    def __init__(self, rewritten: str, original: str) -> None:
        self._is_same = original.startswith(rewritten)
        self._text, self._length = original, len(original)
        self._links: list[tuple[int, int, int, int]] = []
        if self._is_same:
            return
        ours, theirs = list(_ATOM.finditer(rewritten)), list(_ATOM.finditer(original))
        if len(ours) > _MOST_ALIGNED:  # Matching is quadratic, so here it all points to the whole.
            self._links.append((0, len(rewritten), 0, len(original)))
            return
        matcher = SequenceMatcher(None, [a[0] for a in ours], [a[0] for a in theirs])
        for tag, a, b, c, d in matcher.get_opcodes():
            if tag == "equal":
                pairs = zip(ours[a:b], theirs[c:d], strict=True)
                self._links += [(*one.span(), *other.span()) for one, other in pairs]
            elif tag == "replace":
                bounds = ours[a].start(), ours[b - 1].end(), theirs[c].start(), theirs[d - 1].end()
                self._links.append(bounds)

    def original(self, start: int, end: int) -> tuple[int, int] | None:
        """Where a span of the rewritten text came from; None if the rewriting added it."""
        if self._is_same:
            return (start, min(end, self._length)) if start < self._length else None
        met = [link for link in self._links if link[0] < end and link[1] > start]
        return (met[0][2], met[-1][3]) if met else None

    def runs(self, marks: Iterable[Mark]) -> list[Mark]:
        """Marks in the original, grown to whole words, and joined where only space parts them."""
        runs: list[Mark] = []
        for start, end, probability in sorted(marks):
            if (bounds := self.original(start, end)) is None:
                continue
            start, end = _whole_words(self._text, *bounds)
            if runs and not self._text[runs[-1][1] : start].strip():
                start, before, known = runs.pop()
                end, probability = max(end, before), max(probability, known)
            if start < end:
                runs.append((start, end, probability))
        return runs


def _whole_words(text: str, start: int, end: int) -> tuple[int, int]:
    """A tokenizer cuts words anywhere, and gives each the space before it."""
    while start < end and text[start].isspace():
        start += 1
    while 0 < start < end and _JOINED.match(text, start - 1):
        start -= 1
    while start < end and _JOINED.match(text, end - 1):
        end += 1
    return start, end
