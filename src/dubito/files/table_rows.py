"""Rows of CSV or TSV, as spreadsheets save them and people type them."""

import csv
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import chain, islice

from dubito.errors import RecordError, UsageError
from dubito.files.places import MAX_ROW_CHARACTERS, Placed, Textual
from dubito.shapes.names import spelt_plainly

_DELIMITERS = ",\t;|"
_LINES_ABOVE_THE_HEADER = 30
_LONGEST_HEADER = 100_000


def table_rows(
    lines: Iterator[str], name: object, is_known: Callable[[str], object], verbatim: bool
) -> Iterator[Placed]:
    """The header is the early line with most names that `is_known`. Empty cells are None.

    Unless `verbatim`, space around a cell and the kind of line end within it do not count.
    """
    csv.field_size_limit(MAX_ROW_CHARACTERS)
    head = list(islice(lines, _LINES_ABOVE_THE_HEADER))
    skipped, delimiter, header = _find_header(head, name, is_known)
    columns = _name_columns(header, name)
    reader = csv.reader(
        chain(head[skipped:], lines),
        delimiter=delimiter,
        skipinitialspace=not verbatim,
        strict=True,
    )
    while True:
        place = f"Line {skipped + reader.line_num + 1}"
        before = reader.line_num
        try:
            cells = [c if verbatim else c.strip().replace("\r\n", "\n") for c in next(reader)]
        except StopIteration:
            return
        except csv.Error as error:
            advice = 'Put the cell in quotation marks, and write each " inside it as ""'
            # The lines that an open quotation swallowed may have been rows.
            if reader.line_num > before + 1 or "end of data" in str(error):
                cause = "a quotation mark opens a cell that does not close properly"
                raise UsageError(f"{name}: {place}: {cause}. {advice}.") from error
            yield place, RecordError(f"a cell goes on after its closing quotation mark. {advice}")
            continue
        if any(cells[len(header) :]) or (len(cells) > len(header) and not all(header)):
            cause = f"it has {len(cells)} cells under {len(header)} columns"
            yield (
                place,
                RecordError(f"{cause}. Put text that holds {delimiter!r} in quotation marks"),
            )
        elif any(cells) and cells != header:
            padded = zip(columns, chain(cells, [""] * len(columns)), header, strict=False)
            yield (
                place,
                Textual({key: cell or None for key, cell, named in padded if named or cell}),
            )


def _find_header(
    head: list[str], name: object, is_known: Callable[[str], object]
) -> tuple[int, str, list[str]]:
    candidates = []
    for number, line in enumerate(head, 1):
        for delimiter in _DELIMITERS if len(line) < _LONGEST_HEADER else "":
            split = csv.reader([line.rstrip("\r\n")], delimiter=delimiter, skipinitialspace=True)
            cells = [cell.strip() for cell in next(split, [])]
            known = len({spelt_plainly(cell) for cell in cells if is_known(cell)})
            # Past two known names, a later line is more likely text that happens to list them.
            rank = min(known, 2), -number, known, len(cells)
            candidates.append((rank, number, delimiter, cells))
    if not candidates or not max(candidates)[0][0]:
        first = next((line.strip()[:120] for line in head if line.strip()), "")
        raise UsageError(
            f"{name} has no header that names a prompt or a response; it begins {first!r}. Name "
            "the columns, or say which is which with --map response=NAME. JSON Lines needs one "
            "JSON object on each line."
        )
    return max(candidates)[1:]


def _name_columns(header: list[str], name: object) -> list[str]:
    """Several columns that are all called "sample" are numbered."""
    columns = [
        f"sample_{number}" if spelt_plainly(cell) == "sample" else cell or f"column_{number}"
        for number, cell in enumerate(header, 1)
    ]
    column, times = Counter(columns).most_common(1)[0]
    if times > 1:
        raise UsageError(f"The header of {name} has {times} columns named '{column}'. Rename one.")
    return columns
