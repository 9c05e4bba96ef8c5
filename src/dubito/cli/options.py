"""Options that several commands share."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from dubito.errors import UsageError

if TYPE_CHECKING:
    from dubito.checker import Checker


def _models(text: str, **more: Any) -> Any:
    return typer.Option(help=text, rich_help_panel="Models", **more)


def _sampling(text: str) -> Any:
    return typer.Option(help=text, rich_help_panel="Sampling")


InputFile = Annotated[
    Path, typer.Argument(help="JSON Lines or a JSON array; - for standard input.")
]
FieldMap = Annotated[
    list[str] | None,
    typer.Option("--map", metavar="FIELD=NAME", help="Read a record's FIELD from the file's NAME."),
]
ResultsFile = Annotated[
    Path | None, typer.Option("--output", "-o", help="Write JSON Lines; - for standard output.")
]
CalibrationFile = Annotated[
    Path | None, typer.Option("--calibration", help="Decide by a file from `dubito calibrate`.")
]
JudgeName = Annotated[
    str, typer.Option(help="Grades responses against references: nli, alias, f1, llm or llm:NAME.")
]


@dataclass(frozen=True)
class CheckerOptions:
    """`Checker`'s settings as the command line spells them."""

    detectors: Annotated[
        list[str] | None,
        typer.Option(
            "--detector",
            "-d",
            metavar="NAME",
            help="A detector, with any settings: token-logprob:reduce=max. Repeat for more; the "
            "first decides.",
            show_default="consensus",
        ),
    ] = None
    model: Annotated[
        str | None,
        _models(
            "Writes missing answers and samples. A folder or owner/name runs locally; a bare name "
            "goes to OpenAI, or to OPENAI_BASE_URL."
        ),
    ] = None
    base_url: Annotated[str | None, _models("Run --model at this OpenAI-compatible URL.")] = None
    nli_model: Annotated[
        str | None,
        _models("An NLI checkpoint; llm for --model; or llm:NAME.", show_default="by language"),
    ] = None
    proxy_model: Annotated[str | None, _models("A local model that supplies logprobs.")] = None
    probe: Annotated[Path | None, _models("A folder from `dubito probe`.")] = None
    device: Annotated[str | None, _models("cpu, cuda or mps, for local models.")] = None
    concurrency: Annotated[int, _models("The most requests in flight.")] = 8
    timeout: Annotated[float, _models("Seconds to wait for one request.")] = 120
    samples: Annotated[
        int | None,
        _sampling(
            "Exact for the papers' detectors, a cap for consensus. By default all that are "
            "supplied, or 10."
        ),
    ] = None
    temperature: Annotated[float, _sampling("Of the samples; the answer is greedy.")] = 1.0
    top_p: Annotated[
        float | None, _sampling("Of the samples. By default 1 at an endpoint, 0.9 locally.")
    ] = None
    seed: Annotated[int, _sampling("Another seed draws other samples.")] = 0
    max_tokens: Annotated[int | None, _sampling("Limit on each answer and sample.")] = None
    max_sample_tokens: Annotated[int | None, _sampling("Limit on a record's samples in all.")] = (
        None
    )
    cache: Annotated[bool, _sampling("Keep generations on disk, to pay for them once.")] = True

    def refuse_detectors(self, command: str) -> None:
        """For a command that chooses its own."""
        if self.detectors or self.probe:
            raise UsageError(
                f"`dubito {command}` chooses its own detectors. Leave out -d and --probe."
            )

    def checker(self, **more: Any) -> "Checker":
        """Build the checker."""
        from dubito.checker import Checker

        return Checker(**vars(self) | more)


def with_checker_options(command: Callable[..., None]) -> Callable[..., None]:
    """Spread a command's `options` parameter into one command-line option per field."""
    shared = inspect.signature(CheckerOptions).parameters
    own = [p for p in inspect.signature(command).parameters.values() if p.name != "options"]

    @functools.wraps(command)
    def run(**values: Any) -> None:
        command(options=CheckerOptions(**{name: values.pop(name) for name in shared}), **values)

    parameters = [*own, *shared.values()]
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run
