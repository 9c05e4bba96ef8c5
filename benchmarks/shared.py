"""What the benchmarks and the fitting script have in common."""

import json
import sqlite3
import threading
from pathlib import Path

import numpy as np

from dubito import Config
from dubito.evaluation.judges import DEFAULT_JUDGE, Attempt, make_judge
from dubito.io.reading import read_records
from dubito.models.cache import default_cache_path
from dubito.models.loading import ENGLISH_NLI, MULTILINGUAL_NLI, Models
from dubito.protocols import Inference

FITTED_SETS = ("wikibio", "short_gpt35", "short_llama13b")
SENTENCE_METRICS = {
    "nonfact": "NonFact",
    "nonfact_star": "NonFact*",
    "factual": "Factual",
    "pearson": "Pearson",
    "spearman": "Spearman",
    "auroc": "AUROC",
}
RESPONSE_METRICS = {"auroc": "AUROC", "auroc_all_rows": "AUROC, all rows", "aurac": "AURAC"}


class RememberedNli:
    """Keeps logits on disk, so that a fit or a replay can be resumed. Never used for timing."""

    def __init__(self, name, quantized=False):
        self.name, self._quantized = name, quantized
        self._models = Models(Config(nli_model=name))
        path = default_cache_path().with_name("benchmark-nli.sqlite")
        path.parent.mkdir(parents=True, exist_ok=True)
        self._lock = threading.Lock()
        self._database = sqlite3.connect(path, timeout=60, check_same_thread=False)
        self._database.execute("CREATE TABLE IF NOT EXISTS logits (key TEXT PRIMARY KEY, row TEXT)")
        self._known = {k: json.loads(v) for k, v in self._database.execute("SELECT * FROM logits")}

    def infer(self, pairs):
        keys = [json.dumps([self.name, *pair] + ["quantized"] * self._quantized) for pair in pairs]
        if fresh := {k: pair for k, pair in zip(keys, pairs, strict=True) if k not in self._known}:
            logits = (
                self._models.nli(True, self._quantized).infer(list(fresh.values())).logits.tolist()
            )
            self._known.update(zip(fresh, logits, strict=True))
            with self._lock, self._database:
                rows = [(key, json.dumps(self._known[key])) for key in fresh]
                self._database.executemany("REPLACE INTO logits VALUES (?, ?)", rows)
        return Inference(np.array([self._known[key] for key in keys]).reshape(-1, 3))


ENGLISH = RememberedNli(ENGLISH_NLI)
QUANTIZED = RememberedNli(ENGLISH_NLI, quantized=True)
"""As `consensus` runs it."""
MULTILINGUAL = RememberedNli(MULTILINGUAL_NLI)


def load(data, name, count=None):
    """A set's records. Those with references alone are labelled by the default judge."""
    records = list(read_records(Path(data) / f"{name}.jsonl"))[:count]
    judge = make_judge(DEFAULT_JUDGE, Models(Config(nli_model=ENGLISH)))
    for record in records:
        if {"response", "references"} <= record.keys() and "label" not in record:
            attempt = Attempt(record["prompt"], record["response"], record["references"])
            record["label"] = int(not judge(attempt))
    return records


def recorded_scores(data):
    """SelfCheckGPT's, on WikiBio. They are no records: their `prompt` is a variant's scores."""
    with (Path(data) / "wikibio_selfcheck_scores.jsonl").open(encoding="utf-8") as lines:
        return list(map(json.loads, lines))


def print_table(header, rows):
    """Markdown, ready for docs/benchmarks.md."""
    print()
    for row in (header, ["---"] * len(header), *rows):
        print("|", " | ".join(map(str, row)), "|", flush=True)


def print_detectors(title, detectors, metrics):
    """An evaluation's rows, and each other detector's paired difference from the first."""

    def figures(estimates):
        found = map(estimates.get, metrics)
        return [
            f"{e.value * 100:.1f} ({e.low * 100:.0f} to {e.high * 100:.0f})" if e else "–"
            for e in found
        ]

    first = next(iter(detectors))
    rows = [[key, f"{row.scored:.0%}", *figures(row.metrics)] for key, row in detectors.items()]
    rows += [
        [f"{key} minus {first}", "", *figures(row.versus_first)]
        for key, row in detectors.items()
        if row.versus_first and key not in ("chance", "length")
    ]
    print_table([title, "Scored", *metrics.values()], rows)
