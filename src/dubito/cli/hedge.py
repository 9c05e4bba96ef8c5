"""`dubito hedge`."""

from typing import Annotated, Literal

import typer

from dubito.cli.check import check_file
from dubito.cli.options import CalibrationFile, CheckerOptions, FileOptions, ResultsFile, spread

RewriterName = Annotated[
    Literal["rules", "llm"], typer.Option(help="What words the hedges: the rules, or --model.")
]


@spread
def hedge(
    source: FileOptions,
    options: CheckerOptions,
    output: ResultsFile = None,
    rewriter: RewriterName = "rules",
    calibration: CalibrationFile = None,
) -> None:
    """Reword answers so that they sound as sure as they are.

    Results are those of `dubito check`, with the new text as `hedged`.
    """
    check_file(source, options, output, calibration=calibration, hedge=rewriter)
