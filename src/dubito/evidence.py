"""One record's lazy, memoised view of everything a detector may ask for."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from dubito.answers import Answer, count_faults
from dubito.backends.models import Models
from dubito.errors import BackendError, MissingEvidence, RecordError
from dubito.generations import Generation, Token
from dubito.maths.entropy import cluster
from dubito.protocols import (
    CONTRADICTION,
    ENTAILMENT,
    Completion,
    Cost,
    Messages,
    Pair,
    Request,
)
from dubito.records import Record, message_text
from dubito.sampling import SamplePool, seed_for
from dubito.settings import Sampling
from dubito.text.language import is_english
from dubito.text.question import find_question
from dubito.text.sentences import Span, blank_reasoning, locate_sentences

Need = Literal["samples", "context", "samples or context", "logprobs", "sample logprobs", "nli"]

_NO_LOGPROBS = (
    "no token logprobs that spell its text. Supply them, use an endpoint that returns them, or "
    "name a local --proxy-model"
)


class Evidence:
    """Detectors that ask for the same thing pay for it once. One thread uses it at a time."""

    def __init__(
        self, record: Record, models: Models, sampling: Sampling, *, logprobs: bool = False
    ) -> None:
        """`logprobs` says whether to request them with whatever is generated."""
        self.record = record
        self.context = [text for text in record.context if blank_reasoning(text).strip()]
        self.can_sample = bool(models.llm_name and record.messages)
        self.has_response = record.response is not None or bool(record.sentences)
        self.cost = Cost()
        self.costs: dict[str, dict[str, int]] = {}
        self.changes: set[str] = set()
        self._models = models
        self._sampling = sampling
        self._wants_logprobs = logprobs
        self._notes: list[str] = []
        self._logits: dict[Pair, NDArray[np.float64]] = {}
        self._scored: dict[str, Sequence[Token]] = {}
        self._pool: SamplePool | None = None

    def lacks(self, needs: Collection[Need]) -> str | None:
        """Why a need cannot be met, as far as can be told without spending anything."""
        record = self.record
        has_samples = bool(record.samples) or self.can_sample
        draw = "a prompt and --model to draw them"
        if "samples" in needs and not has_samples:
            return f"There are no samples. Supply them, or {draw}."
        if "context" in needs and not self.context:
            return "There is no context. Supply the source text as `context`."
        if "samples or context" in needs and not (has_samples or self.context):
            return f"There is nothing to compare with. Supply context, or samples, or {draw}."
        if self._models.scorer_name is None:
            if "logprobs" in needs and record.response and not record.response.tokens:
                return f"The response has {_NO_LOGPROBS}."
            bare = any(sample.text.strip() and not sample.tokens for sample in record.samples)
            if "sample logprobs" in needs and bare:
                return f"A sample has {_NO_LOGPROBS}. discrete-semantic-entropy needs none."
        return None

    @cached_property
    def response(self) -> Answer:
        """The answer being judged; generated greedily if the record has none."""
        record = self.record
        if record.response is not None:
            return Answer(record.response)
        if record.sentences:
            return Answer(Generation(text=" ".join(record.sentences)))
        if not self.can_sample:
            raise RecordError(
                "The record has no response. Supply one, or a prompt and --model to generate it."
            )
        request = replace(self._request, seeds=(seed_for(self._sampling.seed, 0),), temperature=0)
        generation = self._generate(request).generations[0]
        if generation.finish_reason == "error":
            raise BackendError(f"The model gave no answer: {generation.error}.")
        return Answer(generation)

    @cached_property
    def sentences(self) -> list[Span]:
        """The record's own sentences if it has them, else the response's."""
        if self.record.sentences:
            return locate_sentences(self.record.sentences, self.response.generation.text)
        return self.response.sentences

    @cached_property
    def question(self) -> str:
        """The prompt's question, without long background."""
        return find_question(self.record.prompt_text)

    @property
    def pool(self) -> SamplePool:
        """The samples, with counts of what was supplied, drawn and used."""
        if self._pool is None:
            generate = self._generate if self.can_sample else None
            self._pool = SamplePool(
                self.record.samples, self.response, self._sampling, self._request, generate
            )
        return self._pool

    @property
    def samples_used(self) -> int:
        """The most samples that any detector took."""
        return max(self._pool.takes, default=0) if self._pool else 0

    @contextmanager
    def charge(self, name: str) -> Iterator[None]:
        """Enter in `costs`, under this name, what is taken and spent within the block."""
        before = self.cost
        earlier_takes = len(self._pool.takes) if self._pool else 0
        try:
            yield
        finally:
            takes = self._pool.takes[earlier_takes:] if self._pool else []
            spent = {key: value - vars(before)[key] for key, value in vars(self.cost).items()}
            self.costs[name] = {"samples": max(takes, default=0), **spent}

    @property
    def notes(self) -> list[str]:
        """What was set aside or changed while the evidence was gathered."""
        notes = list(self._notes)
        if self._pool and self._pool.faults:
            notes.append(f"Samples set aside: {count_faults(self._pool.faults)}.")
        if self.changes:
            notes.append(
                f"Requests were adapted to the service: {', '.join(sorted(self.changes))}."
            )
        return notes

    def samples(self, count: int | None = None) -> list[Answer]:
        """Samples that give an answer, out of the first `count` (default: the set number)."""
        taken = self.pool.take(count or self.pool.limit)
        answers = [sample for sample in taken if not sample.declines]
        if len(answers) < len(taken):
            refusals = f"{len(taken) - len(answers)} of {len(taken)} samples decline to answer"
            if len(answers) <= len(taken) / 2:
                raise MissingEvidence(f"{refusals}, so the rest are too few to judge by.")
            self.note(f"{refusals}.")
        return answers

    def logprobs(self, answer: Answer | None = None) -> Sequence[Token]:
        """Tokens of the response, or of a sample, without those of any reasoning block."""
        answer = answer or self.response
        text = answer.generation.text
        tokens: Sequence[Token] = answer.generation.tokens
        if not tokens:
            if self._models.scorer_name is None:
                raise MissingEvidence(f"The model's output has {_NO_LOGPROBS}.")
            if text not in self._scored:
                self._scored[text], cost = self._models.scorer().score(self._messages, text)
                self.cost += cost
            tokens = self._scored[text]
        if answer.text == text.strip():
            return tokens
        shown = blank_reasoning(text)
        visible = [t for t in tokens if t.start is not None and shown[t.start : t.end].strip()]
        if not visible:
            raise MissingEvidence("The logprobs name no tokens, so reasoning cannot be left out.")
        return visible

    def nli(self, pairs: Sequence[Pair]) -> NDArray[np.float64]:
        """One row of logits per pair: entailment, neutral, contradiction."""
        if fresh := [pair for pair in dict.fromkeys(pairs) if pair not in self._logits]:
            inference = self._models.nli(self._is_english).infer(fresh)
            self._logits.update(zip(fresh, inference.logits, strict=True))
            self.cost += inference.cost
            self._notes += inference.notes
        return np.array([self._logits[pair] for pair in pairs]).reshape(-1, 3)

    def clusters(self, texts: Sequence[str] | None = None, *, strict: bool = True) -> list[int]:
        """A meaning's number for each text (default: the samples).

        Strict equivalence is entailment both ways; otherwise one way, and no contradiction.
        """

        def equivalents(first: str, others: list[str]) -> list[bool]:
            forth = self.nli([Pair(first, text, self.question) for text in others]).argmax(1)
            # The way back is only read where it can still change the outcome.
            open_ = forth == ENTAILMENT if strict else forth != CONTRADICTION
            pairs = [Pair(others[i], first, self.question) for i in np.flatnonzero(open_)]
            back = np.full(len(others), CONTRADICTION)
            back[open_] = self.nli(pairs).argmax(1)
            if strict:
                return list(back == ENTAILMENT)
            return list((back != CONTRADICTION) & ((forth == ENTAILMENT) | (back == ENTAILMENT)))

        if texts is None:
            texts = [sample.text for sample in self.samples()]
        return cluster(texts, equivalents)

    @cached_property
    def _is_english(self) -> bool:
        # Only what is known before sampling, so that the choice cannot change between rounds.
        return is_english([f"{self.response.text[:300]} {self.question}", *self.context])

    @cached_property
    def _messages(self) -> Messages:
        """The prompt, with any context that it does not already hold."""
        messages = list(self.record.messages)
        written = "\n".join(map(message_text, messages))
        unseen = [text for text in self.context if text.strip() not in written]
        users = [index for index, message in enumerate(messages) if message["role"] == "user"]
        if unseen and users:
            turn = messages[users[-1]]
            preface = "Use this source to answer.\n\n" + "\n\n".join(unseen) + "\n\n"
            content: object = preface + message_text(turn)
            if isinstance(turn.get("content"), list):
                content = [{"type": "text", "text": preface}, *turn["content"]]
            messages[users[-1]] = {**turn, "content": content}
        return messages

    @cached_property
    def _request(self) -> Request:
        return Request(
            messages=self._messages,
            seeds=(),
            temperature=self._sampling.temperature,
            top_p=self._sampling.top_p,
            max_tokens=self._sampling.max_tokens,
            logprobs=self._wants_logprobs,
        )

    def _generate(self, request: Request) -> Completion:
        completion = self._models.llm().generate(request)
        self.cost += completion.cost
        self.changes.update(completion.changes)
        return completion

    def note(self, note: str) -> None:
        """Add a line to the report, once."""
        if note not in self._notes:
            self._notes.append(note)
