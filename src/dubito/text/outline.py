"""What governs each line of a text: its headings, its lead-in, or the question that it answers."""

import re
from bisect import bisect_right
from collections.abc import Sequence
from typing import NamedTuple

from dubito.text.markdown import LINE_MARKER, without_markup
from dubito.text.sentences import Span

_LINE = re.compile(r"(?m)^(?:[^\n]+|(?<!\n\n))")
_UNDERLINE = re.compile(r"\s*+(?:(={3,})|-{3,})\s*+")
_BOLD_LINE = re.compile(r"\*\*[^*]++\*\*[:：]?")
_TITLE = re.compile(r"(?![a-z])(?:[^\s:：|,，;。]++ ?){1,8}(?<![.!?。！？])")
_LABEL = re.compile(r"(?:[^\s:：.!?。]{1,30}+ ?){1,4}+(?=: |：)")
_YES_OR_NO = re.compile(r"(?i)(?:yes|no|yeah|nope|ja|nein|s[ií]|oui|non|sim|não)[,.!]|はい|いいえ")
_BOLD_LEVEL, _TITLE_LEVEL = 7, 8
_LONGEST_TITLE = 70
_LONGEST_SCOPE = 160
_DEEPEST = 4
_BARE_REPLY = 6


class _Line(NamedTuple):
    start: int
    end: int
    indent: int
    marker: str
    body: str


def line_bounds(text: str) -> list[tuple[int, int]]:
    """The offsets of every line. One empty line stands for a run, as blanked JSON leaves."""
    return [(line.start(), line.end() - line[0].endswith("\r")) for line in _LINE.finditer(text)]


def find_scopes(text: str, spans: Sequence[Span]) -> list[list[str]]:
    """For each sentence of the text, what it stands under, outermost first."""
    lines = [_read_line(text, start, end) for start, end in line_bounds(text)]
    starts = [line.start for line in lines]
    homes = [None if s.start is None else bisect_right(starts, s.start) - 1 for s in spans]
    # A lead-in is the sentence that ends its line.
    endings = {bisect_right(starts, s.end - 1) - 1: s.text for s in spans if s.end is not None}
    by_line = _line_scopes(lines, endings)
    scopes = []
    label = previous = ""
    for number, (span, home) in enumerate(zip(spans, homes, strict=True)):
        scope = [] if home is None else list(by_line[home])
        plain = without_markup(span.text)
        if number and home is not None and home == homes[number - 1]:
            scope += [label] * bool(label)
            previous = f"{label}: {plain}" if label else plain
        else:
            label = found[0] if (found := _LABEL.match(plain)) else ""
            reply = plain[len(label) :].lstrip(":： ")
            is_bare = len(reply.split()) <= _BARE_REPLY or _YES_OR_NO.match(reply)
            question = _shortened(previous)
            if is_bare and previous.endswith(("?", "？")) and question not in scope:
                scope.append(question)
            previous = plain
        scopes.append(scope[-_DEEPEST:])
    return scopes


def _read_line(text: str, start: int, end: int) -> _Line:
    line = text[start:end]
    marker = LINE_MARKER.match(line)
    assert marker is not None  # The pattern matches the empty string.
    item = (marker["item"] or "").strip()
    indent = marker.start("item") if item else marker.end()
    return _Line(start, end, indent, item, line[marker.end() :].strip())


def _line_scopes(lines: Sequence[_Line], endings: dict[int, str]) -> list[tuple[str, ...]]:
    headings: list[tuple[int, str]] = []
    # Each has a depth, and governs the lines below it that are deeper.
    lead_ins: list[tuple[float, str]] = []
    scopes: list[tuple[str, ...]] = []
    blank = before = _Line(0, 0, 0, "", "")
    for number, (line, after) in enumerate(zip(lines, [*lines[1:], blank], strict=True)):
        level = _heading_level(before, line, after) if line.body else 0
        # A list or table is deeper than prose at its own indent, and so is prose that comes
        # straight after its lead-in.
        depth = line.indent + 0.5 * bool(line.marker or "|" in line.body)
        is_lead_in = line.body.rstrip("*_").endswith((":", "："))
        if before.body and not (line.marker or before.marker or is_lead_in):
            depth += 0.25
        if level:
            lead_ins.clear()
            while headings and headings[-1][0] >= level:
                headings.pop()
        while line.body and lead_ins and lead_ins[-1][0] >= depth:
            lead_ins.pop()
        scopes.append(tuple(name for _, name in [*headings, *lead_ins[-_DEEPEST:]] if name))
        if level:
            headings.append((level, _shortened(without_markup(line.body).strip("# "))))
        elif line.body and line.marker != "|" and number in endings:
            has_items = bool(after.marker) and after.marker[0] != "#"
            if line.marker and has_items and after.indent > line.indent:
                lead_ins.append((depth, _shortened(without_markup(line.body))))
            elif is_lead_in or (not line.marker and has_items and line.body[-1] in ".。"):
                own = line.indent + 0.5 * bool(line.marker)
                lead_ins.append((own, _shortened(without_markup(endings[number]))))
        before = line
    return scopes


def _heading_level(before: _Line, line: _Line, after: _Line) -> int:
    """0 for a line that is no heading. Bold lines and plain titles rank below marked headings."""
    if line.marker:
        return len(line.marker) if line.marker[0] == "#" else 0
    if _BOLD_LINE.fullmatch(line.body) and line.body[-3] not in ".!":
        return _BOLD_LEVEL
    if before.body or len(line.body) > _LONGEST_TITLE or not any(map(str.isalpha, line.body)):
        return 0
    if underline := _UNDERLINE.fullmatch(after.body):
        return 1 if underline[1] else 2
    # A line that the next one continues, or one of several bare lines, is no title.
    is_alone = not after.body[:1].islower() and (after.marker or not _TITLE.fullmatch(after.body))
    return _TITLE_LEVEL if is_alone and _TITLE.fullmatch(line.body) else 0


def _shortened(scope: str) -> str:
    """A scope is repeated for all that it governs, so a long one is given by its end."""
    scope = scope.rstrip(":：.。 ")
    return scope if len(scope) <= _LONGEST_SCOPE else "…" + scope[-_LONGEST_SCOPE:]
