"""Find the rows of Markdown, CSV and HTML tables, so that each value keeps its column's name."""

import html
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from dubito.text.markdown import without_markup
from dubito.text.marks import spell_marks

_RULE = re.compile(r"[ \t>]*+(?=[^|]*\|)\|?(?:[ \t]*+:?-++:?[ \t]*+(?:\||$))++\s*+")
_PIPE = re.compile(r"(?<!\\)\|")
_BREAK = re.compile(r"(?i)<br ?/?>")
_DELIMITERS = "\t;,|"
_FIELDS = {
    delimiter: re.compile(rf'(?: *+"(?:[^"]|"")*+" *+|[^{delimiter}]*+)(?=[{delimiter}]|\Z)')
    for delimiter in _DELIMITERS
}
_COLUMN_NAME = re.compile(r"(?!.*(?:: |[.!?:]$))(?![-*•] |[\d.,$ ]+$(?<!^\d{4})).*")
_LONGEST_NAME = 80
_MOST_LINES_IN_A_ROW = 20
_MOST_SPANNED = 50
_TABLE_TAG = re.compile(r"(?i)<(/?)(table|tr|t[dh])\b([^<>]*+)>")
_SPAN = re.compile(r"(?i)\b(col|row)span=[\"']?(\d{1,3})")
TAG = re.compile(r"</?[A-Za-z][A-Za-z\d]*+(?:[\s/][^<>]*+)?>")


class TableCell(NamedTuple):
    """Plain text, with the offsets of what it was made from."""

    column: str
    text: str
    start: int
    end: int


class RowOfCells(NamedTuple):
    """A header has no cells."""

    start: int
    end: int
    cells: list[TableCell]


def row_text(cells: Iterable[TableCell]) -> str:
    """As "column: value; column: value"."""
    return "; ".join(
        f"{cell.column[:_LONGEST_NAME]}: {cell.text}" if cell.column else cell.text
        for cell in cells
        if cell.text
    )


def markdown_rows(text: str, lines: Sequence[tuple[int, int]]) -> Iterator[RowOfCells]:
    """The rows of tables that have a rule under their header. Surplus cells are kept."""
    columns: list[TableCell] | None = None
    for (start, end), following in pairwise([*lines, (0, 0)]):
        if text.find("|", start, end) < 0:
            columns = None
        elif _RULE.fullmatch(text, start, end):
            continue
        elif _RULE.fullmatch(text, *following):
            columns = _piped_cells(text, start, end)
            yield RowOfCells(start, end, [])
        elif columns is not None:
            yield RowOfCells(start, end, _named(_piped_cells(text, start, end), columns))


def delimited_rows(text: str, lines: Sequence[tuple[int, int]]) -> Iterator[RowOfCells]:
    """The rows of CSV and its like: a line of short names over lines with as many fields."""
    at = 0
    while at < len(lines):
        tables = (_delimited_table(text, lines, at, delimiter) for delimiter in _DELIMITERS)
        rows, at = next(filter(None, tables), ([], at + 1))
        yield from rows


def html_tables(text: str) -> Iterator[tuple[int, int, list[RowOfCells]]]:
    """Each table's offsets and rows. A cell that spans rows or columns is repeated in each."""
    rows: list[list[tuple[re.Match[str], int]]] = []
    start = depth = 0
    opened = None
    tags = list(_TABLE_TAG.finditer(text))
    for tag in tags:
        closes, name = tag[1], tag[2].lower()
        if name == "table":
            depth = max(depth + (-1 if closes else 1), 0)
        if depth > 1 or (depth == 1 and name == "table" and closes):
            continue  # A table within a cell is part of that cell's text.
        if opened:
            rows[-1].append((opened, tag.start()))
        opened = tag if name in ("td", "th") and not closes else None
        if (name == "tr" and not closes) or (opened and not rows):
            start = start if rows else tag.start()
            rows.append([])
        if rows and ((name == "table" and closes) or tag is tags[-1]):
            yield start, tag.end(), _html_rows(text, [row for row in rows if row])
            rows, opened = [], None


def _plain(cell: str) -> str:
    return spell_marks(without_markup(" ".join(_BREAK.sub(", ", cell).split())))


def _piped_cells(text: str, start: int, end: int) -> list[TableCell]:
    edges = [start - 1, *(pipe.start() for pipe in _PIPE.finditer(text, start, end)), end]
    cells = [
        TableCell("", _plain(text[left + 1 : right].replace("\\|", "|")), left + 1, right)
        for left, right in pairwise(edges)
    ]
    return cells[not cells[0].text.strip("> ") : len(cells) - (not cells[-1].text)]


