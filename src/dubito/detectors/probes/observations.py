"""Run a pipeline over questions and keep each report with its hidden states, resumably."""

import hashlib
import json
import sqlite3
import threading
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from dubito.detectors.probes.stored import CARD
from dubito.errors import DubitoError, UsageError
from dubito.pipeline.pipeline import Pipeline
from dubito.protocols import POSITIONS
from dubito.schema.records import RecordLike
from dubito.schema.reports import Report

STORE = "observations.sqlite"
FORMAT_VERSION = 1

# Enough questions at once to fill a local model's batches.
_WORKERS = 48


class Observation(NamedTuple):
    """`states` has every layer at each position. It is empty unless the status is `ok`."""

    report: Report
    states: Mapping[str, NDArray[np.float32]]
    prompt_format: str


def claim_folder(folder: Path) -> None:
    """Make the folder, or take up one from an earlier run. Any other is left alone."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        ours = not any(folder.iterdir()) or any((folder / name).exists() for name in (STORE, CARD))
        if ours:
            (folder / STORE).touch(mode=0o600)
    except OSError as error:
        raise UsageError(f"Cannot use the folder {folder}: {error.strerror}.") from error
    if not ours:
        raise UsageError(f"{folder} holds something else. Name a new folder.")


def observe(
    records: Sequence[RecordLike | DubitoError], pipeline: Pipeline, folder: Path
) -> Iterator[Observation]:
    """One per record, in order. The folder's are reused where record and settings match."""
    identity = pipeline.models.local_llm().identity
    settings = [pipeline.signature, pipeline.config.seed, identity]
    lock = threading.Lock()

    def one(position: int, record: RecordLike | DubitoError) -> Observation:
        key = hashlib.sha256(json.dumps([settings, record], default=repr).encode()).hexdigest()
        with lock:
            row = store.execute("SELECT * FROM observations WHERE key = ?", (key,)).fetchone()
        if row:
            return Observation(
                Report.model_validate_json(row[1]), safetensors.numpy.load(row[2]), row[3]
            )
        layers = range(identity.layers)
        report, evidence = pipeline.examine(record, position, layers=layers)
        if evidence is None or report.status == "error":
            return Observation(report, {}, "")
        positions = POSITIONS if report.status == "ok" else ()
        states = {str(at): evidence.hidden_states(at, layers) for at in positions}
        row = key, report.model_dump_json(), safetensors.numpy.save(states), evidence.prompt.format
        with lock, store:
            store.execute("REPLACE INTO observations VALUES (?, ?, ?, ?)", row)
        return Observation(report, states, evidence.prompt.format)

    try:
        with closing(_open(folder / STORE)) as store, ThreadPoolExecutor(_WORKERS) as pool:
            yield from pool.map(one, range(1, len(records) + 1), records)
    except sqlite3.Error as error:
        raise UsageError(f"Cannot use {folder / STORE}: {error}.") from error


def _open(path: Path) -> sqlite3.Connection:
    store = sqlite3.connect(path, timeout=60, check_same_thread=False)
    if store.execute("PRAGMA user_version").fetchone()[0] > FORMAT_VERSION:
        raise sqlite3.DatabaseError("a newer dubito wrote it")
    store.executescript(
        f"PRAGMA user_version = {FORMAT_VERSION}; CREATE TABLE IF NOT EXISTS observations"
        " (key TEXT PRIMARY KEY, report TEXT, states BLOB, prompt_format TEXT);"
    )
    return store
