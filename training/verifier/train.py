"""Train an adapter on one CPU core, with a checkpoint from which it resumes."""

import random
from collections.abc import Iterator
from itertools import batched, islice
from pathlib import Path

import torch
from safetensors.torch import load_file, save_file
from tokenizers import Tokenizer

from training.verifier.examples import Example
from training.verifier.labels import label, trainable
from training.verifier.loss import loss_of
from training.verifier.network import LONGEST, Network

_SPEEDS = {"up": 1.0, "down": 0.4, "features": 2.0, "shortcut": 4.0, "pooler": 0.05, "head": 0.4}
_EXAMPLES_PER_STEP = 8
_WARM_UP = 20
_AVERAGING = 0.015
_PROJECT_EVERY = 4
_SAVE_EVERY = 20


class Trainer:
    """A network, its optimiser, and the running average of its weights, which is what ships."""

    def __init__(self, network: Network, checkpoint: Path) -> None:
        self._network, self._checkpoint = network, checkpoint
        self._step = self._end = 0
        self._weights = dict(network.named_parameters())
        groups = [
            {"params": [w for n, w in self._weights.items() if n.startswith(kind)], "speed": speed}
            for kind, speed in _SPEEDS.items()
        ]
        self._optimiser = torch.optim.Adam(groups, betas=(0.9, 0.98), fused=True)
        self.average = {name: weight.detach().clone() for name, weight in self._weights.items()}
        if checkpoint.exists():
            self._resume()

    def run(
        self, examples: list[Example], tokenizer: Tokenizer, steps: int, rates: tuple[float, float]
    ) -> None:
        """One more round, or what a resumed run has left of it."""
        start, self._end = self._end, self._end + steps
        for batch in islice(_batches(examples), min(steps, self._step - start), steps):
            for example in batch:
                for window in trainable(label(example, tokenizer)):
                    if len(window.ids) <= LONGEST:
                        (loss_of(self._network(window), window) / len(batch)).backward()
            done = self._step - start
            rate = rates[0] + (rates[1] - rates[0]) * done / steps
            self._update(rate * min(1, (done + 1) / _WARM_UP))
            if self._step % _PROJECT_EVERY == 0:
                self._network.project_positions()
            if self._step % _SAVE_EVERY == 0 or self._step == self._end:
                self._save()
                print(f"{self._checkpoint.stem}: step {self._step} of {self._end}", flush=True)

    @torch.no_grad()
    def _update(self, rate: float) -> None:
        torch.nn.utils.clip_grad_norm_(self._weights.values(), 2.0)
        for group in self._optimiser.param_groups:
            group["lr"] = rate * group["speed"]
        self._optimiser.step()
        self._optimiser.zero_grad()
        self._step += 1
        for name, weight in self._weights.items():
            self.average[name].lerp_(weight, max(_AVERAGING, 8 / (self._step + 8)))

    def _save(self) -> None:
        tensors = {"step": torch.tensor(self._step)}
        for name, weight in self._weights.items():
            kept = {"weight": weight, "average": self.average[name]} | self._optimiser.state[weight]
            tensors |= {f"{kind}:{name}": tensor.detach() for kind, tensor in kept.items()}
        save_file(tensors, draft := self._checkpoint.with_suffix(".part"))
        draft.replace(self._checkpoint)

    @torch.no_grad()
    def _resume(self) -> None:
        tensors = load_file(self._checkpoint)
        self._step = int(tensors["step"])
        for name, weight in self._weights.items():
            weight.copy_(tensors[f"weight:{name}"])
            self.average[name].copy_(tensors[f"average:{name}"])
            kinds = "step", "exp_avg", "exp_avg_sq"
            self._optimiser.state[weight] = {k: tensors[f"{k}:{name}"].clone() for k in kinds}
        self._network.project_positions()


def _batches(examples: list[Example]) -> Iterator[tuple[Example, ...]]:
    rng = random.Random(0)
    while True:
        yield from batched(rng.sample(examples, len(examples)), _EXAMPLES_PER_STEP, strict=False)
