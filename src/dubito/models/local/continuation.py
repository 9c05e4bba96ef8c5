"""Run a transformers model over several prompts at once, and carry them on token by token."""

import inspect
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import accumulate, pairwise
from typing import Any

import torch
from torch.nn.utils.rnn import pad_sequence
from transformers import DynamicCache

from dubito.models.local.shared_prefix import (
    ATTENTION,
    Ids,
    Layers,
    Prefixes,
    common_length,
    cut,
    join,
)

_COLUMNS_AT_ONCE = 256
# Of 2 at most. Half precision moves the probabilities by 0.05 in all, and eight bits by up to 0.2.
_ROUNDING_ERROR = 0.3


def can_mix_prompts(model: Any) -> bool:
    """Whether padding before a prompt, or within it, changes nothing."""
    config = model.config.get_text_config()
    layers = set(getattr(config, "layer_types", None) or ["full_attention"])
    return model.config.is_encoder_decoder or (
        layers == {"full_attention"}
        and not getattr(config, "sliding_window", None)
        and _reads_in_pieces(model)
        and "position_ids" in inspect.signature(model.forward).parameters
    )


def _reads_in_pieces(model: Any) -> bool:
    """A recurrent cache takes one token at a time, and some rotations depend on the length."""
    config = model.config.get_text_config()
    rotation = str(getattr(config, "rope_parameters", ""))
    recurrent = "linear_attention" in (getattr(config, "layer_types", None) or ())
    has_cache = "cache" in inspect.signature(model.forward).parameters
    return has_cache and not (recurrent or "longrope" in rotation or "dynamic" in rotation)


def share_prefixes(model: Any, is_rounded: bool) -> Prefixes | None:
    """Switch a model to attention over a shared prefix, if a trial shows the same logits."""
    plain = not model.config.is_encoder_decoder and model.config._attn_implementation == "sdpa"
    if not (plain and can_mix_prompts(model) and model.is_backend_compatible()):
        return None
    # Common words. After the control tokens that come first, rounding alone can change the logits.
    first = model.config.get_text_config().vocab_size // 50
    trial = [tuple(range(first, first + 6)), (*range(first, first + 3), first + 6)]
    with torch.inference_mode():
        expected = Continuation(model, trial).logits.float().softmax(-1)
        model.set_attn_implementation(ATTENTION)
        # An architecture with a cache or an attention of its own fails or differs here.
        with suppress(AttributeError, IndexError, RuntimeError, TypeError):
            found = Continuation(model, trial, Prefixes()).logits.float().softmax(-1)
            if (found - expected).abs().sum(1).max() < (_ROUNDING_ERROR if is_rounded else 1e-3):
                return Prefixes()
    model.set_attn_implementation("sdpa")
    return None


def batch_by_prefix(prompts: Iterable[Ids], token_budget: int) -> Iterator[list[Ids]]:
    """Group the distinct prompts so that few tokens are read, as a batch shares its start."""

    def tokens_read(batch: list[Ids]) -> int:
        shared = len(_shared_start(batch))
        return shared + len(batch) * (max(map(len, batch)) - shared)

    batch: list[Ids] = []
    for prompt in sorted(set(prompts)):
        joined = [*batch, prompt]
        too_large = len(joined) * max(map(len, joined)) > token_budget
        if batch and (too_large or tokens_read(joined) > tokens_read(batch) + len(prompt)):
            yield batch
            joined = [prompt]
        batch = joined
    if batch:
        yield batch


def _shared_start(prompts: Sequence[Ids]) -> Ids:
    """It leaves each prompt a token of its own, whose logits begin the reply."""
    first = min(prompts)
    return first[: min(common_length(first, max(prompts)), min(map(len, prompts)) - 1)]


def _layers_of(cache: Any) -> Layers:
    return [(layer.keys[0], layer.values[0]) for layer in cache.layers]


def _pad_left(rows: Sequence[torch.Tensor]) -> torch.Tensor:
    """From each row's (heads, tokens, width) to (rows, heads, tokens, width)."""
    by_token = [row.transpose(0, 1) for row in rows]
    return pad_sequence(by_token, batch_first=True, padding_side="left").transpose(1, 2)


