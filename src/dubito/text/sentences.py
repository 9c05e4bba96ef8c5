"""Split an answer into the units that are judged: sentences, list items, rows and code blocks."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import sentencex

from dubito.text.language import splitter_language

_TAG = "(?:think|thinking|reasoning)"
# Chat templates often write the opening tag themselves, so an answer may hold only the closing one.
_OPEN_REASONING = re.compile(rf"(?:(?!<{_TAG}>|```).)*?</{_TAG}>", re.DOTALL)
_REASONING = re.compile(
    rf"(?<!`)<({_TAG})>(?:(?!<\1>).)*?</\1>|\A\s*<{_TAG}>.*", re.DOTALL | re.IGNORECASE
)
CODE_BLOCK = re.compile(
    r"^[ \t]*(`{3,}|~{3,})[^\n`]*\n(.*?)(?:^[ \t]*\1|\Z)", re.DOTALL | re.MULTILINE
)
_LINE = re.compile(r"[^\r\n]+")
LINE_MARKER = re.compile(r"\s*(?:>\s*)*(?P<item>(?:[-*+•]|\d{1,2}[.)]|#{1,6})\s+|\d{1,2}、|\|)?")
_WORD = re.compile(r"[^\W_]")
_INITIALS = re.compile(r"(?:[^\W\d_]\.\s*){2,}")
_SMALL_WORD = re.compile(r"\s*[a-zа-я]+\b")
_WRAPPED_LINE = 50


class Span(NamedTuple):
    """A piece of a text. The offsets are None for a given sentence that the text does not hold."""

    text: str
    start: int | None
    end: int | None


def blank_reasoning(text: str) -> str:
    """Overwrite reasoning blocks with line breaks, which keeps every offset."""
    if "<" not in text:
        return text
    if opening := _OPEN_REASONING.match(text):
        text = "\n" * opening.end() + text[opening.end() :]
    return _REASONING.sub(lambda block: "\n" * len(block[0]), text)


def has_unopened_reasoning(text: str) -> bool:
    """Whether some text counts as reasoning for its closing tag alone."""
    return "</" in text and bool(_OPEN_REASONING.match(text))


def split_sentences(text: str) -> list[Span]:
    """The units of a text in order, without reasoning blocks and Markdown markers."""
    text = blank_reasoning(text)
    language = splitter_language(text)
    bounds: list[tuple[int, int]] = []
    position = 0
    for code in CODE_BLOCK.finditer(text) if "```" in text or "~~~" in text else ():
        bounds += _prose_bounds(text, position, code.start(), language)
        bounds.append(code.span(2))
        position = code.end()
    bounds += _prose_bounds(text, position, len(text), language)
    spans = [_trimmed(text, *bound) for bound in bounds if _WORD.search(text, *bound)]
    # An answer made only of symbols, such as "π" or ">=", is still an answer.
    return spans or ([_trimmed(text, 0, len(text))] if text.strip() else [])


def locate_sentences(sentences: Iterable[str], text: str) -> list[Span]:
    """Keep sentences as given, and find each in the text, whatever its white space."""
    spans = []
    position = 0
    for sentence in sentences:
        start = text.find(sentence, position)
        end = start + len(sentence)
        if start < 0:
            pattern = re.compile(r"\s*".join(map(re.escape, sentence.split())))
            found = pattern.search(text, position) or pattern.search(text)
            start, end = found.span() if found else (-1, position)
        spans.append(Span(sentence, start, end) if start >= 0 else Span(sentence, None, None))
        position = end
    return spans


def code_spans(spans: Iterable[Span], text: str) -> dict[int, int]:
    """The numbers of the spans that are code blocks, each with the end of its closing fence."""
    blocks = [block.span() for block in CODE_BLOCK.finditer(text)]
    return {
        number: end
        for number, span in enumerate(spans)
        for start, end in blocks
        if span.start is not None and start <= span.start < end
    }


def _trimmed(text: str, start: int, end: int) -> Span:
    piece = text[start:end].lstrip()
    start = end - len(piece)
    piece = piece.rstrip()
    return Span(piece, start, start + len(piece))


def _prose_bounds(text: str, start: int, end: int, language: str) -> Iterator[tuple[int, int]]:
    for position, stop in _blocks(text, start, end):
        begin = position
        for sentence in sentencex.segment(language, text[position:stop]):
            position = text.find(sentence, position) + len(sentence)
            # Where sentences begin with capitals, a small letter shows that a stop ended none.
            goes_on = text[begin:position].lstrip()[:1].isupper() and _SMALL_WORD.match(
                text, position, stop
            )
            if not (goes_on or _INITIALS.fullmatch(sentence)):
                yield begin, position
                begin = position
        if begin < stop:
            yield begin, stop


def _blocks(text: str, start: int, end: int) -> list[tuple[int, int]]:
    """Lines without their markers, with hard-wrapped lines joined again."""
    blocks: list[tuple[int, int]] = []
    previous = ""
    for line in _LINE.finditer(text, start, end):
        marker = LINE_MARKER.match(line[0])
        assert marker is not None  # The pattern matches the empty string.
        body = line[0][marker.end() :]
        adjacent = bool(blocks) and text[blocks[-1][1] : line.start()] in ("\n", "\r\n")
        unfinished = previous[-1:].isalnum() or previous.endswith(",")
        wraps = body[:1].islower() or len(previous) >= _WRAPPED_LINE
        if adjacent and unfinished and wraps and not marker["item"]:
            blocks[-1] = blocks[-1][0], line.end()
        else:
            blocks.append((line.start() + marker.end(), line.end()))
        previous = "" if "#" in marker[0] else body.rstrip()
    return blocks
