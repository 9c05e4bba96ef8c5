"""The model card's table, from the scores of held-out responses."""

from collections.abc import Sequence

import numpy as np
from sklearn.metrics import roc_auc_score

from dubito.detectors.consensus.verifier.trained import Calibration
from dubito.pipeline.thresholds import ACCEPT_RISK
from training.verifier.calibration import risks
from training.verifier.scores import Scored

_HEADER = "Set", "Rows", "Wrong", "AUROC", "Right kept", "Wrong caught"


def table(scored: Sequence[Scored], calibration: Calibration) -> str:
    """In Markdown. Whatever is not accepted counts as flagged."""
    lines = [_HEADER, ["---"] * len(_HEADER)]
    for dataset in dict.fromkeys(row.dataset for row in scored):
        rows = [row for row in scored if row.dataset == dataset]
        wrong, found = np.array([row.is_wrong for row in rows]), risks(rows, calibration)
        flagged = found > ACCEPT_RISK
        figures = roc_auc_score(wrong, found), (~flagged[~wrong]).mean(), flagged[wrong].mean()
        cells = [f"{100 * figure:.0f}" for figure in figures]
        lines.append([dataset, str(len(rows)), str(wrong.sum()), *cells])
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)
