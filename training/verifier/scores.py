"""A network's raw scores for whole responses."""

from typing import NamedTuple

import numpy as np
from tokenizers import Tokenizer

from dubito.models.nli.onnx_runtime import OnnxDeberta
from training.verifier.examples import Example
from training.verifier.labels import label


class Scored(NamedTuple):
    """One response."""

    dataset: str
    is_wrong: bool
    sentences: list[tuple[float, int]]
    """The network's doubt of each, and how many tokens it read before the response's."""
    tokens: list[tuple[int, float, bool]]
    """Where the set marks false words: each token's length, log-odds and label."""


def score(model: OnnxDeberta, tokenizer: Tokenizer, example: Example) -> Scored:
    """By the runtime that dubito uses."""
    windows, outputs = label(example, tokenizer), []
    for window in windows:
        tagged = np.arange(window.first, len(window.ids) - 1)
        features = window.features.astype(np.float32)
        outputs.append(model.run([window.ids], features=features, tagged=tagged)[0])
    logits = np.concatenate(outputs)
    numbers, bounds, false = (
        np.concatenate([getattr(window, name) for window in windows])
        for name in ("sentence", "bounds", "false")
    )
    read = np.concatenate([[window.first] * len(window.sentence) for window in windows])
    sentences = [
        (float(np.logaddexp.reduce(logits[own, 1])), int(read[own].max()))
        for own in np.unique(numbers)[:, None] == numbers
    ]
    columns = np.diff(bounds)[:, 0], logits[:, 0].astype(float).round(2), false == 1
    tokens = list(zip(*(column.tolist() for column in columns), strict=True))
    tokens = tokens if example.dataset == "ragtruth" else []
    return Scored(example.dataset, example.is_wrong, sentences, tokens)
