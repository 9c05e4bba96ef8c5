"""Short examples derived from other data: bare answers, one-line edits, and single sentences.

Labelled sets hold long answers with loose errors. Apps also send three words with one wrong.
"""

import random
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

from dubito.text.sentences import split_sentences
from dubito.text.terms import words
from training.verifier.examples import Example, Mark, read_rows

_AUXILIARY = re.compile(r"\b(?:is|was|are|were|has been|will|could|should)\b(?P<not> not)?")
_NAME = re.compile(r"(?<=[a-z,] )[A-Z][a-z]+(?: [A-Z][a-z]+)*|^[A-Z][a-z]+(?: [A-Z][a-z]+)+")
_NEGATION = re.compile(r"n['’]t\b|\b(?:not?|nicht|keine?|pas|não)\b|没有|未|ません")
_NUMBER = re.compile(r"\d+(?:[.,]\d+)*")
_INSTRUCTIONS = """You are a helpful assistant.|Answer in a few words.|Be brief and friendly.
You are an expert tutor in history and science.|Never make things up.|Reply in plain text.
If you do not know, say so.|You are Pip, the chat assistant of a travel agency.|Use Markdown.
Do not give legal or medical advice.|Answer in the user's language.|Today is 3 March 2026.
Keep every answer under 100 words.|Hi there!|Use only the documents that you are given.""".replace(
    "\n", "|"
).split("|")
_OPPOSITES = [
    pair.split("/")
    for pair in """before/after more/less most/least first/last north/south east/west higher/lower
    increase/decrease increased/decreased largest/smallest large/small early/late above/below
    won/lost with/without some/all many/all often/always usually/never may/must inside/outside
    public/private began/ended maximum/minimum over/under""".split()
]


def in_pairs(templates: list[Example]) -> Iterator[Example]:
    """Two questions on one source asked and answered together, which reads the source once."""
    for one, other in pairwise(templates):
        if (one.group, one.language) == (other.group, other.language):
            response = f"{one.response}\n\n{other.response}"
            yield replace(one, question=f"{one.question} {other.question}", response=response)


def bare_answers(data: Path, rng: random.Random, chinese: bool) -> Iterator[Example]:
    """XQuAD's answers, right, or taken from another question on the same paragraph."""
    english = read_rows(data, "questions_squad")
    translated = {row["id"].partition("-")[2]: row for row in read_rows(data, "questions_squad_zh")}
    paragraphs = defaultdict(list)
    for row in english:
        paragraphs[row["context"]].append((row, translated[row["id"].partition("-")[2]]))
    groups = [rows for rows in paragraphs.values() if len(rows) > 1]
    while True:
        rows = rng.choice(groups)
        rows = rng.sample(rows, len(rows))
        written_in, asked_in = rng.choice([(1, 1), (1, 1), (0, 1), (1, 0)]) if chinese else (0, 0)
        right, *others = (row[asked_in]["references"][0] for row in rows)
        rivals = [
            (number, other)
            for number, other in enumerate(others, 1)
            if other.lower() not in right.lower() and right.lower() not in other.lower()
        ]
        if not rivals:
            continue
        number, rival = min(rivals, key=lambda pair: _shape(pair[1]) != _shape(right))
        needed = [rows[n][written_in]["references"][0] for n in (0, number)]
        source = _around(rows[0][written_in]["context"], needed)
        is_wrong = rng.random() < 0.5
        answer = (rival if is_wrong else right) + rng.choice(["", "", "。" if asked_in else "."])
        marks = [Mark(0, len(answer), "contradicted")] * is_wrong
        yield Example("answers", source, (source,), rows[0][asked_in]["prompt"], answer, marks)


def _shape(answer: str) -> tuple[bool, bool]:
    return any(map(str.isdigit, answer)), answer[:1].isupper()


def _around(paragraph: str, answers: list[str]) -> str:
    """The sentences that hold these answers, each with the one before it."""
    sentences = [span.text for span in split_sentences(paragraph)]
    holding = {n for n, text in enumerate(sentences) if any(a in text for a in answers)}
    kept = sorted(holding | {max(0, n - 1) for n in holding})
    return " ".join(sentences[n] for n in kept) or paragraph


def edited_copies(data: Path, rng: random.Random, chinese: bool) -> Iterator[Example]:
    """A sentence of the source as it stands, or with one small thing changed."""
    names = ["questions_squad_zh"] if chinese else ["questions_squad", "factcg"]
    paragraphs = sorted({row["context"] for name in names for row in read_rows(data, name)})
    while True:
        sentences = [span.text for span in split_sentences(rng.choice(paragraphs))]
        at = rng.randrange(len(sentences))
        sentence, before, after = sentences[at], rng.randint(0, 1), rng.randint(0, 1)
        source = " ".join(sentences[max(0, at - before) : at + 1 + after])
        if not 20 < len(sentence) < 170 or len(source) > 400:
            continue
        edits = [] if rng.random() < 0.4 else _edits(sentence, source, rng)
        yield _apply(Example("copies", source, (source,), "", sentence), edits)


def edited_answers(examples: list[Example], rng: random.Random) -> Iterator[Example]:
    """Real right answers, with one small thing changed in one sentence."""
    right = [example for example in examples if not example.is_wrong]
    while True:
        example = rng.choice(right)
        text, start, _ = rng.choice(split_sentences(example.response))
        # What is said of the passages themselves may stay true with another number.
        if "assage" not in text and (edits := _edits(text, "", rng)):
            yield _apply(example, [(start + a, start + b, new) for a, b, new in edits])