def _named(cells: Sequence[TableCell], columns: Sequence[TableCell]) -> list[TableCell]:
    named = [cell._replace(column=name.text) for cell, name in zip(cells, columns, strict=False)]
    return [*named, *cells[len(named) :]]


def _delimited_table(
    text: str, lines: Sequence[tuple[int, int]], at: int, delimiter: str
) -> tuple[list[RowOfCells], int] | None:
    """The table whose header is line `at`, and the number of the line after it."""
    start, end = lines[at]
    if text.find(delimiter, start, end) < 0 or not _are_short(_fields(text, start, end, delimiter)):
        return None
    columns = list(_fields(text, start, end, delimiter))
    names = [column.text for column in columns]
    if not all(map(_COLUMN_NAME.fullmatch, names)):
        return None
    # Prose has a space after its commas, so there it takes more to be sure.
    is_spaced = delimiter != "\t" and text.find(delimiter + " ", start, end) >= 0
    if len(list(filter(None, names))) < 2 + is_spaced:
        return None
    rows = [RowOfCells(start, end, [])]
    while (at := at + 1) < len(lines):
        last = _last_line(text, lines, at)
        cells = list(_fields(text, lines[at][0], lines[last][1], delimiter))
        is_prose = is_spaced and delimiter != "|" and not _are_short(cells)
        if len(cells) != len(columns) or is_prose:
            break
        rows.append(RowOfCells(lines[at][0], lines[last][1], _named(cells, columns)))
        at = last
    return (rows, at) if len(rows) >= 2 + is_spaced else None


def _are_short(cells: Iterable[TableCell]) -> bool:
    return all(
        len(text) <= _LONGEST_NAME and text.count(" ") < 5 and text.count("(") == text.count(")")
        for text in (cell.text for cell in cells)
    )


def _last_line(text: str, lines: Sequence[tuple[int, int]], at: int) -> int:
    """A quoted field may hold line breaks."""
    quotes = 0
    for last in range(at, len(lines)):
        if text.count("\n", lines[at][0], lines[last][0]) >= _MOST_LINES_IN_A_ROW:
            break
        quotes += text.count('"', *lines[last])
        if quotes % 2 == 0:
            return last
    return at


def _fields(text: str, start: int, end: int, delimiter: str) -> Iterator[TableCell]:
    # The csv module gives no offsets.
    while start <= end and (field := _FIELDS[delimiter].match(text, start, end)):
        value = field[0].strip()
        if len(value) > 1 and value[0] == value[-1] == '"':
            value = value[1:-1].replace('""', '"')
        yield TableCell("", _plain(value), *field.span())
        start = field.end() + 1


def _html_rows(text: str, tagged: list[list[tuple[re.Match[str], int]]]) -> list[RowOfCells]:
    grid: list[dict[int, TableCell]] = [{} for _ in tagged]
    for number, row in enumerate(tagged):
        column = 0
        for tag, end in row:
            content = html.unescape(TAG.sub(" ", _BREAK.sub(", ", text[tag.end() : end])))
            cell = TableCell("", _plain(content), tag.start(), end)
            spans = {axis.lower(): int(size) for axis, size in _SPAN.findall(tag[3])}
            width = min(spans.get("col") or 1, _MOST_SPANNED)
            height = min(spans.get("row") or 1, _MOST_SPANNED)
            while column in grid[number]:
                column += 1
            for places in grid[number : number + height]:
                places.update(dict.fromkeys(range(column, column + width), cell))
    is_header = [all(tag[2].lower() == "th" for tag, _ in row) for row in tagged]
    is_keyed = bool(tagged) and not is_header[0] and tagged[0][0][0][2].lower() == "th"
    headers = 0 if is_keyed or False not in is_header else max(is_header.index(False), 1)
    headers = min(headers, len(tagged) - 1, 3)
    rows = []
    for row, places in zip(tagged[headers:], grid[headers:], strict=True):
        cells = []
        for column, cell in sorted(places.items()):
            above = (names[column].text for names in grid[:headers] if column in names)
            name = " ".join(dict.fromkeys(part[:_LONGEST_NAME] for part in above)).strip()
            cells.append(cell._replace(column=name))
        if is_keyed and len(cells) == 2:
            cells = [cells[1]._replace(column=cells[0].text.rstrip(":"))]
        rows.append(RowOfCells(row[0][0].start(), row[-1][1], list(dict.fromkeys(cells))))
    return rows
