"""The sampling loop of a local model.

transformers' `generate` repeats the prompt for every sample, keeps rows that have ended, and draws
from one generator that all rows and threads share. This does none of those.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import torch

from dubito.models.endpoint.dialect import TOP_LOGPROBS
from dubito.models.local.continuation import Continuation
from dubito.models.local.patterns import Constraint
from dubito.models.local.shared_prefix import Ids, Prefixes

# As in Farquhar et al. The far tail of a small model is noise, which would read as doubt.
_PAPER_TOP_K_AND_P = 50, 0.9
_USUAL_LENGTH = 96
_USUAL_LINE = 16

Step = tuple[int, dict[str, Any]]
"""A token's id, and what `describe` says of it."""


@dataclass(frozen=True)
class Draw:
    """One generation to be made."""

    prompt: Ids
    seed: int
    temperature: float
    top_p: float | None
    limit: int
    first_line: bool
    layers: tuple[int, ...]
    watch: Callable[[str], bool] | None = None
    constraint: Constraint | None = None

    def __len__(self) -> int:
        return len(self.prompt) + min(self.limit, _USUAL_LINE if self.first_line else _USUAL_LENGTH)


@dataclass
class Decoded:
    """What a draw gave. `steps` ends with the stop token, if it reached one."""

    steps: list[Step] = field(default_factory=list)
    states: list[torch.Tensor] = field(default_factory=list)
    """At the draw's layers: before its first step, and before its last."""


def decode(
    model: Any,
    draws: Sequence[Draw],
    has_ended: Callable[[Draw, list[Step]], bool],
    prefixes: Prefixes | None,
) -> list[Decoded]:
    """One row per draw."""
    prompts = list(dict.fromkeys(draw.prompt for draw in draws))
    layers = sorted({layer for draw in draws for layer in draw.layers})
    continuation = Continuation(model, prompts, prefixes, layers)
    generators = [torch.Generator().manual_seed(draw.seed) for draw in draws]
    rows = [Decoded() for _ in draws]
    # Each draw still going, with its place in the continuation.
    places = {number: prompts.index(draw.prompt) for number, draw in enumerate(draws)}
    logits = continuation.logits
    while True:
        width, logits = len(logits), logits[list(places.values())]
        ids = [_pick(own, draws[n], generators[n]) for n, own in zip(places, logits, strict=True)]
        going = []
        for number, token, fields in zip(places, ids, describe(logits, ids), strict=True):
            draw, row = draws[number], rows[number]
            row.steps.append((token, fields))
            if draw.layers:
                state = continuation.states[places[number], list(map(layers.index, draw.layers))]
                row.states = [(row.states or [state])[0], state]
            if len(row.steps) < draw.limit and not has_ended(draw, row.steps):
                going.append(number)
        if not going:
            return rows
        # Draws that have written the same so far share a row.
        moves = {number: (places[number], rows[number].steps[-1][0]) for number in going}
        distinct = {move: place for place, move in enumerate(dict.fromkeys(moves.values()))}
        if (kept := [place for place, _ in distinct]) != list(range(width)):
            continuation.keep(kept)
        places = {number: distinct[move] for number, move in moves.items()}
        logits = continuation.advance([(token,) for _, token in distinct])[:, -1]


def describe(logits: torch.Tensor, ids: Sequence[int]) -> list[dict[str, Any]]:
    """The fields of `Token`, from the model's own distribution before temperature.

    `alternative_texts` holds ids, which are still to be spelled.
    """
    logprobs = logits.float().log_softmax(-1)
    chosen = logprobs[range(len(ids)), list(ids)].tolist()
    entropies = -(logprobs.exp() * logprobs.clamp(-1e4)).sum(-1)
    likeliest = logprobs.topk(TOP_LOGPROBS)
    rows = zip(chosen, *(each.tolist() for each in (entropies, *likeliest)), strict=True)
    names = "logprob", "entropy", "alternatives", "alternative_texts"
    return [dict(zip(names, row, strict=True)) for row in rows]


def _pick(logits: torch.Tensor, draw: Draw, generator: torch.Generator) -> int:
    if draw.constraint is None:
        return _sample(logits, draw, generator)
    token = _sample(draw.constraint.mask(logits), draw, generator)
    draw.constraint.take(token)
    return token


def _sample(logits: torch.Tensor, draw: Draw, generator: torch.Generator) -> int:
    if draw.temperature == 0:
        return int(logits.argmax())
    top_k, top_p = (len(logits), draw.top_p) if draw.top_p else _PAPER_TOP_K_AND_P
    likeliest, ids = logits.topk(min(top_k, len(logits)))
    # The generator lives on the CPU, so a seed means the same on every device.
    chances = (likeliest.cpu().double() / draw.temperature).softmax(0)
    cumulative = (chances * (chances.cumsum(0) - chances < top_p)).cumsum(0)
    point = torch.rand((), generator=generator, dtype=torch.double) * cumulative[-1]
    return int(ids[int(torch.searchsorted(cumulative, point))])
