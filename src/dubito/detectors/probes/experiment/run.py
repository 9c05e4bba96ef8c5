"""Train on the first questions of each set, and compare the detectors on the next."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from dubito.detectors.probes.detectors import SURPRISE
from dubito.detectors.probes.experiment.comparison import SetResult, compare, mean_aurocs
from dubito.detectors.probes.experiment.prompts import Style
from dubito.detectors.probes.observations import claim_folder, observe
from dubito.detectors.probes.train import train_probe
from dubito.detectors.self_assessment import MOST_EXAMPLES, PTrue
from dubito.errors import TooFewRows, UsageError
from dubito.evaluation.judges import make_judge
from dubito.evaluation.truth import Labelled, label_reports
from dubito.io.atomic import write_bytes
from dubito.pipeline.detector import Detector
from dubito.pipeline.pipeline import HasPipeline
from dubito.pipeline.progress import Progress
from dubito.schema.records import Record

FORMAT_VERSION = 1

# The first draws all the samples in one batch, which is faster than in rounds.
_DETECTORS: tuple[str | Detector, ...] = (
    "consensus:adaptive=false",
    "consensus",
    "consensus:logprobs=false",
    "semantic-entropy",
    "discrete-semantic-entropy",
    "naive-entropy",
    SURPRISE,
)


class Results(BaseModel):
    """What `dubito experiment` prints and writes."""

    experiment_version: int = FORMAT_VERSION
    sets: dict[str, SetResult]
    mean_auroc: dict[str, float]
    """Over the sets in which enough answers are right, and enough wrong, to tell."""


@dataclass(frozen=True)
class Experiment:
    """Everything is kept in `folder` as it comes, so a run that was stopped goes on from there."""

    checker: HasPipeline
    style: Style
    judge: str
    folder: Path
    sizes: Mapping[str, tuple[int, int]]
    """How many questions of each set to train on, and to test on."""
    progress: Progress
    p_true: bool = True
    """Its long prompts cost about as much as all the rest."""

    def run(self, sets: Mapping[str, Sequence[Record]]) -> Results:
        """Each set's probes are tested on that set and on every other."""
        # A repeat could be in both the training and the test rows.
        sets = {
            name: list(
                {(record.prompt_text, record.context): record for record in records}.values()
            )
            for name, records in sets.items()
        }
        for name, records in sets.items():
            if len(records) < sum(self.sizes[name]):
                raise UsageError(
                    f"{name} has {len(records):,} distinct questions, "
                    "fewer than those to train on and to test on."
                )
        grade = make_judge(self.judge, self.checker.pipeline.models)
        self.checker.pipeline.models.local_llm()
        claim_folder(self.folder)
        probes: dict[str, Path] = {}
        notes: dict[str, list[str]] = {name: [] for name in sets}
        tests = {}
        for name, records in sets.items():
            train, test = self.sizes[name]
            asked = list(map(self._pose, records[: train + test]))
            own = self.folder / name
            claim_folder(own)
            examples = None
            if train:
                try:
                    _, rows = train_probe(
                        asked[:train],
                        self.checker,
                        own,
                        judge=self.judge,
                        progress=self.progress,
                    )
                    probes[name] = own
                    examples = _write_examples(rows, own / "p-true.jsonl")
                except TooFewRows as shortfall:
                    notes[name].append(f"No probes. {shortfall}")
            detectors = [*_DETECTORS, *[PTrue(examples=examples)] * self.p_true]
            pipeline = self.checker.pipeline.with_detectors(detectors)
            seen = list(self.progress(observe(asked[train:], pipeline, own), test))
            tests[name] = pipeline.detectors, seen, label_reports((s.report for s in seen), grade)
        results = {name: compare(name, *tests[name], probes, notes[name]) for name in sets}
        return Results(sets=results, mean_auroc=mean_aurocs(results.values()))

    def _pose(self, record: Record) -> dict[str, Any]:
        """A context is part of the question, as for SVAMP in the paper, and is no evidence."""
        question = "\n".join([*(record.context or ()), record.prompt_text])
        return {
            "id": record.id,
            "prompt": self.style.messages(question),
            "references": record.references,
        }


def _write_examples(rows: Sequence[Labelled], path: Path) -> str:
    """The first training answers, each with the meanings that its samples had."""
    examples = [
        {
            "prompt": row.report.prompt,
            "response": row.report.response,
            "samples": [m.text for m in row.report.meanings for _ in range(m.count)],
            "label": int(row.wrong),
        }
        for row in rows
        if row.report.status == "ok" and row.wrong is not None
    ]
    write_bytes(path, "\n".join(map(json.dumps, examples[:MOST_EXAMPLES])).encode())
    return str(path)
