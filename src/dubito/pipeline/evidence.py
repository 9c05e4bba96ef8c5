"""One record's lazy, memoised view of everything a detector may ask for."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from dubito.errors import BackendError, MissingEvidence, RecordError
from dubito.models.loading import Models
from dubito.pipeline.answers import Answer
from dubito.pipeline.bookkeeping import Costs, Notes
from dubito.pipeline.claims import Statement, place_claims, split_claims
from dubito.pipeline.meanings import cluster_by_meaning
from dubito.pipeline.needs import LOGPROBS, NO_LOGPROBS, Need, find_lack
from dubito.pipeline.prompts import Prompt, with_preface
from dubito.pipeline.questions import Questions
from dubito.pipeline.sampling import SamplePool, seed_for
from dubito.protocols import (
    Completion,
    Pair,
    Parse,
    Position,
    Reading,
    Request,
)
from dubito.schema.generations import Generation, Token
from dubito.schema.records import Record, message_text
from dubito.schema.requests import not_seen, unseen_history, why_not_repeated
from dubito.text.assertions import leaves_out_claims
from dubito.text.json_fields import JsonField
from dubito.text.language import is_english
from dubito.text.question import find_question
from dubito.text.sentences import Span, blank_reasoning, locate_sentences

if TYPE_CHECKING:
    from dubito.models.nli.tagger import Tagger


class Evidence:
    """Detectors that ask for the same thing pay for it once. One thread uses it at a time."""

    def __init__(
        self,
        record: Record,
        models: Models,
        needs: Collection[Need] = (),
        layers: Collection[int] = (),
    ) -> None:
        """`needs` and `layers` are those of all the detectors, so that one call serves all."""
        self.record = record
        self.context = [text for text in record.context or () if blank_reasoning(text).strip()]
        self.can_sample = bool(models.llm_name and record.messages)
        self.has_response = record.response is not None or bool(record.sentences)
        self.config = models.config
        self.costs = Costs()
        self.notes = Notes(self.costs)
        if unseen := unseen_history(record.request_fields):
            self.notes.add(not_seen(unseen))
        self._models = models
        self._needs = frozenset(needs)
        self._layers = tuple(sorted(layers))
        self._logits: dict[bool, dict[Pair, NDArray[np.float64]]] = {False: {}, True: {}}
        self._similarities: dict[str, dict[Pair, float]] = {}
        self._scored: dict[str, Sequence[Token]] = {}
        self._readings: dict[tuple[str, str], Reading] = {}
        self._parses: dict[str | None, list[Parse]] = {}
        self._vectors: dict[tuple[str, int | None], dict[str, NDArray[np.float32]]] = {}
        self._states: dict[Position, NDArray[np.float32]] = {}

    def lacks(self, needs: Collection[Need]) -> str | None:
        """Why a need cannot be met, as far as can be told without spending anything."""
        return find_lack(needs, self.record, bool(self.context), self._models)

    @cached_property
    def prompt(self) -> Prompt:
        """What the model is told."""
        return Prompt(self.record.messages, self.context)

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
                "The record has no response. Supply one, or a prompt and the `model` setting to "
                "generate it."
            )
        seeds = (seed_for(self.config.seed, 0),)
        request = replace(self.request, seeds=seeds, temperature=0, layers=self._layers)
        completion = self._generate(request)
        self._states.update(completion.states)
        generation = completion.generations[0]
        if generation.finish_reason == "error":
            raise BackendError(f"The model gave no answer: {generation.error}.")
        return Answer(generation)

    @cached_property
    def sentences(self) -> list[Span]:
        """The record's own sentences if it has them, else the response's."""
        if not self.record.sentences:
            return self.response.sentences
        spans = locate_sentences(self.record.sentences, self.response.generation.text)
        if leaves_out_claims(spans, self.response.generation.text):
            self.notes.leave_out("sentences")
        return spans

    @property
    def fields(self) -> dict[int, JsonField]:
        """Those of `sentences` that are fields of JSON, by their places."""
        return {} if self.record.sentences else self.response.fields

    @cached_property
    def claims(self) -> list[Statement]:
        """The record's own claims if it has them, else those that the model finds."""
        sentences = [span.text for span in self.sentences]
        if self.record.claims:
            return place_claims(self.record.claims, sentences)
        claims, whole = split_claims(sentences, self.question, self.interview)
        self.notes.unusable(whole, len(sentences), "sentences were badly split and stand whole")
        return claims

    @cached_property
    def interview(self) -> Questions:
        """For a detector's own questions to the model."""
        return Questions(self._models.asker(), self.config.seed, self.costs.add)

    @cached_property
    def question(self) -> str:
        """The prompt's question, without long background."""
        return find_question(self.record.prompt_text)

    @property
    def question_if_needed(self) -> str:
        """The question if the response is one sentence, which may mean nothing without it."""
        return self.question if len(self.sentences) == 1 else ""

    @cached_property
    def pool(self) -> SamplePool:
        """The samples, with counts of what was supplied and drawn."""
        generate = self._generate if self.can_sample else None
        return SamplePool(
            self.record.samples,
            self.response,
            self.config,
            self.request,
            generate,
            self.costs,
            self.notes,
        )

    def samples(self, count: int | None = None) -> list[Answer]:
        """Samples that give an answer, out of the first `count` (default: the set number)."""
        taken = self.pool.take(count or self.pool.limit)
        answers = [sample for sample in taken if sample.text and not sample.declines]
        if len(answers) < len(taken):
            refusals = f"{len(taken) - len(answers)} of {len(taken)} samples decline to answer"
            if len(answers) <= len(taken) / 2:
                raise MissingEvidence(f"{refusals}, so the rest are too few to judge by.")
            self.notes.add(f"{refusals}.")
        return answers

    def logprobs(self, answer: Answer | None = None) -> Sequence[Token]:
        """Tokens of the response, or of a sample, without those of any reasoning block."""
        answer = answer or self.response
        text = answer.generation.text
        tokens: Sequence[Token] = answer.generation.tokens
        if not tokens:
            if self._models.scorer_name is None:
                raise MissingEvidence(f"The model's output has {NO_LOGPROBS}.")
            if "proxy" in self._needs and self._models.can_read and answer is self.response:
                self._scored[text] = self.read(text).tokens
            elif text not in self._scored:
                self._scored[text], cost = self._models.scorer().score(self.prompt.messages, text)
                self.costs.add(cost)
            tokens = self._scored[text]
        if answer.text == text.strip():
            return tokens
        shown = blank_reasoning(text)
        visible = [t for t in tokens if t.start is not None and shown[t.start : t.end].strip()]
        if not visible:
            raise MissingEvidence("The logprobs name no tokens, so reasoning cannot be left out.")
        return visible

    def read(self, text: str, instruction: str = "") -> Reading:
        """The proxy's pass over a text as its reply to the prompt, with `instruction` added."""
        if (text, instruction) not in self._readings:
            messages = (
                with_preface(self.prompt.messages, instruction)
                if instruction
                else self.prompt.messages
            )
            reading = self._models.reader().read(messages, text, attention=True)
            self._readings[text, instruction] = reading
            self.costs.add(reading.cost)
        return self._readings[text, instruction]

    def hidden_states(self, position: Position, layers: Sequence[int]) -> NDArray[np.float32]:
        """A local model's states at the last token of the response or the prompt, a row a layer."""
        text = self.response.generation.text if position == "answer" else ""
        if position not in self._states:
            model = self._models.local_llm()
            self._states[position], cost = model.states(self.prompt.messages, text, self._layers)
            self.costs.add(cost)
        return self._states[position][list(map(self._layers.index, layers))]

    def parse(self, parser: str | None = None) -> list[Parse]:
        """Each sentence's entities, keywords and triples, by a spaCy pipeline or the default."""
        if parser not in self._parses:
            texts = [span.text for span in self.sentences]
            self._parses[parser] = self._models.parser(parser).parse(texts)
        return self._parses[parser]

    def embed(
        self, texts: Sequence[str], model: str, layer: int | None
    ) -> list[NDArray[np.float32]]:
        """Each text's token vectors, from that layer of an encoder."""
        known = self._vectors.setdefault((model, layer), {})
        if fresh := [text for text in dict.fromkeys(texts) if text not in known]:
            known.update(zip(fresh, self._models.encoder(model, layer).embed(fresh), strict=True))
        return [known[text] for text in texts]

    def nli(self, pairs: Sequence[Pair], quantized: bool = False) -> NDArray[np.float64]:
        """One row of logits per pair: entailment, neutral, contradiction.

        `quantized` is faster on a CPU and a little less exact, so a paper's method uses it only
        if the `dtype` setting asks for it.
        """
        quantized = quantized or self.config.dtype == "int8"
        known = self._logits[quantized]
        if fresh := [pair for pair in dict.fromkeys(pairs) if pair not in known]:
            inference = self._models.nli(self.is_english, quantized).infer(fresh)
            known.update(zip(fresh, inference.logits, strict=True))
            self.costs.add(inference.cost)
            self.notes.add(*inference.notes)
        return np.array([known[pair] for pair in pairs]).reshape(-1, 3)

    @property
    def has_exact_nli(self) -> bool:
        """Whether a detector has had the NLI model loaded in full precision."""
        return bool(self._logits[False])

    def tagger(self, adapters: tuple[Path, ...]) -> Tagger | None:
        """This record's NLI checkpoint with whichever of these adapters was trained on it."""
        return self._models.tagger(self.is_english, adapters)

    def similarity(self, pairs: Sequence[Pair], model: str) -> NDArray[np.float64]:
        """From 0 to 1 for each pair, by that cross-encoder."""
        known = self._similarities.setdefault(model, {})
        if fresh := [pair for pair in dict.fromkeys(pairs) if pair not in known]:
            values, cost = self._models.cross_encoder(model).similarity(fresh)
            known.update(zip(fresh, values, strict=True))
            self.costs.add(cost)
        return np.array([known[pair] for pair in pairs])

    def clusters(
        self,
        texts: Sequence[str] | None = None,
        *,
        strict: bool = True,
        question: str | None = None,
        quantized: bool = False,
    ) -> list[int]:
        """A meaning's number for each text (default: the samples, as answers to the prompt)."""
        if texts is None:
            texts = [sample.text for sample in self.samples()]
        asked = self.question if question is None else question
        return cluster_by_meaning(texts, asked, partial(self.nli, quantized=quantized), strict)

    @cached_property
    def is_english(self) -> bool:
        """Whether the English models suit this record."""
        # Only what is known before sampling, so that the choice cannot change between rounds.
        told = (turn for turn in self.record.messages if turn["role"] != "assistant")
        sources = self.context or map(message_text, told)
        return is_english([f"{self.response.text[:300]} {self.question}", *sources])

    @cached_property
    def request(self) -> Request:
        """What samples are drawn with, but for their seeds."""
        return Request(
            messages=self.prompt.messages,
            seeds=(),
            temperature=self.config.temperature,
            top_p=self.config.top_p,
            max_tokens=self.config.max_tokens,
            logprobs=bool(self._needs & LOGPROBS),
            fields=self.record.sample_fields,
        )

    def _generate(self, request: Request) -> Completion:
        if obstacle := why_not_repeated(request.fields):
            raise MissingEvidence(obstacle)
        completion = self._models.llm().generate(request)
        self.costs.add(completion.cost)
        self.notes.changes.update(completion.changes)
        return completion