def _apply(example: Example, edits: list[tuple[int, int, str]]) -> Example:
    text, marks, shift = example.response, [], 0
    for start, end, new in edits:
        text = text[: start + shift] + new + text[end + shift :]
        marks.append(Mark(start + shift, start + shift + len(new), "contradicted"))
        shift += len(new) - (end - start)
    return replace(example, response=text, marks=marks)


def _edits(sentence: str, source: str, rng: random.Random) -> list[tuple[int, int, str]]:
    """One change that makes the sentence false, as replacements in order; or none."""
    options = []
    for pattern in (_NAME, _NUMBER):
        found = list(pattern.finditer(sentence))
        if len(found) > 1:
            a, b = sorted(rng.sample(found, 2), key=re.Match.start)
            between = sentence[a.end() : b.start()]
            # The members of a list can change places and stay true.
            if a[0] not in b[0] and b[0] not in a[0] and not re.search(",|、|and|or|和", between):
                options += [[(*a.span(), b[0]), (*b.span(), a[0])]] * 3
        for own in rng.sample(found, min(1, len(found))):
            if rivals := [text for text in pattern.findall(source) if text not in sentence]:
                options.append([(*own.span(), rng.choice(rivals))])
            if pattern is _NUMBER:
                options += [[(*own.span(), near_miss(own[0], rng))]] * 2
    if verb := _AUXILIARY.search(sentence):
        head, _, rest = verb[0].partition(" ")
        flipped = verb[0][:-4] if verb["not"] else f"{head} not {rest}".strip()
        options.append([(*verb.span(), flipped)])
    for pair in _OPPOSITES:
        for own, other in (pair, pair[::-1]):
            if own not in ("all", "always", "must") and (word := re.search(rf" {own} ", sentence)):
                options.append([(word.start() + 1, word.end() - 1, other)])
    return rng.choice(options) if options else []


def near_miss(value: str, rng: random.Random) -> str:
    """The value with one digit changed, or two neighbours swapped."""
    at = rng.choice([place for place, character in enumerate(value) if character.isdigit()])
    pair = value[at : at + 2]
    if pair.isdigit() and len(set(pair)) == 2 and (at or pair[1] != "0") and rng.random() < 0.4:
        return value[:at] + pair[::-1] + value[at + 2 :]
    return value[:at] + rng.choice("123456789".replace(value[at], "")) + value[at + 1 :]


def one_sentence(example: Example, rng: random.Random) -> Example:
    """One sentence of a response on its own, so that no verdict leans on a long answer."""
    spans = [s for s in split_sentences(example.response) if len(words(s.text)) > 2 or not s.start]
    if not spans:
        return example
    text, start, end = rng.choice(spans)
    if start and text.lower().startswith(("it ", "they ", "he ", "she ", "this ", "that ")):
        start = 0
    question = example.question if not start or rng.random() < 0.5 else ""
    source = example.source if question else (*example.source, example.question)
    return replace(_part(example, start, end), source=source, question=question)


def cropped(example: Example, rng: random.Random) -> Example:
    """A few sentences in a row, for which another excerpt of the source is found."""
    spans = split_sentences(example.response)
    run = spans[rng.randrange(max(1, len(spans) - 2)) :][: rng.randint(2, 5)]
    return _part(example, run[0].start, run[-1].end)


def _part(example: Example, start: int, end: int) -> Example:
    marks = [
        mark._replace(start=mark.start - start, end=mark.end - start)
        for mark in example.marks
        if mark.start < end and mark.end > start
    ]
    return replace(example, response=example.response[start:end], marks=marks)


def unrelated(examples: Iterator[Example], rng: random.Random) -> Iterator[Example]:
    """Answers with another answer's source, or with no facts, as when retrieval fails."""
    for example, other in pairwise(examples):
        asides = [mark for mark in example.marks if mark.kind == "aside"]
        claims = [
            Mark(span.start, span.end, "unsupported")
            for span in split_sentences(example.response)
            if not any(mark.start < span.end and mark.end > span.start for mark in asides)
        ]
        # A long question may itself hold the facts, and to say that there are none would be right.
        if len(example.question) < 80 and not _NEGATION.search(example.response):
            source = rng.choice([other.source, other.source, _no_facts(example.question, rng)])
            yield replace(example, source=source, marks=asides + claims)


def from_memory(data: Path, rng: random.Random, chinese: bool) -> Iterator[Example]:
    """General knowledge, in a sentence or a few words, where the source has no facts at all."""
    rows = read_rows(data, "questions_squad_zh" if chinese else "questions_squad")
    while True:
        row = rng.choice(rows)
        question, answer = row["prompt"], row["references"][0]
        holders = [span.text for span in split_sentences(row["context"]) if answer in span.text]
        if holders and rng.random() < 0.6:
            answer = holders[0]
        marks = [Mark(0, len(answer), "unsupported")]
        yield Example("memory", question, _no_facts(question, rng), question, answer, marks)


def _no_facts(question: str, rng: random.Random) -> tuple[str, ...]:
    instructions = " ".join(rng.sample(_INSTRUCTIONS, rng.randint(1, 3)))
    return rng.choice([(instructions,), (instructions, question), (question or "?",)])
