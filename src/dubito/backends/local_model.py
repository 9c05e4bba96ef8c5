"""A transformers language model on this machine: sampling, and scoring of given text."""

import threading
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import torch
from tokenizers.decoders import DecodeStream
from transformers import AutoConfig, AutoModelForCausalLM, AutoModelForSeq2SeqLM, AutoTokenizer

from dubito.backends.chat_template import encode_chat
from dubito.backends.dialect import TOP_LOGPROBS
from dubito.backends.hub import unloadable
from dubito.backends.torch_runtime import from_pretrained, pick_device
from dubito.errors import RecordError
from dubito.generations import Generation, Token
from dubito.protocols import Completion, Cost, Messages, Request

DEFAULT_MAX_TOKENS = 512
# As in Farquhar et al. The far tail of a small model is noise, which would read as doubt.
_PAPER_TOP_K_AND_P = 50, 0.9
_ROWS_AT_ONCE = 32
_SCORED_AT_ONCE = 256

_Step = tuple[int, dict[str, Any]]


class LocalModel:
    """Causal or encoder-decoder. Logprobs are the model's own, before temperature."""

    def __init__(self, name: str, device: str | None = None) -> None:
        self.name = name
        self._device = pick_device(device)
        self._lock = threading.Lock()
        try:
            config = from_pretrained(AutoConfig, name)
            loader = AutoModelForSeq2SeqLM if config.is_encoder_decoder else AutoModelForCausalLM
            # Half precision is slow on most CPUs, and makes a row depend on its batch.
            dtype = torch.float32 if self._device.type == "cpu" else "auto"
            self._tokenizer = from_pretrained(AutoTokenizer, name)
            self._model = from_pretrained(loader, name, dtype=dtype).to(self._device).eval()
        except Exception as error:  # Each file format's reader has its own exception types.
            raise unloadable(name, error) from error
        self._seq2seq = config.is_encoder_decoder
        self._window = getattr(config.get_text_config(), "max_position_embeddings", None)

    def generate(self, request: Request) -> Completion:
        """One generation per seed; a seed gives the same text alone or among others."""
        generations = []
        with self._lock, torch.inference_mode():
            prompt = self._encode(request.messages)
            limit = min(request.max_tokens or DEFAULT_MAX_TOKENS, self._room(len(prompt) + 1) + 1)
            spent = 0
            for start in range(0, len(request.seeds), _ROWS_AT_ONCE):
                seeds = request.seeds[start : start + _ROWS_AT_ONCE]
                for steps in self._decode(prompt, replace(request, seeds=seeds), limit):
                    generations.append(self._spell(steps))
                    spent += len(steps)
        return Completion(generations, Cost(1, len(prompt), spent))

    def score(self, messages: Messages, text: str) -> tuple[Sequence[Token], Cost]:
        """Token probabilities of `text` as the reply to `messages`, which may be empty."""
        with self._lock, torch.inference_mode():
            prompt = self._encode(messages)
            encoding = self._tokenizer(
                text,
                add_special_tokens=False,
                split_special_tokens=True,
                return_offsets_mapping=True,
            )
            ids = encoding["input_ids"]
            self._room(len(prompt) + len(ids))
            logits, state = self._start(prompt)
            described = _describe(logits, ids[:1]) if ids else []
            # In pieces, since the logits of a long text can be larger than the model.
            for start in range(0, len(ids) - 1, _SCORED_AT_ONCE):
                piece = ids[start : start + _SCORED_AT_ONCE + 1]
                described += _describe(self._advance([piece[:-1]], state)[0], piece[1:])
        tokens = [
            Token(start=start, end=end, **fields)
            for (start, end), fields in zip(encoding["offset_mapping"], described, strict=True)
        ]
        return tokens, Cost(1, len(prompt) + len(ids))

    def _encode(self, messages: Messages) -> list[int]:
        if messages:
            return encode_chat(self._tokenizer, messages)
        start = self._tokenizer.bos_token_id
        return [self._tokenizer.eos_token_id if start is None else start]

    def _room(self, tokens: int) -> int:
        """How many more tokens fit after these."""
        if self._window is None or self._seq2seq:
            return 1 << 30
        if tokens > self._window:
            raise RecordError(
                f"The text takes {tokens:,} tokens, but {self.name} reads at most "
                f"{self._window:,}. Shorten it, or use a model with a longer window."
            )
        return int(self._window - tokens)

    def _decode(self, prompt: list[int], request: Request, limit: int) -> list[list[_Step]]:
        """Reads the prompt once for all rows, and drops each row as it ends.

        `generate` does neither, and draws from one generator that all threads share.
        """
        seeds = request.seeds
        generators = [torch.Generator().manual_seed(seed) for seed in seeds]
        rows: list[list[_Step]] = [[] for _ in seeds]
        logits, state = self._start(prompt)
        active = list(range(len(seeds)))
        parents = [0] * len(seeds)
        logits = logits[parents]
        while True:
            ids = _draw(logits, request, [generators[row] for row in active])
            for row, token, fields in zip(active, ids, _describe(logits, ids), strict=True):
                rows[row].append((token, fields))
            going = [place for place, token in enumerate(ids) if token not in self._stop_ids]
            if not going or len(rows[active[0]]) == limit:
                return rows
            if len(going) < len(active) or len(rows[active[0]]) == 1:
                self._keep(state, [parents[place] for place in going])
            active = [active[place] for place in going]
            parents = list(range(len(active)))
            logits = self._advance([[ids[place]] for place in going], state)[:, -1]

    def _start(self, prompt: list[int]) -> tuple[torch.Tensor, dict[str, Any]]:
        """The logits of the first reply token, and what later steps need."""
        ids = torch.tensor([prompt], device=self._device)
        if self._seq2seq:
            state = {"encoder_outputs": (self._model.get_encoder()(ids).last_hidden_state,)}
            first = self._model.generation_config.decoder_start_token_id
            return self._advance([[first]], state)[:, -1], state
        output = self._model(input_ids=ids, use_cache=True, logits_to_keep=1)
        return output.logits[:, -1], {"cache": output.cache}

    def _advance(self, ids: list[list[int]], state: dict[str, Any]) -> torch.Tensor:
        field = "decoder_input_ids" if self._seq2seq else "input_ids"
        inputs = {field: torch.tensor(ids, device=self._device)}
        output = self._model(**inputs, **state, use_cache=True)
        state["cache"] = output.cache
        return output.logits

    def _keep(self, state: dict[str, Any], rows: list[int]) -> None:
        index = torch.tensor(rows, device=self._device)
        state["cache"].reorder_cache(index)
        if self._seq2seq:
            state["encoder_outputs"] = (state["encoder_outputs"][0][index],)

    @cached_property
    def _stop_ids(self) -> set[int]:
        configured = self._model.generation_config.eos_token_id
        listed = configured if isinstance(configured, list) else [configured]
        return {*listed, self._tokenizer.eos_token_id}

    def _spell(self, steps: list[_Step]) -> Generation:
        ended = steps[-1][0] in self._stop_ids
        stream = DecodeStream(skip_special_tokens=True)
        text = ""
        tokens: list[Token] = []
        waiting = []  # Tokens that hold only part of a character.
        for token, fields in steps[:-1] if ended else steps:
            waiting.append(fields)
            if piece := stream.step(self._tokenizer.backend_tokenizer, token):
                tokens += [Token(start=len(text), end=len(text + piece), **w) for w in waiting]
                text += piece
                waiting = []
        finish_reason = "stop" if ended else "length"
        return Generation(text=text, tokens=tuple(tokens), finish_reason=finish_reason)


