"""The logistic function and its inverse, finite everywhere."""

import math

_EDGE = 1e-9


def sigmoid(value: float) -> float:
    """1 / (1 + e^-value), without overflow."""
    return math.exp(min(value, 0.0)) / (1 + math.exp(-abs(value)))


def logit(probability: float) -> float:
    """The inverse of `sigmoid`, with 0 and 1 moved just inside."""
    inside = min(max(probability, _EDGE), 1 - _EDGE)
    return math.log(inside / (1 - inside))


def softened_logit(probability: float) -> float:
    """Strictly increasing up to 0 and 1, where it stays small enough to regress on."""
    return logit(0.001 + 0.998 * probability)
