"""dubito tells you when an LLM is making things up: which sentence, why, and what to do."""

from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from dubito.calibrating.sources import calibrate
    from dubito.calibration import Calibration
    from dubito.checker import Checker
    from dubito.cluster import check_on_ray
    from dubito.detectors.base import Score
    from dubito.errors import DubitoError
    from dubito.evaluation.evaluate import evaluate
    from dubito.evidence import Evidence
    from dubito.faithfulness.measure import measure_faithfulness
    from dubito.faithfulness.ratings import decisiveness
    from dubito.files.reading import read_records
    from dubito.generations import Generation
    from dubito.records import Record
    from dubito.reports import Report
    from dubito.training.train import train_probe

__all__ = [
    "Calibration",
    "Checker",
    "DubitoError",
    "Evidence",
    "Generation",
    "Record",
    "Report",
    "Score",
    "calibrate",
    "check",
    "check_on_ray",
    "decisiveness",
    "evaluate",
    "hedge",
    "measure_faithfulness",
    "read_records",
    "train_probe",
]

# Imported on first use, so that `import dubito` and `dubito --help` load nothing heavy.
_HOMES = {
    "Calibration": "calibration",
    "Checker": "checker",
    "DubitoError": "errors",
    "Evidence": "evidence",
    "Generation": "generations",
    "Record": "records",
    "Report": "reports",
    "Score": "detectors.base",
    "calibrate": "calibrating.sources",
    "decisiveness": "faithfulness.ratings",
    "measure_faithfulness": "faithfulness.measure",
    "evaluate": "evaluation.evaluate",
    "check_on_ray": "cluster",
    "read_records": "files.reading",
    "train_probe": "training.train",
}


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version("dubito")
    if name not in _HOMES:
        raise AttributeError(f"module 'dubito' has no attribute '{name}'")
    return getattr(import_module(f"dubito.{_HOMES[name]}"), name)


def check(record: Any = None, /, **fields: Any) -> "Report":
    """Judge a `response` against `samples`, `context` or both, with no call to an LLM.

    For any other detector or setting, make a `Checker`.
    """
    return _default_checker().check(record, **fields)


def hedge(record: Any = None, /, **fields: Any) -> "Report":
    """`check`, and the response reworded to sound as sure as it is, in `hedged`."""
    return _default_checker().hedge(record, **fields)


@cache
def _default_checker() -> "Checker":
    from dubito.checker import Checker

    return Checker()
