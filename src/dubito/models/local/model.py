"""A transformers language model on this machine: it writes, reads given text, and chooses."""

import hashlib
import threading
from collections import defaultdict
from collections.abc import Sequence
from contextlib import nullcontext
from functools import cached_property, partial
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from tokenizers.decoders import DecodeStream
from transformers import AutoConfig, AutoModelForCausalLM, AutoModelForSeq2SeqLM

from dubito.errors import DubitoError, RecordError, SetupError
from dubito.models.batching import Batcher, fill_batches
from dubito.models.hub import unloadable
from dubito.models.local.attention import pooled_attention
from dubito.models.local.chat_template import encode_chat
from dubito.models.local.continuation import (
    Continuation,
    batch_by_prefix,
    can_mix_prompts,
    share_prefixes,
)
from dubito.models.local.cpu_layers import has_plain_layers, replace_layers
from dubito.models.local.decoding import Decoded, Draw, Step, decode, describe
from dubito.models.local.patterns import Constraint, Patterns
from dubito.models.local.placement import is_spread, plan_loading
from dubito.models.local.shared_prefix import Ids, Prefixes, common_length
from dubito.models.local.torch_runtime import from_pretrained, load_model, load_tokenizer
from dubito.models.stops import before_a_stop, stops_of
from dubito.protocols import Candidate, Completion, Cost, Identity, Position, Reading, Request
from dubito.schema.generations import Generation, Token
from dubito.schema.messages import Messages

DEFAULT_MAX_TOKENS = 512
_LINE_TOKENS = 96
_KIND_TOKENS = 12
_READ_AT_ONCE = 256
_MOST_SAVED = 3
_LEAST_CANDIDATE = 0.01


