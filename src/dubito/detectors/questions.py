"""Questions that a statement answers, written by the language model.

The answers are picked first. Asked for a question alone, a small model strays from the statement.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

from dubito.models.asking import chat
from dubito.pipeline.claims import Statement
from dubito.pipeline.evidence import Evidence
from dubito.text.terms import terms, words

_PICK = (
    "Copy the key facts from the statement, each in as few words as possible, and put them all on "
    "one line with | between them."
)
_PICK_EXAMPLES = [
    ({"Statement": "Mira Voss was born in Delft in 1921."}, "Delft | 1921"),
    ({"Statement": "He was a Danish painter."}, "Danish | painter"),
    ({"Statement": "The Aare flows through Bern."}, "Bern"),
]
_ASK = (
    "Write one open question about the statement that has the given answer. Keep the answer out "
    "of the question, and use the statement's language."
)
_ASK_EXAMPLES = [
    ({"Said before": before, "Statement": statement, "Answer": answer}, question)
    for before, statement, answer, question in [
        ("", "Mira Voss was born in Delft in 1921.", "Delft", "Where was Mira Voss born?"),
        ("", "It has housed a library since 1970.", "1970", "Since when has it housed a library?"),
        ("Jens Holm is 40.", "He is a Danish painter.", "painter", "What is Jens Holm's job?"),
        ("", "She joined Philips and Shell.", "Philips", "Which company did she join?"),
    ]
]

_ANY_QUESTION = r"[^\n?？]{2,160}[?？]"
# In English, a question that begins so cannot be answered with yes or no.
_OPEN_QUESTION = (
    r"(?:(?:In|At|On|To|For|From|With|By|Of|Since|Until|During|Under) (?:wh(?:at|ich|om|en)|how)"
    r"|Wh(?:o|om|ose|at|en|ere|ich|y)|How)[ '][^\n?]{2,160}\?"
)
_MOST_ANSWER_WORDS = 6
_SPARE = 3


class Question(NamedTuple):
    """A question, and the statement's own answer."""

    text: str
    expected: str


def write_questions(
    evidence: Evidence, statements: Sequence[Statement], tries: int, *, in_context: bool = False
) -> list[list[Question]]:
    """For each statement, the usable ones of `tries` questions. The rest are counted in a note.

    With `in_context` the writer sees the request and the earlier statements, and so who "he" is.
    """
    request = evidence.question if in_context else evidence.question_if_needed
    texts = [statement.text for statement in statements]
    before = [" ".join(texts[:n]) if in_context else "" for n in range(len(texts))]
    answers = _pick_answers(evidence, texts, request, tries)
    pattern = _OPEN_QUESTION if evidence.is_english else _ANY_QUESTION
    questions: list[list[Question]] = [[] for _ in statements]
    # A statement's tries are shared out among its answers.
    shares = [
        (number, answer, len(range(place, tries, len(own))))
        for number, own in enumerate(answers)
        for place, answer in enumerate(own)
    ]
    for count in sorted({share for *_, share in shares}):
        asked = [(number, answer) for number, answer, share in shares if share == count]
        cases = [
            {"Request": request, "Said before": before[n], "Statement": texts[n], "Answer": answer}
            for n, answer in asked
        ]
        prompts = [chat(_ASK, case, _ASK_EXAMPLES) for case in cases]
        found: list[list[str]] = [[] for _ in asked]
        # No pattern keeps the answer out of a question, so where some gave it away, more are drawn.
        for size in (count, _SPARE * count):
            short = [place for place, own in enumerate(found) if len(own) < count]
            drawn = evidence.interview.draw([prompts[place] for place in short], size, pattern)
            for place, lines in zip(short, drawn, strict=True):
                found[place] = [q for q in lines if q and _asks_for(q, asked[place][1])][:count]
        for (number, answer), own in zip(asked, found, strict=True):
            questions[number] += [Question(text, answer) for text in own]
    total = tries * len(statements)
    evidence.notes.unusable(total - sum(map(len, questions)), total, "questions were malformed")
    return questions


def _asks_for(line: str, answer: str) -> bool:
    """Whether it is a question, and does not give its answer away."""
    return line.rstrip('"”*').endswith(("?", "？")) and not set(terms(answer)) <= set(terms(line))


def _pick_answers(
    evidence: Evidence, statements: Sequence[str], request: str, most: int
) -> list[list[str]]:
    """Excerpts of each statement that hold something which the request does not."""
    prompts = [chat(_PICK, {"Statement": text}, _PICK_EXAMPLES) for text in statements]
    held = [set(terms(text)) for text in statements]
    news = [own - set(terms(request)) or own for own in held]
    lines = evidence.interview.answer(prompts, list(map(_excerpts, statements, news, strict=True)))
    answers = []
    for line, own, new in zip(lines, held, news, strict=True):
        parts = {frozenset(terms(part)): part.strip() for part in (line or "").split("|")}
        answers.append([text for its, text in parts.items() if its <= own and its & new][:most])
    return answers


def _excerpts(statement: str, new: set[str]) -> str:
    """A pattern for a list of the statement's phrases that begin and end with a new term."""
    found = words(statement)
    one = "|".join(
        re.escape(statement[first.start : last.end])
        for start, first in enumerate(found)
        for last in found[start : start + _MOST_ANSWER_WORDS]
        if first.term in new and last.term in new
    )
    return rf"(?:{one})(?: \| (?:{one})){{0,3}}"
