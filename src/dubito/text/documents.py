"""Turn sources and answers, as they come, into plain lines that each stand on their own.

Every clean-up here keeps the text's length, so offsets always index the original.
"""

import html
import re
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from dubito.text.embedded_json import FILLER, find_json, padded, unescaped
from dubito.text.markdown import code_blocks, without_markup
from dubito.text.marks import spell_marks
from dubito.text.outline import find_scopes, line_bounds
from dubito.text.sentences import Span, blank_reasoning, code_spans, split_sentences
from dubito.text.tables import RowOfCells, delimited_rows, html_tables, markdown_rows, row_text

_IS_ESCAPED = re.compile(r'(?<!")\{(?:\\n|\s)*+\\"|\\u[\da-fA-F]{4}')
_PLAIN_JSON = re.compile(r'\{\s*+"')
_DATA_FENCES = frozenset(["", *"json jsonl csv tsv html markdown md text txt".split()])
_LINE_BREAK_HYPHEN = re.compile(r"[-\u00ad\u2010][ \r]*+\n")
# A page number may stand between the halves of a word.
_BROKEN_WORD = re.compile(
    rf"(?<![^\W\d_])([^\W\d_]++)({_LINE_BREAK_HYPHEN.pattern}\s*+(?:\d{{1,4}}[ \r]*+\n\s*+)?)"
    r"(?!(?:and|or|und|oder)\s)(?=([a-zß-ÿﬀ-ﬆ]++))"
)
_COMPOUND = re.compile(r"(?<![^\W\d_])[^\W\d_]++-[^\W\d_]++")
_KEEPS_HYPHEN = re.compile(r"(?i)(?:twen|thir|for|fif|six|seven|eigh|nine)ty|well|self|non")
_HTML = re.compile(
    r"(?i)<(?P<closes>/?)(?:(?P<heading>h[1-6])|(?P<item>li)"
    r"|(?P<block>p|div|br|hr|[uod]l|d[td]|table|thead|tbody|caption|section|article|body|html)"
    r"|[abiu]|em|strong|span|code|small|font)(?:/|\s[^<>=]*+=[^<>]*+| /)?>"
    r"|&(?:[a-z]{2,8}|#\d{1,7}|#x[\da-f]{1,6});"
)
_LIGATURES = {
    **dict(zip(map(ord, "ﬀﬁﬂﬃﬄﬅﬆ"), "ff fi fl ffi ffl st st".split(), strict=True)),
    **dict.fromkeys(map(ord, FILLER + "\u00ad\u200b\ufeff"), ""),
}
_LABEL_SENTENCE = re.compile(r"[A-Z][\w-]{0,30} [\w-]{1,30}\.")
_MOST_NESTED_DOCUMENTS = 3
_LONGEST_LABEL = 80
_LONGEST_CHUNK = 12


class SourceLine(NamedTuple):
    """A sentence, a table's row or some fields of a JSON object. Offsets index the source."""

    scope: str
    """The headings, lead-in, question or JSON path that it stands under; often empty."""
    body: str
    start: int
    end: int

    @property
    def text(self) -> str:
        """The body under its scope."""
        return _joined([self.scope, self.body])


def source_lines(text: str) -> list[SourceLine]:
    """The lines of one source, in order."""
    return list(_read(text, 0))


def scoped_units(
    text: str, spans: Sequence[Span], keeps: Callable[[str], bool] = bool
) -> list[str]:
    """Each span of an answer in plain words, with its lead-in or its columns' names.

    A table's header says nothing by itself, and gives the empty string.
    """
    text = blank_reasoning(text)  # Or it would be quoted as part of the first heading.
    rows = list(markdown_rows(text, line_bounds(text))) if "|" in text else []
    code = code_spans(spans, text)
    units = []
    for number, (span, scope) in enumerate(zip(spans, find_scopes(text, spans), strict=True)):
        if number in code:
            body = span.text
        elif row := _row_at(rows, span):
            body = _part_of_row(text, row, span)
        else:
            body = _plain(span.text)
        units.append(body and _joined([*filter(keeps, scope), body]))
    return units


def _read(text: str, depth: int) -> Iterator[SourceLine]:
    is_one_line = text.count("\\n") > 1 and "\n" not in text.strip()
    if "\\" in text and not _PLAIN_JSON.search(text) and (is_one_line or _IS_ESCAPED.search(text)):
        text = unescaped(text)
    text = _without_data_fences(text)
    # Each structure leaves a list item in its place, through which it gets its scope.
    structures: dict[int, list[SourceLine]] = {}
    for find in _json_structures, _html_structures:
        found = [item for item in find(text, depth) if item[1] - item[0] > 4]
        text = _overwritten(text, [(start, end, "\n- x\n") for start, end, _ in found])
        structures.update((start + 3, lines) for start, _, lines in found)
    text = _mend_words(_HTML.sub(_as_markdown, text))
    rows = _table_rows(text)
    text = _overwritten(text, [(row.start, row.end, "|x") for row in rows])
    for row in rows:
        body = row_text(row.cells).translate(_LIGATURES)
        structures[row.start + 1] = [SourceLine("", body, row.start, row.end)] if body else []

    spans = split_sentences(text)
    code = code_spans(spans, text)
    scopes = find_scopes(text, spans)
    # Chunks often open with their subject, as in "Saver fare. The allowance is 8 kg."
    has_title = 0 < len(spans) <= _LONGEST_CHUNK and _LABEL_SENTENCE.fullmatch(spans[0].text)
    title = [spans[0].text[:-1]] if has_title else []
    for number, (span, scope) in enumerate(zip(spans, scopes, strict=True)):
        assert span.start is not None and span.end is not None
        outer = _plain(_joined(scope or (title if number else [])))
        if span.start in structures:
            for line in structures.pop(span.start):
                yield line._replace(scope=_joined([outer, line.scope]))
        elif body := span.text.replace(FILLER, "") if number in code else _plain(span.text):
            yield SourceLine(outer, body, span.start, span.end)
    for lines in structures.values():  # Those within code, or within another structure.
        yield from lines


