"""Fit a probe's heads to observations. Every choice is made on validation folds of those rows."""

import warnings
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedGroupKFold

from dubito.detectors.probes.detectors import SURPRISE
from dubito.detectors.probes.observations import Observation
from dubito.detectors.probes.risk_curve import fit_risk_curve
from dubito.detectors.probes.selection import best_run, best_split
from dubito.detectors.probes.stored import Card, Head, Kind, Probe, head_name
from dubito.detectors.probes.target import FirstClaimEntropy
from dubito.detectors.probes.triage import fit_triage
from dubito.errors import TooFewRows
from dubito.maths.metrics import Floats, Ranking
from dubito.pipeline.thresholds import ACCEPT_RISK
from dubito.protocols import POSITIONS, Identity, Position

ENTROPY = FirstClaimEntropy.name
TEACHERS = (FirstClaimEntropy(), "consensus", SURPRISE)
"""The detectors whose scores training needs. The first draws all the samples in one batch."""

FEWEST_OF_A_CLASS = 5
_FOLDS = 5
_MOST_FORMATS = 8
_ROUNDING = 1e-13

Labels = NDArray[np.bool_]


def fit(
    observations: Sequence[Observation],
    wrong: Sequence[bool | None],
    model: str,
    identity: Identity,
) -> Probe:
    """`wrong` is each answer's truth, where that is known."""
    usable = [
        n
        for n, seen in enumerate(observations)
        if seen.states and len(seen.report.scores) == len(TEACHERS)
    ]
    rows = [observations[n] for n in usable]
    entropies = np.array([row.report.scores[ENTROPY] for row in rows])
    threshold = best_split(entropies) if rows else 0.0
    high = entropies >= threshold
    if not _has_both(high):
        failed = next((seen.report.reason for seen in observations if seen.report.reason), None)
        raise TooFewRows(
            f"Of {len(observations)} questions, {(~high).sum()} have low entropy and {high.sum()} "
            f"high. A probe needs {FEWEST_OF_A_CLASS} of each, and does well with hundreds."
            + (f" One that gave neither says: {failed}" if failed else "")
        )
    labelled = [n for n in usable if wrong[n] is not None]
    truth = np.array([wrong[n] for n in labelled], dtype=bool)
    jobs: list[tuple[Kind, Position]] = [("entropy-probe", at) for at in POSITIONS]
    if _has_both(truth):
        jobs += [*(("accuracy-probe", at) for at in POSITIONS), ("embedding-regression", "answer")]
    heads, weights = {}, {}
    for kind, position in jobs:
        chosen, target = (usable, high) if kind == "entropy-probe" else (labelled, truth)
        name = head_name(kind, position)
        heads[name], weights[name] = _fit_head(
            kind, position, [observations[n] for n in chosen], target, [wrong[n] for n in chosen]
        )
    formats = tuple(sorted({row.prompt_format for row in rows}))
    card = Card(
        model=model,
        identity=identity,
        prompt_formats=formats if len(formats) <= _MOST_FORMATS else None,
        rows=len(rows),
        entropy_threshold=threshold,
        heads=heads,
        signature=rows[0].report.signature,
    )
    return Probe(card, weights)


def _has_both(labels: Labels) -> bool:
    return bool(min(labels.sum(), (~labels).sum()) >= FEWEST_OF_A_CLASS)


def _fit_head(
    kind: Kind,
    position: Position,
    rows: Sequence[Observation],
    target: Labels,
    wrong: Sequence[bool | None],
) -> tuple[Head, NDArray[np.float32]]:
    states = np.stack([row.states[position] for row in rows])
    # A question that is asked twice must not validate itself.
    prompts = [repr((row.report.prompt, row.report.context_id)) for row in rows]
    if len(set(prompts)) < _FOLDS:
        raise TooFewRows(f"Only {len(set(prompts))} questions differ. A probe needs many more.")
    folds = list(StratifiedGroupKFold(_FOLDS).split(states, target, prompts))

    def validate(features: Floats) -> Floats:
        log_odds = np.zeros(len(rows))
        for fitted, held in folds:
            if len(held) and 0 < target[fitted].sum() < len(fitted):
                log_odds[held] = _regress(features[fitted], target[fitted]).decision_function(
                    features[held]
                )
        return log_odds

    def auroc(log_odds: Floats, among: Any = slice(None)) -> float:
        return round(
            float(np.nan_to_num(Ranking(log_odds[among], target[among]).auroc()[0], nan=0.5)), 4
        )

    every = range(states.shape[1])
    candidates = () if kind == "embedding-regression" else every
    by_layer = [validate(_rotate(states[:, n])[0]) for n in candidates]

    def choose_layers(among: Any = slice(None)) -> tuple[int, ...]:
        return tuple(
            best_run([auroc(each, among) for each in by_layer]) if by_layer else every[-1:]
        )

    @cache
    def validate_layers(layers: tuple[int, ...]) -> Floats:
        return validate(_rotate(states[:, layers].reshape(len(rows), -1))[0])

    # The best of many layers looks good on the rows that chose it, so each fold has others choose.
    held_out = np.zeros(len(rows))
    for fitted, held in folds:
        held_out[held] = validate_layers(choose_layers(fitted))[held]
    layers = choose_layers()
    flat = states[:, layers].reshape(len(rows), -1)
    features, to_rows = _rotate(flat)
    centre = flat.mean(0, dtype=float)
    model = _regress(features, target)
    weights = (to_rows @ model.coef_[0] @ (flat - centre)).astype(np.float32)
    surprises, risks = (
        np.array([row.report.scores[key] for row in rows]) for key in (SURPRISE.name, "consensus")
    )
    # Low entropy is not a right answer. Without the truth, `consensus` is the best guess at it.
    believed_wrong = [
        risk > ACCEPT_RISK if truth is None else truth
        for risk, truth in zip(risks, wrong, strict=True)
    ]
    head = Head(
        layers=layers,
        bias=model.intercept_[0] - weights @ centre,
        auroc=auroc(held_out),
        auroc_by_layer=tuple(map(auroc, by_layer)),
        risk=fit_risk_curve(held_out, np.array(believed_wrong)),
        triage=fit_triage(held_out, surprises, risks) if kind == "entropy-probe" else None,
    )
    return head, weights


def _rotate(features: NDArray[np.float32]) -> tuple[Floats, Floats]:
    """The rows on their own axes. A ridge fit is the same there, with no more columns than rows.

    Also returns each axis, as a mix of the centred rows.
    """
    centred = features - features.mean(0, dtype=float)
    variances, left = np.linalg.eigh(centred @ centred.T)
    sizes = np.sqrt(np.where(variances > _ROUNDING * variances[-1], variances, 0))
    return left * sizes, np.divide(left, sizes, out=np.zeros_like(left), where=sizes > 0)


def _regress(features: Floats, target: Labels) -> LogisticRegression:
    """The paper's regression, unscaled with C = 1, by a solver that converges on such inputs."""
    # On a few rows that separate perfectly, it warns as it hands over to its other solver.
    with warnings.catch_warnings(action="ignore"):
        return LogisticRegression(solver="newton-cholesky").fit(features, target)
