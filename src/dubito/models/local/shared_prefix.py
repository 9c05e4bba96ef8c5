"""Attention to a prefix that all rows share, which is then neither copied nor read twice."""

from collections import OrderedDict
from typing import Any

import torch
from transformers import AttentionInterface, AttentionMaskInterface
from transformers.integrations.sdpa_attention import sdpa_attention_forward
from transformers.masking_utils import sdpa_mask

Ids = tuple[int, ...]
Layers = list[tuple[torch.Tensor, torch.Tensor]]
"""Each layer's keys and values, shaped (heads, tokens, width)."""

ATTENTION = "dubito_sdpa"
_TOKENS_KEPT = 4096


def common_length(first: Ids, second: Ids) -> int:
    """How many tokens they share at the start."""
    pairs = enumerate(zip(first, second, strict=False))
    return next((at for at, (a, b) in pairs if a != b), min(len(first), len(second)))


def join(first: Layers | None, second: Layers) -> Layers:
    """The keys and values of some tokens, and of those that follow them."""
    if first is None:
        return second
    pairs = zip(first, second, strict=True)
    return [(torch.cat([a[0], b[0]], 1), torch.cat([a[1], b[1]], 1)) for a, b in pairs]


def cut(layers: Layers, start: int, end: int | None = None) -> Layers:
    """The keys and values of these tokens."""
    return [(keys[:, start:end], values[:, start:end]) for keys, values in layers]


class Prefixes:
    """What was read last: instructions and examples, and the questions that followed them."""

    def __init__(self) -> None:
        # A question is kept without the examples before it, so each entry says where it starts.
        self._kept: OrderedDict[Ids, tuple[int, Layers]] = OrderedDict()

    def longest(self, ids: Ids) -> tuple[int, Layers | None]:
        """How much of this start is known, with its keys and values."""
        whole = (kept for kept, (start, _) in self._kept.items() if start == 0)
        best = max(whole, key=lambda kept: common_length(kept, ids), default=())
        if not (length := common_length(best, ids)):
            return 0, None
        self._kept.move_to_end(best)
        known = cut(self._kept[best][1], 0, length)
        if length < len(ids) and (rest := self.rest(ids, length)):
            return len(ids), join(known, rest)
        return length, known

    def rest(self, ids: Ids, start: int) -> Layers | None:
        """The keys and values of these tokens from `start` on, if they are known."""
        if ids not in self._kept or self._kept[ids][0] > start:
            return None
        self._kept.move_to_end(ids)
        first, layers = self._kept[ids]
        return cut(layers, start - first)

    def add(self, ids: Ids, layers: Layers, start: int = 0) -> None:
        """Keep this one, and as many earlier ones as there is room for."""
        self._kept[ids] = start, layers
        size = sum(len(kept) - first for kept, (first, _) in self._kept.items())
        while len(self._kept) > 1 and size > _TOKENS_KEPT:
            dropped, (first, _) = self._kept.popitem(last=False)
            size -= len(dropped) - first


def _attend(
    module: Any,
    query: torch.Tensor,
    key: torch.Tensor,
    value: torch.Tensor,
    attention_mask: torch.Tensor | None,
    shared_prefix: Layers | None = None,
    **options: Any,
) -> tuple[torch.Tensor, None]:
    if shared_prefix is None:
        return sdpa_attention_forward(module, query, key, value, attention_mask, **options)
    shared_key, shared_value = shared_prefix[module.layer_idx]
    rows, heads, new, width = query.shape
    groups, own = key.shape[1:3]
    if attention_mask is None:
        attention_mask = query.new_ones((1, 1, new, own), dtype=torch.bool).tril(own - new)
    # Heads that share keys become more queries of one head, so no key is repeated either.
    scaled = (query * (options.get("scaling") or width**-0.5)).reshape(rows, groups, -1, width)
    to_own = (scaled @ key.mT).view(rows, heads, new, own).masked_fill(~attention_mask, -torch.inf)
    to_shared = torch.einsum("rgqw,gpw->rgqp", scaled, shared_key)
    scores = torch.cat([to_own.view(rows, groups, -1, own), to_shared], -1)
    weights = scores.softmax(-1, dtype=torch.float32).to(query.dtype)
    read = weights[..., :own] @ value
    read += torch.einsum("rgqp,gpw->rgqw", weights[..., own:], shared_value)
    return read.view(rows, heads, new, -1).transpose(1, 2).contiguous(), None


AttentionInterface.register(ATTENTION, _attend)
AttentionMaskInterface.register(ATTENTION, sdpa_mask)
