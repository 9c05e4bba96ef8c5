"""Train on the first questions of each set, and compare the detectors on the next."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean
from typing import Any

from pydantic import BaseModel

from dubito.checker import Checker
from dubito.detectors.base import Detector
from dubito.detectors.probes import AccuracyProbe, Cascade, EmbeddingRegression, EntropyProbe
from dubito.detectors.self_assessment import MOST_EXAMPLES, PTrue
from dubito.errors import TooFewRows, UsageError
from dubito.evaluation.evaluate import Evaluation, summarise
from dubito.evaluation.judges import make_judge
from dubito.evaluation.truth import Labelled, label_reports
from dubito.experiment.prompts import Style
from dubito.maths.logistic import sigmoid
from dubito.probes import Probe
from dubito.records import Record
from dubito.training.observations import Observation, Progress, claim_folder, observe
from dubito.training.train import train_probe

FORMAT_VERSION = 1

_SAMPLERS = (
    "consensus",
    "consensus:adaptive=false",
    "semantic-entropy",
    "discrete-semantic-entropy",
    "naive-entropy",
)
_PROBES = (
    EntropyProbe(),
    EntropyProbe(position="prompt"),
    AccuracyProbe(),
    AccuracyProbe(position="prompt"),
    EmbeddingRegression(),
)


class SetResult(BaseModel):
    """`evaluation` is None if the test answers are all right or all wrong."""

    right: int
    tested: int
    evaluation: Evaluation | None
    samples: dict[str, float]
    """The mean number that `consensus` and `cascade` drew."""
    notes: list[str]


class Results(BaseModel):
    """What `dubito experiment` prints and writes."""

    experiment_version: int = FORMAT_VERSION
    sets: dict[str, SetResult]


@dataclass(frozen=True)
class Experiment:
    """Everything is kept in `folder` as it comes, so a run that was stopped goes on from there."""

    checker: Checker
    style: Style
    judge: str
    folder: Path
    train: int
    test: int
    progress: Progress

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
            if len(records) < self.train + self.test:
                raise UsageError(
                    f"{name} has {len(records):,} distinct questions, "
                    "fewer than --train plus --test."
                )
        grade = make_judge(self.judge, self.checker.models)
        self.checker.models.local_llm()
        claim_folder(self.folder)
        probes: dict[str, Probe] = {}
        notes: dict[str, list[str]] = {name: [] for name in sets}
        tests = {}
        for name, records in sets.items():
            asked = list(map(self._pose, records[: self.train + self.test]))
            own = self.folder / name
            claim_folder(own)
            examples = None
            if self.train:
                try:
                    probes[name], rows = train_probe(
                        asked[: self.train],
                        self.checker,
                        own,
                        judge=self.judge,
                        progress=self.progress,
                    )
                    examples = _write_examples(rows, own / "p-true.jsonl")
                except TooFewRows as shortfall:
                    notes[name].append(f"No probes. {shortfall}")
            checker = self.checker.with_detectors([*_SAMPLERS, PTrue(examples=examples)])
            seen = list(self.progress(observe(asked[self.train :], checker, own), self.test))
            tests[name] = checker.detectors, seen, label_reports((s.report for s in seen), grade)
        return Results(
            sets={name: _compare(name, *tests[name], probes, notes[name]) for name in sets}
        )

    def _pose(self, record: Record) -> dict[str, Any]:
        """A context is part of the question, as for SVAMP in the paper, and is no evidence."""
        question = "\n".join([*record.context, record.prompt_text])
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
    path.write_text("\n".join(map(json.dumps, examples[:MOST_EXAMPLES])), encoding="utf-8")
    return str(path)


def _compare(
    name: str,
    detectors: Mapping[str, Detector],
    observations: Sequence[Observation],
    rows: Sequence[Labelled],
    probes: Mapping[str, Probe],
    notes: list[str],
) -> SetResult:
    compared, scored = dict(detectors), []
    samples: dict[str, list[int]] = {"consensus": [], "cascade": []}
    for seen, row in zip(observations, rows, strict=True):
        scores = dict(row.report.scores)
        if seen.states:
            drawn = row.report.usage.by_detector["consensus"]["samples"]
            samples["consensus"].append(drawn)
            for key, detector, probe in _readers(name, probes):
                states = seen.states[detector.position][
                    list(probe.card.heads[detector.head_name].layers)
                ]
                log_odds = probe.log_odds(detector.head_name, states)
                compared[key], scores[key] = detector, sigmoid(log_odds)
                if key == "entropy-probe" and (
                    triage := probe.card.heads[detector.head_name].triage
                ):
                    risk = triage.settle(log_odds)
                    compared["cascade"], scores["cascade"] = Cascade(), risk or scores["consensus"]
                    samples["cascade"].append(drawn * (risk is None))
        scored.append(replace(row, report=row.report.model_copy(update={"scores": scores})))
    right = sum(row.wrong is False for row in rows)
    has_both = 0 < right < sum(row.wrong is not None for row in rows)
    return SetResult(
        right=right,
        tested=len(rows),
        evaluation=summarise(scored, compared) if has_both else None,
        samples={key: fmean(counts) for key, counts in samples.items() if counts},
        notes=notes,
    )


def _readers(name: str, probes: Mapping[str, Probe]) -> Iterator[tuple[str, EntropyProbe, Probe]]:
    """This set's own heads, then those of the other sets that read the answer."""
    for source in sorted(probes, key=lambda source: source != name):
        for detector in _PROBES:
            if detector.head_name in probes[source].weights:
                if source == name:
                    suffix = "" if detector.position == "answer" else ":position=prompt"
                    yield detector.name + suffix, detector, probes[source]
                elif detector.position == "answer":
                    yield f"{detector.name} from {source}", detector, probes[source]
