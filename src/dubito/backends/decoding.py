"""The sampling loop of a local model.

transformers' `generate` repeats the prompt for every sample, keeps rows that have ended, and draws
from one generator that all rows and threads share. This does none of those.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import torch

from dubito.backends.continuation import Continuation, Ids
from dubito.backends.dialect import TOP_LOGPROBS

# As in Farquhar et al. The far tail of a small model is noise, which would read as doubt.
_PAPER_TOP_K_AND_P = 50, 0.9
_USUAL_LENGTH = 96
_USUAL_LINE = 16

Step = tuple[int, dict[str, Any]]
"""A token's id, and its fields for `Token`."""


@dataclass(frozen=True)
class Draw:
    """One generation to be made."""

    prompt: Ids
    seed: int
    temperature: float
    top_p: float | None
    limit: int
    first_line: bool

    def __len__(self) -> int:
        return len(self.prompt) + min(self.limit, _USUAL_LINE if self.first_line else _USUAL_LENGTH)


def decode(
    model: Any, draws: Sequence[Draw], has_ended: Callable[[Draw, list[Step]], bool]
) -> list[list[Step]]:
    """The steps of each draw, with its stop token if it reached one."""
    prompts = list(dict.fromkeys(draw.prompt for draw in draws))
    continuation = Continuation(model, prompts)
    generators = [torch.Generator().manual_seed(draw.seed) for draw in draws]
    steps: list[list[Step]] = [[] for _ in draws]
    # Each draw still going, with its row in the continuation.
    rows = {number: prompts.index(draw.prompt) for number, draw in enumerate(draws)}
    logits = continuation.logits
    while True:
        width, logits = len(logits), logits[list(rows.values())]
        ids = [_pick(row, draws[n], generators[n]) for n, row in zip(rows, logits, strict=True)]
        for number, token, fields in zip(rows, ids, describe(logits, ids), strict=True):
            steps[number].append((token, fields))
        going = [
            n for n in rows if len(steps[n]) < draws[n].limit and not has_ended(draws[n], steps[n])
        ]
        if not going:
            return steps
        if (kept := [rows[number] for number in going]) != list(range(width)):
            continuation.keep(kept)
        rows = {number: row for row, number in enumerate(going)}
        logits = continuation.advance([(steps[number][-1][0],) for number in going])[:, -1]


def describe(logits: torch.Tensor, ids: Sequence[int]) -> list[dict[str, Any]]:
    """The fields of `Token`, from the model's own distribution before temperature."""
    logprobs = logits.float().log_softmax(-1)
    chosen = logprobs[range(len(ids)), list(ids)].tolist()
    entropies = -(logprobs.exp() * logprobs.clamp(-1e4)).sum(-1)
    likeliest = logprobs.topk(TOP_LOGPROBS).values.tolist()
    return [
        {"logprob": logprob, "entropy": entropy, "alternatives": alternatives}
        for logprob, entropy, alternatives in zip(
            chosen, entropies.tolist(), likeliest, strict=True
        )
    ]


def _pick(logits: torch.Tensor, draw: Draw, generator: torch.Generator) -> int:
    if draw.temperature == 0:
        return int(logits.argmax())
    top_k, top_p = (len(logits), draw.top_p) if draw.top_p else _PAPER_TOP_K_AND_P
    likeliest, ids = logits.topk(min(top_k, len(logits)))
    # The generator lives on the CPU, so a seed means the same on every device.
    chances = (likeliest.cpu().double() / draw.temperature).softmax(0)
    cumulative = (chances * (chances.cumsum(0) - chances < top_p)).cumsum(0)
    point = torch.rand((), generator=generator, dtype=torch.double) * cumulative[-1]
    return int(ids[int(torch.searchsorted(cumulative, point))])
