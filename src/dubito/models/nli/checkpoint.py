"""NLI checkpoints: label order, windows over long texts, and batches shared between records."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from typing import Any, Protocol, Self

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

from dubito.errors import DubitoError, SetupError, needs_extra
from dubito.models.batching import Batcher
from dubito.models.hub import model_file, unloadable
from dubito.models.nli.deberta import find_files
from dubito.protocols import CONTRADICTION, ENTAILMENT, NEUTRAL, Cost, Inference, Pair

_LABEL_PREFIXES = ("entail", "neutral", "contradict")
_ABSENT_LOGIT = -1e4
_QUESTION_TOKENS = 96
# Text cut at a token's edge can take a few more tokens when it is read again on its own.
_SLACK = 8


@dataclass(frozen=True)
class Encoded:
    """A tokenised pair."""

    ids: tuple[int, ...]
    type_ids: tuple[int, ...]

    def __len__(self) -> int:
        return len(self.ids)


class Classifier(Protocol):
    """A runtime that turns a batch into logits, in the checkpoint's own label order."""

    token_budget: int

    def __call__(self, batch: Sequence[Encoded]) -> NDArray[np.float32]: ...


class NliCheckpoint:
    """A sequence classifier trained on entailment, neutral and contradiction."""

    def __init__(
        self, name: str, tokenizer: Tokenizer, classifier: Classifier, config: Mapping[str, Any]
    ) -> None:
        self.name = name
        self._columns = label_columns(name, config.get("id2label", {}))
        self._window = min(config.get("max_position_embeddings", 512), 512)
        self._tokenizer = prepare(tokenizer)
        self._classify: Batcher[Encoded, NDArray[np.float32]] = Batcher(
            lambda batch: list(classifier(batch)), classifier.token_budget
        )

    @classmethod
    def load(cls, name: str, device: str | None = None, quantized: bool = False) -> Self:
        """DeBERTa-v3 runs on ONNX Runtime where it can; all else runs on transformers."""
        from dubito.models.nli.onnx_runtime import OnnxDeberta, can_run_on

        with loading(name):
            config = read_config(name)
            if can_run_on(device) and (files := find_files(name, config)):
                tokenizer = Tokenizer.from_file(str(files.vocabulary))
                return cls(name, tokenizer, OnnxDeberta(files, device, quantized=quantized), config)
            with needs_extra("local", f"Running {name} on {device or 'this machine'}"):
                from dubito.models.nli.torch_classifier import TorchClassifier
            classifier = TorchClassifier(name, device)
            return cls(name, classifier.tokenizer, classifier, config)

    def infer(self, pairs: Sequence[Pair]) -> Inference:
        """Logits for each pair. A text that does not fit is read in overlapping windows."""
        grids = [self._encode(pair) for pair in pairs]
        inputs = [cell for grid in grids for row in grid for cell in row]
        outputs = map(self._reorder, self._classify(inputs))
        logits = [
            _least_supported([_most_telling(list(islice(outputs, len(row)))) for row in grid])
            for grid in grids
        ]
        cost = Cost(nli_tokens=sum(map(len, set(inputs))))
        return Inference(np.array(logits).reshape(-1, 3), cost)

    def _reorder(self, logits: NDArray[np.float32]) -> NDArray[np.float64]:
        return np.array([_ABSENT_LOGIT if c is None else float(logits[c]) for c in self._columns])

    def _encode(self, pair: Pair) -> list[list[Encoded]]:
        """One row per window of the claim, and in it one cell per window of the source."""
        question = self._windows(pair.question, _QUESTION_TOKENS, from_end=True)[0]

        def encode(source: str, claim: str) -> Encoded:
            texts = (claim, source) if pair.source_is_hypothesis else (source, claim)
            first, second = (f"{question} {text}".strip() for text in texts)
            encoding = self._tokenizer.encode(first, second)
            return Encoded(tuple(encoding.ids), tuple(encoding.type_ids))

        source, claim = pair.source_and_claim
        whole = encode(source, claim)
        if len(whole) <= self._window:
            return [[whole]]
        room = self._window - len(encode("", "")) - 2 * _SLACK
        source_size = len(self._tokenizer.encode(source, add_special_tokens=False))
        grid = []
        for part in self._windows(claim, max(room // 2, room - source_size)):
            size = self._window - len(encode("", part)) - _SLACK
            grid.append([encode(window, part) for window in self._windows(source, size)])
        return grid

    def _windows(self, text: str, size: int, from_end: bool = False) -> list[str]:
        offsets = self._tokenizer.encode(text, add_special_tokens=False).offsets
        if len(offsets) <= size:
            return [text]
        # A quarter of each window is shared with the next, so no sentence is only seen in halves.
        last = len(offsets) - size
        starts = [last] if from_end else [*range(0, last, size * 3 // 4), last]
        return [text[offsets[start][0] : offsets[start + size - 1][1]] for start in starts]


@contextmanager
def loading(name: str) -> Iterator[None]:
    """Turn a damaged or foreign file into a message."""
    try:
        yield
    except DubitoError:
        raise
    except Exception as error:  # Each file format's reader has its own exception types.
        raise unloadable(name, error) from error


def read_config(name: str) -> Mapping[str, Any]:
    """An NLI checkpoint's configuration. Any other is refused before its weights are fetched."""
    if (file := model_file(name, "config.json")) is None:
        raise SetupError(f"'{name}' has no config.json. Name a transformers NLI checkpoint.")
    config = json.loads(file.read_bytes())
    label_columns(name, config.get("id2label", {}))
    return config


def prepare(tokenizer: Tokenizer) -> Tokenizer:
    """The tokenizer, set to cut nothing off and to add nothing."""
    tokenizer.no_truncation()
    tokenizer.no_padding()
    tokenizer.encode_special_tokens = True  # "[SEP]" in a user's text stays text.
    return tokenizer


def label_columns(name: str, id2label: Mapping[str, str]) -> list[int | None]:
    """Where the checkpoint puts entailment, neutral and contradiction. Neutral may be absent."""
    columns = [
        next((int(i) for i, label in id2label.items() if label.lower().startswith(prefix)), None)
        for prefix in _LABEL_PREFIXES
    ]
    known = sum(column is not None for column in columns)
    if columns[ENTAILMENT] is None or columns[CONTRADICTION] is None or known != len(id2label):
        raise SetupError(
            f"The labels of '{name}' are {list(id2label.values())}, so its verdicts cannot be "
            "read. Use a checkpoint whose config.json names entailment, neutral and "
            "contradiction in id2label."
        )
    return columns


def _most_telling(windows: list[NDArray[np.float64]]) -> NDArray[np.float64]:
    """One window of the source that entails the claim is enough; else the most opposed speaks."""
    entailing = [logits for logits in windows if logits.argmax() == ENTAILMENT]
    if entailing:
        return max(entailing, key=lambda logits: logits[ENTAILMENT] - logits[CONTRADICTION])
    return max(windows, key=lambda logits: logits[CONTRADICTION] - logits[NEUTRAL])


def _least_supported(windows: list[NDArray[np.float64]]) -> NDArray[np.float64]:
    """Every window of the claim must hold, so the worst one speaks."""
    return max(
        windows, key=lambda logits: (logits.argmax(), logits[CONTRADICTION] - logits[ENTAILMENT])
    )