def _draw(logits: torch.Tensor, request: Request, generators: list[torch.Generator]) -> list[int]:
    if request.temperature == 0:
        return logits.argmax(-1).tolist()
    top_k, top_p = (logits.shape[1], request.top_p) if request.top_p else _PAPER_TOP_K_AND_P
    likeliest, ids = logits.topk(min(top_k, logits.shape[1]))
    # The generators live on the CPU, so a seed means the same on every device.
    chances = (likeliest.cpu().double() / request.temperature).softmax(-1)
    cumulative = (chances * (chances.cumsum(-1) - chances < top_p)).cumsum(-1)
    points = torch.stack([torch.rand(1, generator=g, dtype=torch.double) for g in generators])
    ranks = torch.searchsorted(cumulative, points * cumulative[:, -1:])
    return ids.cpu().gather(1, ranks)[:, 0].tolist()


def _describe(logits: torch.Tensor, ids: list[int]) -> list[dict[str, Any]]:
    logprobs = logits.float().log_softmax(-1)
    chosen = logprobs[range(len(ids)), ids].tolist()
    entropies = torch.special.entr(logprobs.exp()).sum(-1).tolist()
    likeliest = logprobs.topk(TOP_LOGPROBS).values.tolist()
    return [
        {"logprob": logprob, "entropy": entropy, "alternatives": alternatives}
        for logprob, entropy, alternatives in zip(chosen, entropies, likeliest, strict=True)
    ]
