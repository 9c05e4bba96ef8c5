"""Turn raw scores into probabilities, from responses that the networks were not trained on."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from sklearn.metrics import log_loss, precision_recall_curve

from dubito.detectors.consensus.verifier.findings import response_risk
from dubito.detectors.consensus.verifier.trained import Calibration
from dubito.maths.logistic import sigmoid
from training.verifier.scores import Scored

SHARES = {
    **{"ragtruth": 2, "restyled": 1, "requests": 2, "written": 1},
    **{"rag_chats": 0.5, "summedits": 0.5},
}
"""How much each set counts. Whole answers to a request are what a gate sees."""

BASE_RATE = 0.3
"""The share of wrong answers that risks assume. RAGTruth's models have 41%, and newer ones 15%."""


def risks(rows: Sequence[Scored], calibration: Calibration) -> NDArray[np.float64]:
    """Each response's, from the verifier alone."""
    by_sentence = ([sigmoid(calibration.log_odds(*s)) for s in row.sentences] for row in rows)
    return np.array(list(map(response_risk, by_sentence)))


def calibrate(scored: Sequence[Scored]) -> Calibration:
    """Platt scaling of whole responses' risks, and the best F1 for tokens."""
    rows = [row for row in scored if row.dataset in SHARES]
    kinds = [(row.dataset, row.is_wrong) for row in rows]
    sizes, prior = Counter(kinds), {True: BASE_RATE, False: 1 - BASE_RATE}
    weights = np.array([SHARES[name] * prior[wrong] / sizes[name, wrong] for name, wrong in kinds])
    wrong = [row.is_wrong for row in rows]
    fit = minimize(
        lambda x: log_loss(wrong, risks(rows, Calibration(*x, 0)), sample_weight=weights), [1, 0, 0]
    )
    lengths, logits, labels = np.array([token for row in rows for token in row.tokens]).T
    precision, recall, cuts = precision_recall_curve(labels, logits, sample_weight=lengths)
    best = (precision * recall / (precision + recall + 1e-9))[:-1].argmax()
    return Calibration(*(round(float(value), 3) for value in (*fit.x, cuts[best])))
