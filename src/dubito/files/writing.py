"""Write results without ever replacing a file that dubito did not write."""

import os
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from dubito.errors import UsageError
from dubito.files.reading import STANDARD_INPUT
from dubito.reports import Report

STANDARD_OUTPUT = Path("-")
RESULTS_MARK = r'"schema_version": ?\d+, ?"status": ?"(?:ok|declined|unknown|error)"'

_HEAD = 4096
_LINE_BREAK = re.compile("[\x85\u2028\u2029]")


def as_line(report: Report) -> str:
    """JSON that no reader splits: some take Unicode's own separators for line ends."""
    return _LINE_BREAK.sub(lambda found: f"\\u{ord(found[0]):04x}", report.model_dump_json())


def check_destination(path: Path, mark: str, source: Path | None = None) -> None:
    """Refuse a path before any work is done. The pattern `mark` is early in this kind of output."""
    if path == STANDARD_OUTPUT:
        return
    if path.is_dir() or not path.parent.is_dir():
        raise UsageError(f"Cannot write {path}: name a file in a folder that exists.")
    if path.is_file():
        if source and _is_same(path, source):
            raise UsageError(f"{path} is the input. Name another file with -o.")
        with _guard(path), path.open("rb") as file:
            head = file.read(_HEAD)
        if head and not re.search(mark.encode(), head):
            raise UsageError(f"{path} holds something else. Delete it, or name another file.")


def write_text(path: Path, text: str) -> None:
    """Write a whole document."""
    with _guard(path), ExitStack() as stack:
        _open(path, stack).write(f"{text}\n".encode())


def write_reports(path: Path, reports: Iterable[Report]) -> Iterator[Report]:
    """Pass reports on, each after it is on disk. Old results stay until there is a new one."""
    stack = ExitStack()
    try:
        file = None
        for report in reports:
            with _guard(path):
                file = file or _open(path, stack)
                file.write(f"{as_line(report)}\n".encode())
                file.flush()
            yield report
    finally:
        with _guard(path):
            stack.close()


def _is_same(path: Path, source: Path) -> bool:
    with suppress(OSError, ValueError):  # No such file, or standard input is none.
        found = os.fstat(sys.stdin.fileno()) if source == STANDARD_INPUT else source.stat()
        return os.path.samestat(found, path.stat())
    return False


def _open(path: Path, stack: ExitStack) -> BinaryIO:
    return sys.stdout.buffer if path == STANDARD_OUTPUT else stack.enter_context(path.open("wb"))


@contextmanager
def _guard(path: Path) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise UsageError(f"Cannot write {path}: {error.strerror}.") from error