class LocalModel:
    """Causal or encoder-decoder. Concurrent requests share batches."""

    def __init__(self, name: str, device: str | None = None, dtype: str | None = None) -> None:
        self.name = name
        try:
            config = from_pretrained(AutoConfig, name)
            loader = AutoModelForSeq2SeqLM if config.is_encoder_decoder else AutoModelForCausalLM
            options = plan_loading(name, loader, config, device, dtype)
            self._tokenizer = load_tokenizer(name)
            self._model = load_model(loader, name, **options)
        except DubitoError:
            raise
        except Exception as error:  # Each file format's reader has its own exception types.
            raise unloadable(name, error) from error
        self._seq2seq = config.is_encoder_decoder
        self._window = getattr(config.get_text_config(), "max_position_embeddings", None)
        self._mixes = can_mix_prompts(self._model)
        corners = torch.cat(
            [weight.detach().flatten()[:256].cpu() for weight in self._model.parameters()]
        )
        self._some_weights = corners.bfloat16().float().numpy().tobytes()
        is_in_float32 = self._model.device.type == "cpu" and dtype in (None, "float32", "int8")
        if is_in_float32 and has_plain_layers(self._model):
            replace_layers(self._model, in_eight_bits=dtype == "int8")
        self._patterns: Patterns | None = None
        self._spellings: dict[int, str] = {}
        # The hooks of a spread model would copy every layer's prefix to each layer's GPU.
        is_rounded = dtype == "int8" or self._model.dtype != torch.float32
        self._prefixes = None if is_spread(self._model) else share_prefixes(self._model, is_rounded)
        # Apart, or a few short prompts would push out the long examples that every choice shares.
        self._choice_prefixes = self._prefixes and Prefixes()
        self._token_budget = 8192 if self._model.device.type == "cpu" else 16384
        self._running = threading.Lock()
        self._tokenizing = threading.Lock()  # A call can change the tokenizer's settings.
        self._draw: Batcher[Draw, Decoded] = Batcher(self._decode, 16 * self._token_budget)

    def generate(self, request: Request) -> Completion:
        """One generation per seed; a seed gives the same text alone or among others."""
        prompt, stops = self._encode(request.messages, request.first_line), stops_of(request.fields)
        usual = _LINE_TOKENS if request.first_line else DEFAULT_MAX_TOKENS
        limit = min(request.max_tokens or usual, self._room(len(prompt) + 1) + 1)
        settings = request.temperature, request.top_p, limit, request.first_line, request.layers

        def watch(number: int, text: str) -> bool:
            is_ended = bool(request.watch and request.watch(number, text))
            return is_ended or before_a_stop(text, stops) != text

        draws = [
            Draw(
                prompt,
                seed,
                *settings,
                partial(watch, number) if request.watch or stops else None,
                self._constraint(request.pattern) if request.pattern else None,
            )
            for number, seed in enumerate(request.seeds)
        ]
        rows = self._draw(draws)
        generations = [self._spell(d, row.steps) for d, row in zip(draws, rows, strict=True)]
        for number, whole in enumerate(generations):
            if (text := before_a_stop(whole.text, stops)) != whole.text:
                tokens = tuple(token for token in whole.tokens if (token.end or 0) <= len(text))
                generations[number] = Generation(text=text, tokens=tokens, finish_reason="stop")
        # An answer's last token has been read only if the model went on to say that it was done.
        stopped = rows[0].steps[-1][0] in self._stop_ids
        met: list[Position] = ["prompt", "answer"] if stopped else ["prompt"]
        states = {
            at: state.float().cpu().numpy() for at, state in zip(met, rows[0].states, strict=False)
        }
        cost = Cost(1, len(prompt), sum(len(row.steps) for row in rows))
        return Completion(generations, cost, states=states)

    def score(self, messages: Messages, text: str) -> tuple[Sequence[Token], Cost]:
        """Token probabilities of `text` as the reply to `messages`, which may be empty."""
        reading = self.read(messages, text, attention=False)
        return reading.tokens, reading.cost

    def read(self, messages: Messages, text: str, *, attention: bool) -> Reading:
        """The same and, if asked, the attention and each position's likely tokens."""
        prompt = self._encode(messages)
        with self._tokenizing:
            encoding = self._tokenizer(
                text,
                add_special_tokens=False,
                split_special_tokens=True,
                return_offsets_mapping=True,
            )
        ids = tuple(encoding["input_ids"])
        self._room(len(prompt) + len(ids))
        fields: list[dict[str, Any]] = []
        candidates: list[list[Candidate]] = []
        pooled = np.zeros((len(ids), len(ids)) if attention else (0, 0), np.float32)
        with self._running, torch.inference_mode():
            continuation = Continuation(self._model, [prompt])
            before = continuation.logits
            with pooled_attention(self._model) if attention else nullcontext() as take:
                # In pieces, since the logits of a long text can be larger than the model.
                for start in range(0, len(ids), _READ_AT_ONCE):
                    piece = ids[start : start + _READ_AT_ONCE]
                    logits = torch.cat([before[-1:], before := continuation.advance([piece])[0]])
                    fields += describe(logits[:-1], piece)
                    if take:
                        candidates += map(self._candidates, logits[:-1], piece, strict=True)
                        end = start + len(piece)
                        weights = take()[-len(piece) :, -end:].numpy()
                        pooled[start:end, end - weights.shape[1] : end] = weights
        with self._tokenizing:
            placed = zip(encoding["offset_mapping"], fields, strict=True)
            tokens = [self._token(start, end, own) for (start, end), own in placed]
        return Reading(tokens, candidates, pooled, Cost(1, len(prompt) + len(ids)))

    def choose(
        self, prompts: Sequence[Messages], options: Sequence[str]
    ) -> tuple[NDArray[np.float64], Cost]:
        """For each prompt, the probability that the reply begins with each option's first token."""
        encoded = [self._encode(prompt, at_once=True) for prompt in prompts]
        self._room(max(map(len, encoded)))
        with self._tokenizing:
            firsts = [self._tokenizer.encode(text, add_special_tokens=False)[0] for text in options]
        chances: dict[Ids, list[float]] = {}
        budget = self._token_budget if self._mixes else 0
        for batch in batch_by_prefix(encoded, budget):
            with self._running, torch.inference_mode():
                logits = Continuation(self._model, batch, self._choice_prefixes).logits.float()
                chances.update(zip(batch, logits.softmax(-1)[:, firsts].tolist(), strict=True))
        cost = Cost(len(chances), sum(map(len, chances)))
        return np.array([chances[prompt] for prompt in encoded]), cost

    def states(
        self, messages: Messages, text: str, layers: Sequence[int]
    ) -> tuple[NDArray[np.float32], Cost]:
        """The hidden states at the last token of this reply, or of the prompt if it is empty."""
        with self._tokenizing:
            reply = self._tokenizer.encode(
                text, add_special_tokens=False, split_special_tokens=True
            )
        ids = (*self._encode(messages), *reply)
        self._room(len(ids))
        with self._running, torch.inference_mode():
            states = Continuation(self._model, [ids], self._prefixes, layers).states[0]
        return states.float().cpu().numpy(), Cost(1, len(ids))

    @cached_property
    def identity(self) -> Identity:
        """What a probe is bound to. It is the same under any name and on any device."""
        if self._seq2seq:
            raise SetupError(f"Probes need a causal model, and {self.name} is an encoder-decoder.")
        template = str(self._tokenizer.chat_template).encode()
        digests = (hashlib.sha256(part).hexdigest()[:16] for part in (self._some_weights, template))
        return Identity(
            next(digests), next(digests), self._model.config.get_text_config().num_hidden_layers + 1
        )

    def _encode(self, messages: Messages, at_once: bool = False) -> Ids:
        if messages:
            with self._tokenizing:
                return tuple(encode_chat(self._tokenizer, messages, at_once))
        start = self._tokenizer.bos_token_id
        return (self._tokenizer.eos_token_id if start is None else start,)

    def _constraint(self, pattern: str) -> Constraint | None:
        with self._tokenizing:
            if self._patterns is None:
                size = self._model.config.get_text_config().vocab_size
                self._patterns = Patterns(self._tokenizer, size, self._stop_ids)
        return self._patterns.constraint(pattern)

    def _token(self, start: int, end: int, fields: dict[str, Any]) -> Token:
        texts = tuple(map(self._spelling, fields["alternative_texts"]))
        spelled: dict[str, Any] = fields | {"alternative_texts": texts}
        return Token(start=start, end=end, **spelled)

    def _spelling(self, token: int) -> str:
        if token not in self._spellings:
            # SentencePiece drops the space of a text's first token, so another is put before it.
            plain = self._tokenizer.backend_tokenizer
            first = plain.encode("a", add_special_tokens=False).ids
            self._spellings[token] = plain.decode([*first, token])[len(plain.decode(first)) :]
        return self._spellings[token]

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

    def _candidates(self, logits: torch.Tensor, actual: int) -> list[Candidate]:
        chances = logits.float().softmax(0)
        likely = (chances >= _LEAST_CANDIDATE).nonzero()[:, 0].tolist()
        ids = list(dict.fromkeys([actual, *likely]))
        pieces = [self._pieces.get(token, "") for token in ids]
        return list(map(Candidate, ids, pieces, chances[ids].tolist(), strict=True))

    def _decode(self, draws: list[Draw]) -> list[Decoded]:
        groups = defaultdict(list)
        for draw in draws:
            # A detector's prompts of one kind share their examples, which are then read once.
            kind = draw.prompt[:_KIND_TOKENS] if draw.first_line else ()
            groups[kind if self._mixes else draw.prompt].append(draw)
        rows: dict[Draw, Decoded] = {}
        for group in groups.values():
            prompts, shortest = [draw.prompt for draw in group], min(map(len, group))
            # What they all start with is held once, and not for each row.
            shared = common_length(min(prompts), max(prompts)) if self._prefixes else 0
            budget = int(self._token_budget * min(shortest / (shortest - shared), _MOST_SAVED))
            for batch in fill_batches(group, budget):
                with self._running, torch.inference_mode():
                    done = decode(self._model, batch, self._has_ended, self._prefixes)
                rows.update(zip(batch, done, strict=True))
        return [rows[draw] for draw in draws]

    def _has_ended(self, draw: Draw, steps: list[Step]) -> bool:
        if steps[-1][0] in self._stop_ids:
            return True
        if not (draw.first_line or draw.watch):
            return False
        ids = [token for token, _ in steps]
        with self._tokenizing:
            text = self._tokenizer.backend_tokenizer.decode(ids)
        return bool(draw.watch and draw.watch(text)) or (draw.first_line and "\n" in text.lstrip())

    @cached_property
    def _pieces(self) -> dict[int, str]:
        with self._tokenizing:
            return {token: piece for piece, token in self._tokenizer.get_vocab().items()}

    @cached_property
    def _stop_ids(self) -> set[int]:
        configured = self._model.generation_config.eos_token_id
        listed = configured if isinstance(configured, list) else [configured]
        return {token for token in (*listed, self._tokenizer.eos_token_id) if token is not None}

    def _spell(self, draw: Draw, steps: list[Step]) -> Generation:
        stream = DecodeStream(skip_special_tokens=True)
        text = ""
        tokens: list[Token] = []
        waiting = []  # Tokens that hold only part of a character.
        with self._tokenizing:
            for token, fields in steps[:-1] if steps[-1][0] in self._stop_ids else steps:
                waiting.append(fields)
                if piece := stream.step(self._tokenizer.backend_tokenizer, token):
                    tokens += [self._token(len(text), len(text + piece), own) for own in waiting]
                    text += piece
                    waiting = []
        finish_reason = "stop" if self._has_ended(draw, steps) else "length"
        return Generation(
            text=text, tokens=tuple(tokens), finish_reason=finish_reason, billed_tokens=len(steps)
        )
