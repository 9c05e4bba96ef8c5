"""Read records from JSON Lines or a JSON array."""

import io
import sys
from collections.abc import Iterator, Mapping
from itertools import chain
from pathlib import Path
from typing import Any, TextIO

from pydantic_core import from_json

from dubito.errors import RecordError, UsageError
from dubito.files.fields import rename

Row = dict[str, Any] | RecordError
"""A line that cannot be read stands in its place as an error, so that no later row shifts."""

STANDARD_INPUT = Path("-")


def read_rows(path: Path, mapping: Mapping[str, str] | None = None) -> Iterator[Row]:
    """Stream a file's rows under dubito's field names. `mapping` is field to name in the file."""
    try:
        with _open(path) as file:
            for row in _parse(file, path):
                yield rename(row, mapping or {}) if isinstance(row, dict) else row
    except UnicodeDecodeError as error:
        raise UsageError(f"{path} is not UTF-8 text. Save it as UTF-8 JSON Lines.") from error
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.") from error


def count_rows(path: Path, mapping: Mapping[str, str] | None = None) -> int | None:
    """Read a file through before anything is spent on it. None for a stream, which is read once."""
    if path == STANDARD_INPUT or path.is_fifo() or path.is_char_device():
        return None
    rows = 0
    fields: set[str] = set()
    for row in read_rows(path, mapping):
        rows += 1
        fields.update(row if isinstance(row, dict) else ())
    if not fields:
        raise UsageError(
            f"{path} holds no records. It should have one JSON object on each line, such as "
            '{"prompt": "...", "response": "...", "samples": ["...", "..."]}.'
        )
    for field, name in (mapping or {}).items():
        if field not in fields:
            raise UsageError(f"--map {field}={name}: no record of {path} has a field '{name}'.")
    if not fields & {"prompt", "response", "sentences"}:
        raise UsageError(
            f"No record of {path} has a response or a prompt. Its fields are "
            f"{', '.join(sorted(fields)[:12])}; say which is which with --map response=NAME."
        )
    return rows


def _open(path: Path) -> TextIO:
    if path == STANDARD_INPUT:
        return io.TextIOWrapper(sys.stdin.buffer, encoding="utf-8-sig")
    return path.open(encoding="utf-8-sig")


def _parse(file: TextIO, path: Path) -> Iterator[Row]:
    lines = ((number, line) for number, line in enumerate(file, 1) if line.strip())
    number, first = next(lines, (0, ""))
    if first.lstrip().startswith("[") or first.strip() == "{":
        try:
            whole = from_json("\n" * (number - 1) + first + file.read())
        except ValueError as error:
            raise UsageError(f"{path} is not valid JSON: {error}.") from error
        for position, item in enumerate(whole if isinstance(whole, list) else [whole], 1):
            yield _as_row(item, f"Item {position}")
    elif first:
        for place, line in chain([(number, first)], lines):
            try:
                yield _as_row(from_json(line.strip()), f"Line {place}")
            except ValueError as error:
                cause = str(error).replace("line 1 ", "")
                yield RecordError(f"Line {place} is not valid JSON: {cause}.")


def _as_row(item: Any, place: str) -> Row:
    return item if isinstance(item, dict) else RecordError(f"{place} is not a JSON object.")
