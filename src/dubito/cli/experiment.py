"""`dubito experiment`."""

import re
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from dubito.cli.options import Encoding, FieldMap, FileOptions, ModelOptions, spread
from dubito.errors import RecordError, UsageError, needs_extra

if TYPE_CHECKING:
    from dubito.schema.records import Record


@spread
def experiment(
    options: ModelOptions,
    files: Annotated[list[Path], typer.Argument(help="Sets of prompts with references.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="A folder.")] = Path("experiment"),
    style: Annotated[
        Literal["phrase", "sentence"], typer.Option(help="The length of answer to ask for.")
    ] = "phrase",
    train: Annotated[int, typer.Option(min=0, help="Questions of each set to train on.")] = 400,
    test: Annotated[int, typer.Option(min=2, help="The next ones, to test on.")] = 400,
    size: Annotated[
        list[str] | None,
        typer.Option(metavar="SET=TRAIN,TEST", help="Other numbers for one set. Repeat for more."),
    ] = None,
    with_context: Annotated[
        list[str] | None,
        typer.Option(
            metavar="SET", help="Show this set's context. A set has its file's stem as its name."
        ),
    ] = None,
    judge: Annotated[
        str | None, typer.Option(help="As for eval.", show_default="f1 for phrases, else nli")
    ] = None,
    p_true: Annotated[bool, typer.Option(help="Compare P(True) too. It is the slowest.")] = True,
    fields: FieldMap = None,
    encoding: Encoding = None,
) -> None:
    """Run the semantic entropy paper's experiment, with probes, on a local --model.

    Run the same command again to resume.
    """
    import time

    from dubito.cli.evaluate_view import show
    from dubito.cli.tables import figures_table, print_whole
    from dubito.cli.terminal import console_for, message, plain, with_progress
    from dubito.detectors.probes.experiment.prompts import STYLES
    from dubito.io.writing import write_text

    with needs_extra("eval", "The experiment"):
        from dubito.detectors.probes.experiment.comparison import FEWEST_TO_TELL
        from dubito.detectors.probes.experiment.run import Experiment
    started = time.perf_counter()
    shown = set(with_context or ())
    sets = {
        file.stem: _read_set(FileOptions(file, fields, encoding), file.stem in shown)
        for file in files
    }
    if unknown := shown - sets.keys():
        raise UsageError(f"--with-context {min(unknown)}: the sets are {', '.join(sets)}.")
    if len(sets) < len(files):
        raise UsageError(f"Each set needs a name of its own. These are named {', '.join(sets)}.")
    sizes = dict.fromkeys(sets, (train, test)) | dict(_read_size(text, sets) for text in size or ())
    asking = STYLES[style]
    checker = replace(options, max_tokens=options.max_tokens or asking.max_tokens).checker()
    judge = judge or asking.judge
    results = Experiment(checker, asking, judge, output, sizes, with_progress, p_true).run(sets)
    write_text(output / "results.json", results.model_dump_json())
    console = console_for(None)
    for name, result in results.sets.items():
        console.print(
            plain(f"\n{name}: {result.right} of {result.tested} answers are right", "bold")
        )
        if result.evaluation:
            show(console, result.evaluation, judge, time.perf_counter() - started)
        for note in result.notes:
            console.print(message(note, "yellow"), soft_wrap=True)
    if len(sets) > 1 and results.mean_auroc:
        console.print(
            f"\nOver the sets with {FEWEST_TO_TELL} or more right and wrong", style="bold"
        )
        means = figures_table(["Mean AUROC"])
        for key, mean in results.mean_auroc.items():
            means.add_row(plain(key), f"{mean * 100:.1f}")
        print_whole(console, means)
    console.print(plain(f"\nResults: {output / 'results.json'}"))


def _read_size(text: str, names: Collection[str]) -> tuple[str, tuple[int, int]]:
    found = re.fullmatch(r"(.+)=(\d+),(\d+)", text)
    if not found or found[1] not in names or int(found[3]) < 2:
        raise UsageError(
            f"--size {text}: write SET=200,200, where SET is one of {', '.join(names)}."
        )
    return found[1], (int(found[2]), int(found[3]))


def _read_set(source: FileOptions, with_context: bool) -> list[Record]:
    from dubito.cli.labelled import read_labelled
    from dubito.schema.records import Record

    records = []
    for number, row in enumerate(read_labelled(source), 1):
        try:
            record = Record.parse(row)
            if not (record.prompt_text and record.references):
                raise RecordError("It needs a prompt and references.")
        except RecordError as error:
            raise UsageError(f"Question {number} of {source.file}: {error}") from error
        records.append(record if with_context else record.model_copy(update={"context": None}))
    return records
