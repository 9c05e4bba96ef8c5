"""Find JSON in a text, and write it as lines that name each value's place.

The json module gives no offsets, and rejects what tools really send: Python's spelling of a
dictionary, and output that was cut short.
"""

import html
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from dubito.text.marks import spell_marks

FILLER = "\u2060"
"""Pads a shortened piece of text to its old length, so that every offset holds."""

_OPENING = re.compile(rf"(?:\[[\s{FILLER}]*+)?\{{[\s{FILLER}]*+[\"']")
_TOKEN = re.compile(
    rf"""(?s)[\s{FILLER}]*+(?:(?P<mark>[\[\]{{}}:,])|(?P<bare>[\w.+-]++)"""
    rf"""|"(?P<double>(?:[^"\\]|\\{FILLER}*+.)*+)(?:"|\Z)"""
    rf"""|'(?P<single>(?:[^'\\\n]|\\{FILLER}*+.)*+)')"""
)
_ESCAPE = re.compile(
    rf"\\{FILLER}*+(?:u(?P<high>[dD][89abAB][\da-fA-F]{{2}})\\u(?P<low>[dD][c-fC-F][\da-fA-F]{{2}})"
    r"""|u(?P<code>[\da-fA-F]{4})|(?P<letter>[nrt"'/\\]))"""
)
_ESCAPED = {"n": "\n", "r": " ", "t": "\t"}
_CONSTANTS = {"True": "true", "False": "false", "None": "null"}
_NAMING_KEY = re.compile(r"(?i)(?:^|[_ ])(?:name|title|label)$")
_NOT_A_NAME = re.compile(r"[\d.-]{1,6}|true|false|null")
_DEEPEST = 40
_LONGEST_VALUE = 200
_LONGEST_LINE = 300
_LONGEST_NAME = 60
_LONGEST_PATH = 160


@dataclass
class Node:
    """An object or array has children; any other value has text."""

    key: str
    start: int
    end: int
    text: str | None = None
    is_array: bool = False
    is_quoted: bool = False
    children: list[Node] = field(default_factory=list)


class JsonLine(NamedTuple):
    """Some fields of one object, or one long string."""

    path: str
    text: str
    start: int
    end: int
    is_document: bool = False
    """A long string, to be read as a text of its own. It keeps its length, and so its offsets."""


def padded(new: str, length: int) -> str:
    """A replacement for `length` characters."""
    return new.rjust(length, " " if new.isspace() else FILLER)


def unescaped(text: str) -> str:
    """With one level of backslash escapes undone, at the same length."""
    return _ESCAPE.sub(lambda escape: padded(_character(escape), len(escape[0])), text)


def find_json(text: str) -> Iterator[tuple[int, int, list[JsonLine]]]:
    """The offsets and lines of each object or array of objects."""
    position = 0 if "{" in text else len(text)
    while opening := _OPENING.search(text, position):
        root, position = parse(text, opening.start())
        if lines := list(_lines(root, "", "")):
            yield root.start, root.end, lines


def _character(escape: re.Match[str]) -> str:
    if escape["letter"]:
        return _ESCAPED.get(escape["letter"], escape["letter"])
    code = escape["code"] or escape["high"] + escape["low"]
    return bytes.fromhex(code).decode("utf-16-be", "replace")


def parse(text: str, position: int) -> tuple[Node, int]:
    """As much as is well formed, and how far it was read."""
    top = Node("", position, position, is_array=True)
    stack = [top]
    key: str | None = None
    end = start = position
    wants_value = True
    while (token := _TOKEN.match(text, position)) and len(stack) <= _DEEPEST:
        mark, kind, parent = token["mark"], str(token.lastgroup), stack[-1]
        start = token.start(kind) if key is None else start
        if mark in ("}", "]"):
            stack.pop()
        elif mark in (",", ":"):
            wants_value = parent.is_array or mark == ":"
        elif not (wants_value and (parent.is_array or key is not None)):
            if mark or key is not None or parent.is_array or kind == "bare":
                break
            key = _plain(unescaped(token[kind]))
        else:
            node = Node(key or "", start, token.end(), is_array=mark == "[")
            parent.children.append(node)
            key, wants_value = None, node.is_array
            if mark:
                stack.append(node)
            else:
                node.text = _CONSTANTS.get(token["bare"]) or unescaped(token[kind])
                node.end, node.is_quoted = token.end(kind), kind != "bare"
        position = token.end()
        end = position if key is None else end
        if len(stack) == 1:
            break
    top.children[0].end = end
    return top.children[0], position


def _plain(text: str) -> str:
    return spell_marks(" ".join(html.unescape(text.replace(FILLER, "")).split()))


def _is_document(node: Node) -> bool:
    text = node.text or ""
    return len(text) > _LONGEST_VALUE or "\n" in text.strip() or bool(_OPENING.search(text))


def _as_field(node: Node) -> JsonLine | None:
    """A short value, or a short array of them, as "key: value"."""
    parts = node.children if node.text is None else [node]
    if any(part.text is None or _is_document(part) for part in parts):
        return None
    value = ", ".join(_plain(part.text or "") or '""' for part in parts) or "none"
    if (parts and node.text is None and not node.is_array) or len(value) > _LONGEST_LINE:
        return None
    text = f"{node.key}: {value}" if node.key else value
    return JsonLine("", text, node.start, parts[-1].end if parts else node.end)


def name_of(node: Node) -> str:
    """What tells this object from its like: a name or title, or else its first short value."""
    short = [c for c in node.children if c.key and c.text and len(c.text) <= _LONGEST_NAME]
    named = [child for child in short if _NAMING_KEY.search(child.key)] or [
        child for child in short if not _NOT_A_NAME.fullmatch(child.text or "") or child.key == "id"
    ]
    return _plain(named[0].text or "") if named else ""


def _lines(node: Node, path: str, name: str) -> Iterator[JsonLine]:
    """Lines that lack the object's name carry it in their path."""
    path = path[-_LONGEST_PATH:]
    named = f"{path} ({name})" if path and name else path or name
    group: list[JsonLine] = []
    length = 0
    for number, child in enumerate([*node.children, None], 1):
        short = child and _as_field(child)
        if group and (not short or length + len(short.text) > _LONGEST_LINE):
            text = ("; " if not node.is_array else ", ").join(line.text for line in group)
            yield JsonLine(path if name in text else named, text, group[0].start, group[-1].end)
            group, length = [], 0
        if short:
            group.append(short)
            length += len(short.text)
        elif child:
            place = f"{path} {number}" if node.is_array else f"{named}.{child.key}"
            place = place.lstrip(".") if path or not node.is_array else ""
            if child.text is not None:
                yield JsonLine(place, child.text, child.end - len(child.text), child.end, True)
            else:
                yield from _lines(child, place, name_of(child) if node.is_array else "")
