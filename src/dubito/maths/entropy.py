"""The entropies of Farquhar et al. (2024), and the clustering beneath them. Logs are natural."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray


def entropy(logweights: ArrayLike) -> float:
    """The entropy of weights given as logs, after normalising them."""
    logs = np.asarray(logweights, dtype=float)
    logs = logs - np.logaddexp.reduce(logs)
    return max(0.0, float(-(np.exp(logs) * logs).sum()))


def cluster_logweights(clusters: ArrayLike, logprobs: ArrayLike) -> NDArray[np.float64]:
    """Each cluster's normalised log-probability. A repeated string counts every time."""
    members, logs = np.asarray(clusters), np.asarray(logprobs, dtype=float)
    totals = np.array([np.logaddexp.reduce(logs[members == c]) for c in np.unique(members)])
    return totals - np.logaddexp.reduce(totals)


def semantic_entropy(clusters: ArrayLike, logprobs: ArrayLike) -> float:
    """Entropy over meanings, each weighted by its samples' mean token probabilities."""
    return entropy(cluster_logweights(clusters, logprobs))


def discrete_semantic_entropy(clusters: ArrayLike) -> float:
    """Entropy over meanings, each weighted by its count."""
    return entropy(np.log(np.unique(clusters, return_counts=True)[1]))


def cluster(
    texts: Sequence[str], equivalents: Callable[[str, list[str]], Sequence[bool]]
) -> list[int]:
    """Put each text in the first cluster whose first member is equivalent to it.

    `equivalents` compares one first member with all texts still unplaced, so that a round is one
    batch. Identical texts are never compared, and a placed text is never moved.
    """
    placed: dict[str, int] = {}
    unplaced = list(dict.fromkeys(texts))
    number = 0
    while unplaced:
        first, *others = unplaced
        placed[first] = number
        if others:
            verdicts = zip(others, equivalents(first, others), strict=True)
            placed.update((text, number) for text, same in verdicts if same)
        unplaced = [text for text in others if text not in placed]
        number += 1
    return [placed[text] for text in texts]
