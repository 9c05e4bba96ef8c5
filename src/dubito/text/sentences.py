"""Split an answer into the units that are judged: sentences, list items, rows and code blocks."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import sentencex

from dubito.text.language import splitter_language
from dubito.text.markdown import LINE_MARKER, code_blocks, masked_images
from dubito.text.marks import CROSSES, TICKS

_TAG = "(?:think|thinking|thought|reasoning)"
# Reasoning comes before an answer. A later block is read by the user, so it is judged.
_REASONING = re.compile(rf"(?is)(?:\s*+<({_TAG})>.*?(?:</\1>|\Z))++")
# Chat templates often write the opening tag themselves, so an answer may hold only the closing one.
# A tag in quotes, or between the words of a sentence, is only being mentioned.
_OPEN_REASONING = re.compile(
    rf"(?s)(?:(?!<{_TAG}>|```).)*?(?<![`'\"“‘(])(?<!\w )</{_TAG}>(?![`,.])"
)
_LINE = re.compile(r"[^\r\n]+")
_NUMBERED = re.compile(r"\n[ \t>]*+\d{1,2}[.)](?=\s)")
_LONE_MARK = re.compile(rf"[{TICKS}{CROSSES}]\W?")
_WORD = re.compile(r"[^\W_]")
_INITIALS = re.compile(r"(?:[^\W\d_]\.\s*){2,}")
_SMALL_WORD = re.compile(r"\s*+[a-zа-я]++\b")
_ABBREVIATED = re.compile(
    r"(?i)(?=[$€£]?\d)"
    r"(?:(?<=\bapprox\. )|(?<=\b(?:incl|excl)\. )|(?<=\b(?:max|est|avg)\. )|(?<=\bca\. ))"
)
_SETTING = re.compile(r"[\w.-]{1,40}+(?: [\w-]{1,20}+){0,2}(?::(?: |$)| = )")
_BARE_NO = re.compile(r" no\.\** (?=[A-Z][a-z])")
_WRAPPED_LINE = 50
_WINDOW = 3000


class Span(NamedTuple):
    """A piece of a text. The offsets are None for a given sentence that the text does not hold."""

    text: str
    start: int | None
    end: int | None


def blank_reasoning(text: str) -> str:
    """Overwrite the reasoning that opens a text with line breaks, which keeps every offset."""
    if "<" not in text:
        return text
    for pattern in _OPEN_REASONING, _REASONING:
        if found := pattern.match(text):
            text = "\n" * found.end() + text[found.end() :]
    return text


def has_unopened_reasoning(text: str) -> bool:
    """Whether some text counts as reasoning for its closing tag alone."""
    return "</" in text and bool(_OPEN_REASONING.match(text))


def split_sentences(text: str) -> list[Span]:
    """The units of a text in order, without reasoning blocks and Markdown markers."""
    text = blank_reasoning(text)
    language = splitter_language(text)
    bounds: list[tuple[int, int]] = []
    position = 0
    has_list = len(_NUMBERED.findall(f"\n{text}")) > 1
    for code in code_blocks(text):
        bounds += _prose_bounds(text, _blocks(text, position, code.start, has_list), language)
        bounds.append((code.code_start, code.code_end))
        position = code.end
    bounds += _prose_bounds(text, _blocks(text, position, len(text), has_list), language)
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
    blocks = code_blocks(text)
    ends = [block.end for block in blocks]
    found = {}
    for number, span in enumerate(spans):
        if span.start is not None:
            at = bisect_right(ends, span.start)
            if at < len(blocks) and blocks[at].start <= span.start:
                found[number] = ends[at]
    return found


def _trimmed(text: str, start: int, end: int) -> Span:
    piece = text[start:end].lstrip()
    start = end - len(piece)
    piece = piece.rstrip()
    return Span(piece, start, start + len(piece))


def _prose_bounds(
    text: str, blocks: list[tuple[int, int]], language: str
) -> Iterator[tuple[int, int]]:
    for begin, stop in blocks:
        capital = text[begin : begin + 1].isupper()
        # The splitter takes "no." for the abbreviation of "number".
        has_no = text.find(" no.", begin, stop) >= 0
        for sentence, position in _segment(text, begin, stop, language):
            start = position - len(sentence)
            for reply in _BARE_NO.finditer(text, max(begin, start), position) if has_no else ():
                yield begin, reply.end()
                begin = reply.end()
            # Where sentences begin with capitals, a small letter shows that a stop ended none.
            goes_on = capital and _SMALL_WORD.match(text, position, stop)
            if not (goes_on or _INITIALS.fullmatch(sentence) or _ABBREVIATED.match(text, position)):
                yield begin, position
                begin = position
                capital = text[begin : begin + 9].lstrip()[:1].isupper()
        if begin < stop:
            yield begin, stop


def _segment(text: str, position: int, stop: int, language: str) -> Iterator[tuple[str, int]]:
    """Sentences and their ends. sentencex is quadratic in open quotes, so it reads by windows."""
    while position < stop:
        limit = min(position + _WINDOW, stop)
        window, offset = masked_images(_encodable(text[position:limit])), 0
        sentences = sentencex.segment(language, window)
        for sentence in sentences if limit == stop else sentences[:-1]:
            offset = window.find(sentence, offset) + len(sentence)
            yield sentence, position + offset
        position = position + offset if offset > 0 and limit < stop else limit


def _encodable(text: str) -> str:
    """Half of an emoji, where a stream was cut, cannot be passed to native code."""
    return text if text.isascii() else text.encode(errors="replace").decode()


def _blocks(text: str, start: int, end: int, has_list: bool) -> list[tuple[int, int]]:
    """Lines without their markers, with hard-wrapped lines joined again."""
    blocks: list[tuple[int, int]] = []
    previous = ""
    for line in _LINE.finditer(text, start, end):
        marker = LINE_MARKER.match(line[0])
        assert marker is not None  # The pattern matches the empty string.
        # With no list around it, the number in "8. Spiders are arachnids." is the answer.
        is_answer = marker["number"] not in (None, "1") and not has_list
        skip = marker.start("item") if is_answer else marker.end()
        body = line[0][skip:]
        adjacent = bool(blocks) and text[blocks[-1][1] : line.start()] in ("\n", "\r\n")
        is_value = previous.endswith(":") and _LONE_MARK.fullmatch(body.strip())
        if is_value or (adjacent and not marker["item"] and _wraps(previous, body)):
            blocks[-1] = blocks[-1][0], line.end()
        else:
            blocks.append((line.start() + skip, line.end()))
        previous = "" if "#" in marker[0] else body.rstrip()
    return blocks


def _wraps(line: str, following: str) -> bool:
    is_unfinished = line[-1:].isalnum() or line.endswith(",")
    goes_on = following[:1].islower() or len(line) >= _WRAPPED_LINE
    return is_unfinished and goes_on and not (_SETTING.match(following) and _SETTING.match(line))
