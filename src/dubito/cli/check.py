"""`dubito check`."""

import typer

from dubito.cli.options import (
    CalibrationFile,
    CheckerOptions,
    FieldMap,
    InputFile,
    ResultsFile,
    with_checker_options,
)
from dubito.errors import UsageError


@with_checker_options
def check(
    options: CheckerOptions,
    file: InputFile,
    output: ResultsFile = None,
    calibration: CalibrationFile = None,
    fields: FieldMap = None,
) -> None:
    """Judge a file of answers against their samples or context.

    With --model, missing answers and samples are generated.
    """
    from dubito.cli.check_view import Summary
    from dubito.cli.terminal import console_for, with_progress
    from dubito.files.fields import parse_mapping
    from dubito.files.reading import count_rows, read_rows
    from dubito.files.writing import RESULTS_MARK, check_destination, write_reports

    mapping = parse_mapping(fields or ())
    checker = options.checker(calibration=calibration)
    total = count_rows(file, mapping)
    reports = checker.check_many(read_rows(file, mapping))
    if output:
        check_destination(output, RESULTS_MARK, file)
        reports = write_reports(output, reports)
    summary = Summary()
    for report in with_progress(reports, total):
        summary.add(report)
    if not summary.statuses:
        raise UsageError("The input holds no records.")
    summary.show(console_for(output), output)
    raise typer.Exit(1 if summary.statuses["error"] else 0)
