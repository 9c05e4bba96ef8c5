"""Run a transformers model over several prompts at once, and carry them on token by token."""

import inspect
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import torch

Ids = tuple[int, ...]


def can_mix_prompts(model: Any) -> bool:
    """Whether padding between a shared prefix and the rest of a prompt changes nothing."""
    config = model.config.get_text_config()
    layers = set(getattr(config, "layer_types", None) or ["full_attention"])
    return model.config.is_encoder_decoder or (
        layers == {"full_attention"}
        and not getattr(config, "sliding_window", None)
        and "position_ids" in inspect.signature(model.forward).parameters
    )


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
    first, last = min(prompts), max(prompts)
    room = min(map(len, prompts)) - 1
    return first[: next((at for at in range(room) if first[at] != last[at]), room)]


class Continuation:
    """One row per prompt. What the prompts have in common at the start is read once."""

    def __init__(self, model: Any, prompts: Sequence[Ids]) -> None:
        self._model = model
        self._cache: Any = None
        self._encoded: torch.Tensor | None = None
        self._mask = self._tensor([()] * len(prompts))
        if model.config.is_encoder_decoder:
            ids, self._mask = self._padded(prompts, left=False)
            self._encoded = model.get_encoder()(ids, attention_mask=self._mask).last_hidden_state
            start = model.generation_config.decoder_start_token_id
            self.logits = self.advance([(start,)] * len(prompts))[:, -1]
            return
        shared = _shared_start(prompts) if len(prompts) > 1 else ()
        if shared:
            self._mask = self._mask[:1]
            self.advance([shared], logits_to_keep=1)
            self.keep([0] * len(prompts))
        rests = [prompt[len(shared) :] for prompt in prompts]
        self.logits = self.advance(rests, logits_to_keep=1)[:, -1]
        """Of each row's first reply token."""

    def advance(self, rows: Sequence[Ids], **options: Any) -> torch.Tensor:
        """Append tokens to each row, and return the logits that follow each of them."""
        ids, mask = self._padded(rows, left=True)
        if self._encoded is not None:
            options |= {"decoder_input_ids": ids, "encoder_outputs": (self._encoded,)}
        else:
            self._mask = torch.cat([self._mask, mask], 1)
            options["input_ids"] = ids
            if not self._mask.all():
                options["position_ids"] = (self._mask.cumsum(1) - 1).clamp(0)[:, -ids.shape[1] :]
        output = self._model(
            attention_mask=self._mask, cache=self._cache, use_cache=True, **options
        )
        self._cache = output.cache
        return output.logits

    def keep(self, rows: Sequence[int]) -> None:
        """Go on with these rows only. A row that is named twice is copied."""
        index = self._tensor(rows)
        self._cache.reorder_cache(index)
        self._mask = self._mask[index]
        if self._encoded is not None:
            self._encoded = self._encoded[index]

    def _padded(self, rows: Sequence[Ids], left: bool) -> tuple[torch.Tensor, torch.Tensor]:
        width = max(map(len, rows))
        gaps = [(-1,) * (width - len(row)) for row in rows]
        ids = self._tensor(
            [g + row if left else row + g for g, row in zip(gaps, rows, strict=True)]
        )
        return ids.clamp(0), (ids >= 0).long()

    def _tensor(self, values: Sequence[Any]) -> torch.Tensor:
        return torch.tensor(values, dtype=torch.long, device=self._model.device)