def _json_structures(text: str, depth: int) -> Iterator[tuple[int, int, list[SourceLine]]]:
    for start, end, found in find_json(text):
        lines = []
        for line in found:
            if line.is_document and depth < _MOST_NESTED_DOCUMENTS:
                lines += [
                    SourceLine(
                        _joined([line.path, inner.scope]),
                        inner.body,
                        line.start + inner.start,
                        line.start + inner.end,
                    )
                    for inner in _read(line.text, depth + 1)
                ]
            else:
                body = line.text.translate(_LIGATURES)
                lines.append(SourceLine(line.path, body, line.start, line.end))
        yield start, end, lines


def _html_structures(text: str, depth: int) -> Iterator[tuple[int, int, list[SourceLine]]]:
    for start, end, rows in html_tables(text):
        lines = [
            SourceLine("", row_text(row.cells).translate(_LIGATURES), row.start, row.end)
            for row in rows
        ]
        yield start, end, [line for line in lines if line.body]


def _table_rows(text: str) -> list[RowOfCells]:
    lines = line_bounds(text)
    rows = list(markdown_rows(text, lines))
    taken = {row.start for row in rows}
    others = [(start, start if start in taken else end) for start, end in lines]
    rows += delimited_rows(text, others)
    return sorted(row for row in rows if row.end - row.start > 2)


def _overwritten(text: str, pieces: Sequence[tuple[int, int, str]]) -> str:
    parts: list[str] = []
    position = 0
    for start, end, new in pieces:
        parts += text[position:start], new.ljust(end - start, "\n")
        position = end
    return "".join([*parts, text[position:]])


def _without_data_fences(text: str) -> str:
    """Data is often fenced, and is read like any other. Code stays in one piece."""
    fences = [
        (start, end, "")
        for block in code_blocks(text)
        if block.language in _DATA_FENCES
        for start, end in ((block.start, block.code_start), (block.code_end, block.end))
    ]
    return _overwritten(text, fences)


def _as_markdown(found: re.Match[str]) -> str:
    length = len(found[0])
    if found[0][0] == "&":
        return padded(html.unescape(found[0]), length)
    if found["heading"] and not found["closes"]:
        # <h3> leaves room for no more than two marks.
        return ("\n" + "#" * min(int(found["heading"][1]), length - 2) + " ").rjust(length)
    if found["item"] and not found["closes"]:
        return "\n- ".rjust(length)
    is_block = found["block"] or found["heading"] or found["item"]
    return "\n".rjust(length) if is_block else " " * length


def _mend_words(text: str) -> str:
    """Join words that a line break split, unless the text writes them with a hyphen elsewhere."""
    if not _LINE_BREAK_HYPHEN.search(text):
        return text
    compounds = set(_COMPOUND.findall(text.lower()))

    def mend(found: re.Match[str]) -> str:
        keeps = f"{found[1]}-{found[3]}".lower() in compounds or _KEEPS_HYPHEN.fullmatch(found[1])
        return found[1] + padded("-" if keeps else "", len(found[2]))

    return _BROKEN_WORD.sub(mend, text)


def _row_at(rows: Sequence[RowOfCells], span: Span) -> RowOfCells | None:
    if span.start is None:
        return None
    at = bisect_right(rows, span.start, key=lambda row: row.start) - 1
    return rows[at] if at >= 0 and span.start < rows[at].end else None


def _part_of_row(text: str, row: RowOfCells, span: Span) -> str:
    """A row with several sentences is several spans. Each keeps the row's first cell."""
    start, end = span.start or 0, span.end or 0
    first = bisect_right(row.cells, start, key=lambda cell: cell.end)
    last = bisect_right(row.cells, end - 1, key=lambda cell: cell.start)
    cells = [
        cell
        if start <= cell.start and cell.end <= end
        else cell._replace(text=_plain(text[max(start, cell.start) : min(end, cell.end)]))
        for cell in row.cells[first:last]
    ]
    label = [cell._replace(text=cell.text[:_LONGEST_LABEL]) for cell in row.cells[: min(first, 1)]]
    return row_text([*label, *cells])


def _plain(text: str) -> str:
    text = text if text.isascii() else text.translate(_LIGATURES)
    return spell_marks(without_markup(" ".join(text.split())))


def _joined(parts: Sequence[str]) -> str:
    *scopes, last = [part for part in parts if part] or [""]
    return "".join(part + (" " if part[-1] in "?？" else ": ") for part in scopes) + last
