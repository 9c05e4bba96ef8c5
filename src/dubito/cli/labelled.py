"""The steps that `eval` and `calibrate` share."""

from pathlib import Path
from typing import Any

from dubito.checker import Checker
from dubito.cli.terminal import with_progress
from dubito.evaluation.truth import require_truth
from dubito.files.fields import parse_mapping
from dubito.files.reading import count_rows, read_rows
from dubito.reports import Report


def read_labelled(file: Path, fields: list[str] | None) -> list[Any]:
    """All rows of a file that holds some truth."""
    mapping = parse_mapping(fields or ())
    count_rows(file, mapping)
    rows = list(read_rows(file, mapping))
    require_truth(rows)
    return rows


def score_rows(checker: Checker, rows: list[Any]) -> list[Report]:
    """Check every row, showing progress."""
    return list(with_progress(checker.check_many(rows), len(rows)))
