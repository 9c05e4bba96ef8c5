"""Turn a probe's output, which saturates, into the chance that the answer is wrong."""

import numpy as np
from numpy.typing import NDArray
from scipy.stats import mannwhitneyu

from dubito.detectors.probes.stored import RiskCurve
from dubito.maths.logistic import logit, sigmoid
from dubito.maths.metrics import Floats
from dubito.maths.regression import rising_curve, softened

_SIGNIFICANCE = 0.01


def fit_risk_curve(log_odds: Floats, wrong: NDArray[np.bool_]) -> RiskCurve:
    """`log_odds` are of rows that had no part in the fit that scored them."""
    # Nearly half of a probe's scores lie within 0.001 of 0 or 1, and their order still tells.
    scores = np.array([logit(sigmoid(value)) for value in log_odds])
    slope, bias = rising_curve(scores, softened(wrong))
    can_tell = bool(
        0 < wrong.sum() < len(wrong)
        and mannwhitneyu(scores[wrong], scores[~wrong], alternative="greater").pvalue
        < _SIGNIFICANCE
    )
    return RiskCurve(slope=slope, bias=bias, can_tell=can_tell)
