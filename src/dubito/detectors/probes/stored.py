"""A stored probe: a folder with JSON and safetensors."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Self

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, ValidationError

from dubito.errors import UsageError
from dubito.io.atomic import replacing, write_bytes
from dubito.maths.logistic import logit, sigmoid
from dubito.maths.token_doubt import log_surprise
from dubito.protocols import Identity, Position

FORMAT_VERSION = 1
CARD = "probe.json"
WEIGHTS = "probe.safetensors"
EVEN_ODDS = 0.5
"""A case that is settled as doubtful has more risk than this."""

Kind = Literal["entropy-probe", "accuracy-probe", "embedding-regression"]


class _Stored(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)


class Triage(_Stored):
    """Estimates the risk that sampling would give, and says which estimates are clear cases."""

    slope: float
    surprise_slope: float
    bias: float
    safe_up_to: float | None = None
    doubtful_from: float | None = None

    def estimate(self, log_odds: float, surprise: float) -> float:
        """From a probe's output and the answer's total surprise."""
        surprised = self.surprise_slope * log_surprise(surprise)
        return sigmoid(self.slope * log_odds + surprised + self.bias)

    def settle(self, log_odds: float, surprise: float) -> float | None:
        """The risk of a clear case; None for one that needs samples."""
        risk = self.estimate(log_odds, surprise)
        safe = self.safe_up_to is not None and risk <= self.safe_up_to
        doubtful = self.doubtful_from is not None and risk >= self.doubtful_from
        return risk if safe or doubtful else None


class RiskCurve(_Stored):
    """From a head's score to the chance of a wrong answer, fitted on validation rows."""

    slope: float
    bias: float
    can_tell: bool
    """Whether wrong answers scored higher there than chance would explain."""

    def __call__(self, score: float) -> float:
        return sigmoid(self.slope * logit(score) + self.bias)


class Head(_Stored):
    """One logistic regression on the concatenated states of some layers."""

    layers: tuple[int, ...]
    bias: float
    auroc: float
    """On validation rows, against what it was trained to predict."""
    auroc_by_layer: tuple[float, ...] = ()
    triage: Triage | None = None
    risk: RiskCurve | None = None


class Card(_Stored):
    """All of a probe but its weights."""

    probe_version: int = FORMAT_VERSION
    model: str
    identity: Identity
    prompt_formats: tuple[str, ...] | None
    """Digests of what stood before the training questions. None if that varied freely."""
    rows: int
    entropy_threshold: float
    heads: dict[str, Head]
    signature: dict[str, str]


def head_name(kind: Kind, position: Position) -> str:
    """The key of a head, in the card and among the weights."""
    return f"{kind}/{position}"


@dataclass(frozen=True)
class Probe:
    """The heads that one run of `dubito probe` fitted."""

    card: Card
    weights: Mapping[str, NDArray[np.float32]]

    @classmethod
    def load(cls, folder: str | Path) -> Self:
        """Read a probe, or say why it cannot be read."""
        try:
            fields = json.loads(Path(folder, CARD).read_bytes())
            if fields["probe_version"] > FORMAT_VERSION:
                raise UsageError(f"A newer dubito wrote {folder}. Upgrade to read it.")
            probe = cls(
                Card.model_validate(fields),
                safetensors.numpy.load(Path(folder, WEIGHTS).read_bytes()),
            )
        except OSError as error:
            raise UsageError(
                f"Cannot read {error.filename}: {error.strerror}. `dubito probe` writes it."
            ) from error
        except (
            json.JSONDecodeError,
            UnicodeError,
            ValidationError,
            LookupError,
            TypeError,
            safetensors.SafetensorError,
        ) as error:
            raise UsageError(
                f"The probe in {folder} is damaged. Delete its {CARD}, and train again."
            ) from error
        if probe.weights.keys() != probe.card.heads.keys():
            raise UsageError(f"The two files in {folder} belong to different probes.")
        return probe

    def save(self, folder: Path) -> None:
        """Write both files. Neither is replaced until both are whole."""
        with replacing(folder / CARD) as card:
            card.write_text(self.card.model_dump_json(indent=2), encoding="utf-8")
            write_bytes(folder / WEIGHTS, safetensors.numpy.save(dict(self.weights)))

    @property
    def digest(self) -> str:
        """Changes with anything that changes a score."""
        absent = {name: {"risk"} for name, head in self.card.heads.items() if head.risk is None}
        heads = self.card.model_dump_json(include={"heads"}, exclude={"heads": absent}).encode()
        weights = b"".join(self.weights[name].tobytes() for name in sorted(self.weights))
        return hashlib.sha256(heads + weights).hexdigest()[:8]

    def require(self, name: str, identity: Identity) -> None:
        """Refuse a model other than the one that it was trained on."""
        for part, what in (("weights", "weights"), ("template", "chat template")):
            if getattr(identity, part) != getattr(self.card.identity, part):
                raise UsageError(
                    f"The probe was trained on {self.card.model}, and {name} differs in its "
                    f"{what}. Use that model, or train a probe for this one."
                )

    def log_odds(self, name: str, states: NDArray[np.float32]) -> float:
        """A head's output for the states at its layers."""
        return float(self.weights[name] @ states.ravel().astype(float)) + self.card.heads[name].bias
