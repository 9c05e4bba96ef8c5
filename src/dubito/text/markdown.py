"""Markdown's code blocks, inline markup and line markers, with offsets into the text."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import pyromark

# Markers are read line by line. A CommonMark parser takes indented prose for code, knows neither
# "•" nor "1、", and gives no text for link definitions or surplus cells, which would go unjudged.
LINE_MARKER = re.compile(
    r"\s*+(?:>(?![=\d]| \d)\s*+)*+"
    r"(?P<item>(?:[-*+•]|(?P<number>\d{1,2})[.)]|#{1,6})\s+|\d{1,2}、|\|)?"
)
_IMAGE = re.compile(r"!\[[^\[\]\n]*+\]\([^()\n]*+\)|<img\s[^<>]*+>")
_INLINE = re.compile(r"\*|_|`|\]\(")
_STRAY_BOLD = re.compile(r"(?<![\w)\s*])\*\*(?!\*)|^\*\*|\*\*$|(?<=\s)\*\*(?=[^\W\d])")


class CodeBlock(NamedTuple):
    """A fenced block, from its opening fence to its closing one, and the code between them."""

    start: int
    end: int
    code_start: int
    code_end: int
    language: str


def code_blocks(text: str) -> list[CodeBlock]:
    """In order. A block that is never closed runs to the end."""
    if "```" not in text and "~~~" not in text:
        return []
    blocks = []
    pieces: list[int] = []
    language = None
    for kind, tag, start, end in _events(text):
        if kind == "Start" and isinstance(tag, dict) and isinstance(tag.get("CodeBlock"), dict):
            language, pieces = tag["CodeBlock"]["Fenced"], []
        elif language is not None and kind == "Text":
            pieces += start, end
        elif language is not None and kind == "End":
            # With no line of code, what follows the fence on its own line is the content.
            first, last = (pieces[0], pieces[-1]) if pieces else (start, end)
            if " " in language:  # More than a language's name, which would go unjudged.
                first = start
            blocks.append(CodeBlock(start, end, first, last, language.lower()))
            language = None
    return blocks


def masked_images(text: str) -> str:
    """With each image overwritten by letters, so that its "!" ends no sentence."""
    return (
        _IMAGE.sub(lambda image: "X" * len(image[0]), text)
        if "![" in text or "<img" in text
        else text
    )


def has_image(text: str) -> bool:
    """Whether a sentence shows an image."""
    return bool(_IMAGE.search(text))


def is_image(text: str) -> bool:
    """Whether a sentence shows images and says nothing beside them."""
    return has_image(text) and not any(map(str.isalnum, _IMAGE.sub("", text)))


def without_markup(text: str) -> str:
    """A line without emphasis and backticks. A link becomes its text and then its address."""
    if not _INLINE.search(text):
        return text
    characters = list(text)
    # The prefix keeps the parser from reading the line as a list item or as code.
    for kind, tag, start, end in _events("x " + text.replace("\n", " ").replace("\r", " ")):
        start, end = start - 2, end - 2
        width = 0
        if kind == "Code":
            width = end - start - len(text[start:end].lstrip("`"))
        elif kind == "End" and tag in ("Strong", "Emphasis") and _is_emphasis(text, start, end):
            width = 2 if tag == "Strong" else 1
        elif kind == "End" and tag == "Link" and (middle := text.rfind("](", start, end)) > 0:
            characters[start], characters[middle] = "", " "
        characters[start : start + width] = characters[end - width : end] = [""] * width
    # A sentence may hold only one end of a bold passage.
    return _STRAY_BOLD.sub("", "".join(characters))


def _is_emphasis(text: str, start: int, end: int) -> bool:
    """Neither the product 2*3*4 nor the name __init__ is."""
    if text[start] == "_":
        return text.find(" ", start, end) > 0
    before, after = text[start - 1 : start], text[end : end + 1]
    return not (before.isascii() and before.isalnum() and after.isascii() and after.isalnum())


def _events(text: str) -> Iterator[tuple[str, Any, int, int]]:
    # In ASCII the parser's byte offsets are those of characters. Tags would hide fences from it.
    masked = text.encode("ascii", "replace").decode().replace("<", "?")
    for event, place in pyromark.events_with_range(masked):
        if isinstance(event, dict):
            ((kind, tag),) = event.items()
            yield kind, tag, place["start"], place["end"]
