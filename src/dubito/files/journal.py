"""Write results as they come, and take up a run where it stopped.

Each result carries a fingerprint of its row and of the run's settings. One whose fingerprint
matches is kept, so a changed row or setting can never pass for an old one.
"""

import hashlib
import json
import shutil
import tempfile
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import chain, count
from pathlib import Path
from typing import Any, BinaryIO, Generic, TypeVar

import filelock
from pydantic import BaseModel, ValidationError

from dubito.errors import UsageError
from dubito.files import result_tables
from dubito.files.reading import Row
from dubito.files.writing import as_line, guard_writing

Result = TypeVar("Result", bound=BaseModel)
Work = Callable[[Iterable[Row]], Iterable[Result]]
"""Gives one result per row, in order."""

_WORTH_ANOTHER_TRY = ("error", "unknown")


class Journal(Generic[Result]):
    """One output file. A table is made from JSON Lines beside it once the run is complete."""

    def __init__(self, path: Path, kind: type[Result], settings: object) -> None:
        self.kept = 0
        """How many results came from an earlier run."""
        self.set_aside: Path | None = None
        """Where earlier results went that this run has no use for."""
        self._path, self._kind = path, kind
        self._settings = json.dumps(settings, sort_keys=True, default=str)
        self._is_table = path.suffix.lower() in result_tables.SUFFIXES
        self._lines = path.with_name(f"{path.name}.partial.jsonl") if self._is_table else path

    def run(self, rows: Iterable[Row], total: int | None, work: Work[Result]) -> Iterator[Result]:
        """Each result, after it is on disk. Failed rows get another try once all are there."""
        with self._alone():
            is_restored = self._restore_table()
            marked = ((self._fingerprint(row), row) for row in rows)
            has_all = total is None or sum(1 for _ in self._stored()) >= total
            end, pending = 0, []
            for (_, stop, result), entry in zip(self._stored(), marked, strict=False):
                if not self._matches(result, entry[0], retry=has_all):
                    pending.append(entry)
                    break
                self.kept, end = self.kept + 1, stop
                yield result
            has_changed = yield from self._carry_on(chain(pending, marked), end, work)
            if self._is_table and self._lines.exists():
                self._finish_table(has_changed or not is_restored)

    def _carry_on(
        self, marked: Iterable[tuple[str, Row]], end: int, work: Work[Result]
    ) -> Generator[Result, None, bool]:
        """Write what follows the first `end` bytes, which stay as they are."""
        reusable, has_strangers, has_old = {}, False, False
        for start, _, result in self._stored(end):
            mark, has_old = getattr(result, "fingerprint", None), True
            has_strangers |= mark is None
            if mark and self._matches(result, mark, retry=True):
                reusable[mark] = start
        order: deque[str | int] = deque()

        def fresh() -> Iterator[Row]:
            for mark, row in marked:
                order.append(reusable.pop(mark, mark))
                if order[-1] == mark:
                    yield row

        with ExitStack() as files:
            opened: list[BinaryIO] = []

            def write(result: Result) -> Result:
                with guard_writing(self._lines):
                    opened[0].write(f"{as_line(result)}\n".encode())
                    opened[0].flush()
                return result

            # Nothing is touched until there is a result to put in its place.
            for result in chain(work(fresh()), [None]):
                if not opened and (order or (has_old and end)):
                    opened += map(files.enter_context, self._open(end, has_old))
                while order and isinstance(order[0], int):
                    opened[1].seek(int(order.popleft()))
                    self.kept += 1
                    yield write(self._kind.model_validate_json(opened[1].readline()))
                if result is not None:
                    yield write(result.model_copy(update={"fingerprint": order.popleft()}))
        if self.set_aside and not (reusable or has_strangers):
            self.set_aside.unlink()
            self.set_aside = None
        return bool(opened)

    def _open(self, end: int, has_old: bool) -> list[BinaryIO]:
        """The journal cut to `end`, and a copy of it from before if that loses anything."""
        with guard_writing(self._lines):
            if has_old:
                names = (self._path.with_name(f"{self._path.stem}.old{n}.jsonl") for n in count(1))
                self.set_aside = next(name for name in names if not name.exists())
                shutil.copy(self._lines, self.set_aside)
            file = self._lines.open("ab")
            file.truncate(end)
            return [file, *([self.set_aside.open("rb")] if self.set_aside else [])]

    def _stored(self, start: int = 0) -> Iterator[tuple[int, int, Any]]:
        """Each whole line's offsets and result. A line that a crash cut short is not one."""
        if not self._lines.exists():
            return
        with guard_writing(self._lines), self._lines.open("rb") as file:
            file.seek(start)
            for line in file:
                try:
                    result = self._kind.model_validate_json(line)
                except ValidationError:
                    result = None
                if line.endswith(b"\n"):
                    yield start, start + len(line), result
                elif result and not getattr(result, "fingerprint", None):
                    yield start, start + len(line), None
                start += len(line)

    def _matches(self, result: Any, mark: str, retry: bool) -> bool:
        is_same = getattr(result, "fingerprint", None) == mark
        return is_same and not (retry and result.status in _WORTH_ANOTHER_TRY)

    def _fingerprint(self, row: Row) -> str:
        text = json.dumps(row if isinstance(row, dict) else [row.id, str(row)], default=str)
        return hashlib.sha256(f"{self._settings}{text}".encode()).hexdigest()[:20]

    def _restore_table(self) -> bool:
        exists = self._is_table and self._path.exists() and self._path.stat().st_size
        if not exists or self._lines.exists():
            return False
        with _replacing(self._lines) as draft, draft.open("w", encoding="utf-8") as file:
            file.writelines(f"{json.dumps(r)}\n" for r in result_tables.read_results(self._path))
        return True

    def _finish_table(self, has_changed: bool) -> None:
        if has_changed:
            with _replacing(self._path) as draft:
                result_tables.write_table(
                    draft,
                    self._path.suffix.lower(),
                    lambda: (result.model_dump(mode="json") for *_, result in self._stored()),
                )
        self._lines.unlink()

    @contextmanager
    def _alone(self) -> Iterator[None]:
        """Two runs that append to one file would double its rows."""
        name = hashlib.sha256(bytes(self._path.resolve())).hexdigest()[:20]
        try:
            with filelock.FileLock(Path(tempfile.gettempdir(), f"dubito-{name}.lock"), timeout=0):
                yield
        except filelock.Timeout:
            raise UsageError(f"Another run is writing {self._path}. Wait for it to end.") from None


@contextmanager
def _replacing(path: Path) -> Iterator[Path]:
    """A file to write, which takes the path's place only when it is whole."""
    with (
        guard_writing(path),
        tempfile.TemporaryDirectory(dir=path.parent, prefix=".dubito") as folder,
    ):
        yield Path(folder, path.name)
        Path(folder, path.name).replace(path)
