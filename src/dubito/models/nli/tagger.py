"""An NLI checkpoint with a trained adapter, which gives logits for each token of a response."""

import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, Protocol, Self

import numpy as np
from numpy.typing import NDArray
from safetensors import safe_open
from tokenizers import Tokenizer

from dubito.models.batching import Batcher
from dubito.models.nli.checkpoint import loading, prepare, read_config
from dubito.models.nli.deberta import DebertaFiles, find_files
from dubito.models.nli.onnx_runtime import OnnxDeberta, can_run_on


class TaggerInput(Protocol):
    """Token ids with a row of features each. Those from `first` on are tagged, but the last."""

    @property
    def ids(self) -> NDArray[np.int64]: ...

    @property
    def features(self) -> NDArray[np.float32]: ...

    @property
    def first(self) -> int: ...

    def __len__(self) -> int: ...

    def __hash__(self) -> int: ...


class Tags(NamedTuple):
    """A row for each tagged token."""

    logits: NDArray[np.float32]
    attention: NDArray[np.float32]
    """What it pays to each token of the input."""


class Tagger:
    """Runs on ONNX Runtime, with the adapter merged into the checkpoint's weights."""

    def __init__(self, files: DebertaFiles, adapter: Path, device: str | None) -> None:
        self.settings = _metadata(adapter)
        self.tokenizer = prepare(Tokenizer.from_file(str(files.vocabulary)))
        device = device if can_run_on(device) else None
        self._model = OnnxDeberta(files, device, quantized=True, adapter=adapter)
        # A window fills the cores by itself, so each is a batch.
        self.tag: Batcher[TaggerInput, Tags] = Batcher(self._run, token_budget=1)

    @classmethod
    def load(cls, checkpoint: str, adapters: Sequence[Path], device: str | None) -> Self | None:
        """With the adapter that was trained on these weights, under whatever name or folder."""
        with loading(checkpoint):
            if (files := find_files(checkpoint, read_config(checkpoint))) is None:
                return None
            own = fingerprint(files)
            fitting = [a for a in adapters if _metadata(a)["checkpoint_digest"] == own]
            return cls(files, fitting[0], device) if fitting else None

    def _run(self, batch: Sequence[TaggerInput]) -> list[Tags]:
        (window,) = batch
        tagged = np.arange(window.first, len(window) - 1)
        return [Tags(*self._model.run([window.ids], features=window.features, tagged=tagged))]


def fingerprint(files: DebertaFiles) -> str:
    """A digest of the classifier's weights, which any fine-tuning changes."""
    with safe_open(files.weights, framework="numpy") as file:
        return hashlib.sha256(file.get_tensor("classifier.weight").tobytes()).hexdigest()


def _metadata(adapter: Path) -> dict[str, str]:
    with safe_open(adapter, framework="numpy") as file:
        return file.metadata()