class Continuation:
    """One row per prompt. With `prefixes`, what they have in common at the start is read once."""

    def __init__(
        self,
        model: Any,
        prompts: Sequence[Ids],
        prefixes: Prefixes | None = None,
        layers: Sequence[int] = (),
    ) -> None:
        self._model = model
        self._layers = layers
        self._cache: Any = None
        self._encoded: torch.Tensor | None = None
        self._prefix: Layers | None = None
        self._prefix_length = 0
        # Kept only for a model that must read everything again to take several more tokens.
        self._ids = None if _reads_in_pieces(model) else self._tensor([()] * len(prompts))
        self.states = torch.empty(0)
        """Of each row's last token, at `layers`: (rows, layers, width)."""
        if model.config.is_encoder_decoder:
            ids, self._mask = self._padded(prompts, left=False)
            self._encoded = model.get_encoder()(ids, attention_mask=self._mask).last_hidden_state
            prompts = [(model.generation_config.decoder_start_token_id,)] * len(prompts)
        else:
            if prefixes is not None and (shared := _shared_start(prompts)):
                self._share(shared, prefixes)
            self._mask = self._tensor([()] * len(prompts))
            own = max(map(len, prompts)) - self._prefix_length
            if prefixes is not None and 1 < own <= _COLUMNS_AT_ONCE:
                self._recall([prompt[:-1] for prompt in prompts], prefixes)
                prompts = [prompt[-1:] for prompt in prompts]
            else:
                prompts = [prompt[self._prefix_length :] for prompt in prompts]
        self.logits = self._read(prompts)
        """Of each row's first reply token."""

    def advance(self, rows: Sequence[Ids], **options: Any) -> torch.Tensor:
        """Append tokens to each row, and return the logits that follow each of them."""
        ids, mask = self._padded(rows, left=True)
        new = ids.shape[1]
        if self._encoded is not None:
            options |= {"decoder_input_ids": ids, "encoder_outputs": (self._encoded,)}
        else:
            self._mask = torch.cat([self._mask, mask], 1)
            if self._ids is not None:
                self._ids = torch.cat([self._ids, ids], 1)
                if new > 1 or self._cache is None:
                    ids, self._cache = self._ids, None
            options["input_ids"] = ids
            if self._prefix or not self._mask.all():
                positions = (self._mask.cumsum(1) - 1).clamp(0) + self._prefix_length
                options["position_ids"] = positions[:, -ids.shape[1] :]
        if self._prefix:
            options["shared_prefix"] = self._prefix
        if self._layers:
            options["output_hidden_states"] = True
        output = self._model(
            attention_mask=self._mask, cache=self._cache, use_cache=True, **options
        )
        self._cache = getattr(output, "cache", None)
        if self._layers:
            states = [output.hidden_states[n][:, -1].to(ids.device) for n in self._layers]
            self.states = torch.stack(states, 1)
        return output.logits[:, -new:]

    def keep(self, rows: Sequence[int]) -> None:
        """Go on with these rows only. A row that is named twice is copied."""
        index = self._tensor(rows)
        if self._cache is not None:
            self._cache.reorder_cache(index)
        if self._ids is not None:
            self._ids = self._ids[index]
        self._mask = self._mask[index]
        if self._encoded is not None:
            self._encoded = self._encoded[index]

    def _share(self, shared: Ids, prefixes: Prefixes) -> None:
        self._prefix_length, self._prefix = prefixes.longest(shared)
        if self._prefix_length < len(shared):
            self._mask = self._tensor([()])
            self._read([shared[self._prefix_length :]])
            layers = join(self._prefix, _layers_of(self._cache))
            prefixes.add(shared, layers)
            self._cache, self._prefix, self._prefix_length = None, layers, len(shared)

    def _recall(self, starts: Sequence[Ids], prefixes: Prefixes) -> None:
        """Fill the cache with what follows the prefix, and read only what has not been read."""
        first = self._prefix_length
        known = {ids: prefixes.rest(ids, first) for ids in starts if len(ids) > first}
        found = {ids: layers for ids, layers in known.items() if layers}
        unread = [ids for ids in known if ids not in found]
        while unread:
            ends = accumulate(len(ids) - first for ids in unread)
            count = sum(end <= _COLUMNS_AT_ONCE for end in ends)
            for ids, layers in self._read_in_one_row(unread[:count]):
                prefixes.add(ids, layers, first)
                found[ids] = layers
            del unread[:count]
        nothing = cut(next(iter(found.values())), 0, 0)
        self._cache = DynamicCache(config=self._model.config)
        for number, rows in enumerate(zip(*(found.get(i, nothing) for i in starts), strict=True)):
            keys, values = map(_pad_left, zip(*rows, strict=True))
            self._cache.update(keys, values, number)
        self._mask = self._padded([ids[first:] for ids in starts], left=True)[1]

    def _read_in_one_row(self, starts: Sequence[Ids]) -> Iterator[tuple[Ids, Layers]]:
        """End to end, each seeing only itself and the prefix, so that no padding is computed."""
        first = self._prefix_length
        places = [(ids[at], at, n) for n, ids in enumerate(starts) for at in range(first, len(ids))]
        tokens, positions, owners = self._tensor(places).T
        cache = self._model(
            input_ids=tokens[None],
            position_ids=positions[None],
            attention_mask=(owners[:, None] == owners).tril()[None, None],
            use_cache=True,
            logits_to_keep=1,
            **{"shared_prefix": self._prefix} if self._prefix else {},
        ).cache
        bounds = pairwise(accumulate((len(ids) - first for ids in starts), initial=0))
        for ids, (start, end) in zip(starts, bounds, strict=True):
            # Copied, or each would keep the whole row in memory.
            yield ids, [(k.clone(), v.clone()) for k, v in cut(_layers_of(cache), start, end)]

    def _read(self, rows: Sequence[Ids]) -> torch.Tensor:
        """In pieces that end together, so that a long prompt's attention and states stay small."""
        options = {"logits_to_keep": 1} if self._encoded is None else {}
        longest = max(map(len, rows))
        size = _COLUMNS_AT_ONCE if self._ids is None else longest
        for left in reversed(range(0, longest, size)):
            pieces = [row[: max(len(row) - left, 0)][-size:] for row in rows]
            logits = self.advance(pieces, **options)
        return logits[:, -1]

    def _padded(self, rows: Sequence[Ids], left: bool) -> tuple[torch.Tensor, torch.Tensor]:
        width = max(map(len, rows))
        gaps = [(-1,) * (width - len(row)) for row in rows]
        ids = self._tensor(
            [g + row if left else row + g for g, row in zip(gaps, rows, strict=True)]
        )
        return ids.clamp(0), (ids >= 0).long()

    def _tensor(self, values: Sequence[Any]) -> torch.Tensor:
        return torch.tensor(values, dtype=torch.long, device=self._model.device)
