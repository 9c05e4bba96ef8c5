"""Read records from a file of any supported format, or from standard input."""

import logging
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any

from dubito.errors import RecordError, UsageError
from dubito.io.batches import is_batch_row, joined
from dubito.io.cells import typed, with_exchange
from dubito.io.formats import is_stream, read_raw_rows
from dubito.io.raw_rows import RawRow, Row, TableRow
from dubito.io.result_tables import as_result
from dubito.io.traces import TraceReader, is_span
from dubito.schema.field_names import NOTHING, is_named
from dubito.schema.rows import Fields, as_fields, is_result

_BROKEN_AT_THE_START = 100
_MOST_NAMES_SHOWN = 3
_SKIPPED, _UNREAD = "Skipped", "Not read as a source"


def read_records(
    path: str | Path,
    mapping: Mapping[str, str] | None = None,
    *,
    encoding: str | None = None,
    join: Sequence[str | Path] = (),
) -> Iterator[Row]:
    """Stream the records of JSON Lines, JSON, CSV, TSV, Excel or Parquet, under dubito's names.

    `mapping` is field to name or path in the file. `join` names the other files of a batch.
    """
    file = RecordFile(Path(path), mapping or {}, encoding, list(map(Path, join)))
    # The caller may change a row, after which it must be read again.
    return (dict(row) if isinstance(row, dict) else row for row in logged(file, file.rows()))


def logged(reader: RecordReader | RecordFile, rows: Iterable[Row]) -> Iterator[Row]:
    """The rows, and then a line in the log on how they were read: a warning if some was left."""
    yield from rows
    if summary := reader.summary():
        is_whole = _SKIPPED not in summary and _UNREAD not in summary
        logging.getLogger("dubito").log(logging.INFO if is_whole else logging.WARNING, summary)


class RecordReader:
    """Makes records of raw rows, and keeps count of what was read as what."""

    def __init__(self, mapping: Mapping[str, str]) -> None:
        self._mapping = mapping
        self._traces = TraceReader(self._record, finds_sources="context" not in mapping)
        self._origins: dict[str, Counter[str]] = defaultdict(Counter)
        self._unread: Counter[str] = Counter()

    @property
    def skipped(self) -> int:
        """How many spans held no answer."""
        return self._traces.skipped

    def records(self, rows: Iterator[RawRow]) -> Iterator[Row]:
        """One for each row, or for each answer among the spans of traces."""
        first, rows = first_readable(rows)
        records = (self._record(*row) for row in rows)
        for record in self._traces.records(rows) if is_span(first) else records:
            if isinstance(record, Fields):
                for field, origin in record.origins.items():
                    if record.get(field) is not None:
                        self._origins[field][origin] += 1
                for name in record.unread:
                    self._unread[name] += 1
            yield record

    def summary(self) -> str:
        """One line on the rows so far; empty if they all had dubito's own names."""
        order = sorted(self._origins, key=lambda field: (field != "prompt", field != "response"))
        read = [f"{field} from {_commonest(self._origins[field])}" for field in order]
        parts = [f"Read {', '.join(read)}."] * bool(read)
        if self.skipped:
            spans = (
                "1 span that holds" if self.skipped == 1 else f"{self.skipped:,} spans that hold"
            )
            parts.append(f"{_SKIPPED} {spans} no final answer.")
        if self._unread:
            parts.append(
                f"{_UNREAD}: {_commonest(self._unread)}. If it is one, add the "
                f"`mapping` setting context={self._unread.most_common(1)[0][0]}."
            )
        return " ".join(parts)

    def _record(self, place: str, row: Row) -> Row:
        if isinstance(row, RecordError):
            return RecordError(f"{place}: {row}.", row.id)
        try:
            is_table = isinstance(row, TableRow)
            return as_fields(row, self._mapping, typed if is_table else with_exchange)
        except RecordError as error:
            return RecordError(f"{place}: {str(error).rstrip('.')}.", row.get("id"))


class RecordFile:
    """A file of records, and how to read it."""

    def __init__(
        self,
        path: Path,
        mapping: Mapping[str, str],
        encoding: str | None = None,
        join: Sequence[Path] = (),
    ) -> None:
        self._path, self._mapping, self._encoding, self._join = path, mapping, encoding, join
        self._reader = RecordReader(mapping)

    @property
    def is_stream(self) -> bool:
        """Whether it can be read only once."""
        return any(map(is_stream, (self._path, *self._join)))

    def summary(self) -> str:
        """What the latest reading has read as what."""
        return self._reader.summary()

    def rows(self) -> Iterator[Row]:
        """Stream them from the start."""
        self._reader = RecordReader(self._mapping)
        first, rows = first_readable(self._raw_rows(self._path))
        if is_batch_row(first):
            others = (
                (f"{place} of {other}", row)
                for other in self._join
                for place, row in self._raw_rows(other)
            )
            rows = joined(chain(rows, others), needs_both=bool(self._join))
        elif self._join:
            raise UsageError(
                f"The `join` setting is for the files of a batch, and {self._path} is not one."
            )
        if isinstance(first, TableRow) and is_result(first):
            rows = (
                (place, as_result(row, self._path) if isinstance(row, TableRow) else row)
                for place, row in rows
            )
        yield from self._reader.records(rows)

    def require_usable(self, rows: Iterable[Row]) -> int:
        """Count its rows, and refuse it before anything is spent if none of them can work."""
        count, failure, path = 0, None, self._path
        fields: set[str] = set()
        for row in rows:
            count += 1
            if isinstance(row, dict):
                fields.update(name for name, value in row.items() if value is not None)
            else:
                failure = failure or row
        if failure and not fields:
            raise UsageError(f"No row of {path} can be read. {failure}")
        if self._reader.skipped and not count:
            raise UsageError(
                f"None of the spans in {path} holds an answer. Check that the tracer records "
                "inputs and outputs, or name the place with the `mapping` setting response=PATH."
            )
        if not count:
            raise UsageError(
                f"{path} holds no records. It should have one JSON object on each line, such as "
                '{"prompt": "...", "response": "...", "samples": ["...", "..."]}, or be a table.'
            )
        for field, name in self._mapping.items():
            if field not in fields and name != NOTHING:
                raise UsageError(
                    f"The `mapping` setting {field}={name}: no record of {path} has a value for "
                    f"'{name}'."
                )
        if not fields & {"prompt", "response", "sentences"}:
            raise UsageError(
                f"No record of {path} has a response or a prompt. Its fields are "
                f"{', '.join(sorted(fields)[:12])}; say which is which with the `mapping` setting "
                "response=NAME."
            )
        return count

    def _raw_rows(self, path: Path) -> Iterator[RawRow]:
        return read_raw_rows(path, self._encoding, partial(is_named, mapping=self._mapping))


def first_readable(rows: Iterator[RawRow]) -> tuple[Any, Iterator[RawRow]]:
    """The first row that can be read, which tells what kind of file it is, and then all rows."""
    head = []
    for place, row in islice(rows, _BROKEN_AT_THE_START):
        head.append((place, row))
        if isinstance(row, dict):
            return row, chain(head, rows)
    return None, chain(head, rows)


def _commonest(names: Counter[str]) -> str:
    shown = " or ".join(name for name, _ in names.most_common(_MOST_NAMES_SHOWN))
    return shown + " or others" * (len(names) > _MOST_NAMES_SHOWN)
