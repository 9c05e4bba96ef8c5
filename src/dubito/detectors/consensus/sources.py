"""The texts that an answer is held to: its context, or else its conversation."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

from dubito.detectors.consensus.verifier import Finding, SourcePassage
from dubito.pipeline.evidence import Evidence
from dubito.schema.records import Record, message_text
from dubito.schema.reports import Source
from dubito.text.language import language_of
from dubito.text.question import MAX_QUESTION_CHARACTERS, without_questions
from dubito.text.sentences import split_sentences
from dubito.text.terms import terms

Verify = Callable[[Sequence[str], Sequence[str], str], list[Finding]]
"""From chunks, sentences and a question to one finding per sentence."""

_LONGEST_QUOTE = 300
_BARE_TERMS = 4
_OPENING, _MOST_REMARKS = 1000, 2
"""A user who says more sentences than this before a question has brought a text."""
_BRINGS_TEXT = re.compile(r"[:：\"“「{]")
_TEXT_PARTS = ("text", "input_text", "output_text")


@dataclass(frozen=True)
class Chunk:
    """An item of the context or a message, and where the record has it."""

    text: str
    field: Literal["context", "prompt"]
    index: int
    role: str = ""


@dataclass(frozen=True)
class Sources:
    """A strict source is all there is: what it does not back is not accepted."""

    chunks: Sequence[Chunk]
    is_strict: bool

    @property
    def texts(self) -> list[str]:
        return [chunk.text for chunk in self.chunks]

    def cite(self, passage: SourcePassage) -> Source:
        """A passage as a result names it."""
        chunk, text = self.chunks[passage.chunk], passage.text
        quote = text if len(text) <= _LONGEST_QUOTE else f"{text[:_LONGEST_QUOTE]}…"
        return Source(
            field=chunk.field, index=chunk.index, start=passage.start, end=passage.end, text=quote
        )


def context_chunks(record: Record) -> list[Chunk]:
    """Blank items stay, so that citations count as the model did."""
    return [Chunk(text, "context", index) for index, text in enumerate(record.context or ())]


def message_chunks(record: Record) -> list[Chunk]:
    """What the model was told. Its own earlier turns are no evidence."""
    return [
        Chunk(message_text(turn), "prompt", index, turn["role"])
        for index, turn in enumerate(record.messages)
        if turn["role"] != "assistant"
    ]


def conversation(evidence: Evidence) -> Sources | None:
    """The messages as a source; None if they hold nothing that could back or contradict.

    A bare request is the usual prompt, and reading it would only cost time.
    """
    told = message_chunks(evidence.record)
    last = next((chunk for chunk in reversed(told) if chunk.role == "user"), None)
    chunks = [
        replace(chunk, text=without_questions(chunk.text)) if chunk.role == "user" else chunk
        for chunk in told
        if chunk is not last or not _only_asks(chunk.text, evidence)
    ]
    chunks = [chunk for chunk in chunks if chunk.text.strip()]
    said = f"{evidence.response.text} {evidence.question}"
    wanted = frozenset(terms(said))
    bears = any(
        chunk.role in ("tool", "function")
        or (chunk.role == "user" and len(split_sentences(chunk.text[:_OPENING])) > _MOST_REMARKS)
        or not all(map(wanted.isdisjoint, map(terms, chunk.text.splitlines())))
        or language_of(chunk.text) != language_of(said)
        for chunk in chunks
    )
    return Sources(chunks, is_strict=False) if bears else None


def _only_asks(message: str, evidence: Evidence) -> bool:
    """Whether the last message is a request, such as "Describe the dam", and brings no text."""
    if len(message) > MAX_QUESTION_CHARACTERS:
        return False
    # "True" or "Lyon" seems backed by any short request that mentions it, so samples decide those.
    is_bare = not evidence.fields and len(terms(evidence.response.text)) <= _BARE_TERMS
    if is_bare and (evidence.record.samples or evidence.can_sample):
        return True
    return len(split_sentences(message)) == 1 and not _BRINGS_TEXT.search(message)


def unread_parts(messages: Iterable[Mapping[str, Any]]) -> list[str]:
    """The kinds of content, such as `image_url`, that the messages hold beside text."""
    contents = (turn.get("content") for turn in messages)
    parts = (part for content in contents if isinstance(content, list | tuple) for part in content)
    kinds = (part.get("type") for part in parts if isinstance(part, Mapping))
    return sorted({str(kind) for kind in kinds if kind and kind not in _TEXT_PARTS})
