"""SelfCheckGPT with multiple-choice questions (MQAG)."""

import math
import random
from dataclasses import dataclass, replace
from statistics import fmean
from typing import ClassVar, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import PositiveInt

from dubito.detectors.questions import Question, write_questions
from dubito.detectors.selfcheck.sources import Variant
from dubito.maths.logistic import sigmoid
from dubito.models.asking import Fields, chat
from dubito.pipeline.claims import asserting
from dubito.pipeline.detector import Score, score_sentences
from dubito.pipeline.evidence import Evidence
from dubito.pipeline.needs import Need
from dubito.text.terms import wording

_LETTERS = ("A", "B", "C", "D")
_DISTRACT = "Give four short answers that are plausible and wrong, on one line with | between them."
_DISTRACT_EXAMPLES = [
    ({"Text": text, "Question": question, "Right answer": right}, " | ".join(wrong.split()))
    for text, question, right, wrong in [
        ("Voss left Delft for Oslo.", "Which city did Voss leave?", "Delft", "Oslo Ghent Ede Bonn"),
        ("The bridge opened in 1932.", "When did it open?", "1932", "1957 1890 1928 1904"),
        ("He was a Danish painter.", "What was his job?", "painter", "surgeon poet sailor judge"),
    ]
]
_SOURCE = {"Source": "The steel bridge opened in June 1932."}
_PICK = "Answer the question from the source. Reply with the letter of one option."
_PICK_EXAMPLES = [
    (_SOURCE | {"Question": question} | dict(zip(_LETTERS, options.split(), strict=True)), letter)
    for question, options, letter in [
        ("When did it open?", "1957 1890 1932 1904", "C"),
        ("What is it made of?", "stone steel wood rope", "B"),
    ]
]
_ANSWERABLE = "Does the source hold an answer to the question? Reply with one word: Yes or No."
_ANSWERABLE_EXAMPLES = [
    (_SOURCE | {"Question": "Who designed it?"}, "No"),
    (_SOURCE | {"Question": "When did it open?"}, "Yes"),
]
_DISTRACTOR_TRIES = 2
_FOUR_OPTIONS = r"[^\s|][^\n|]{0,60}(?: \| [^\s|][^\n|]{0,60}){3}"
# In the paper, 4 in 5 samples agree with a true sentence, and 4 in 5 differ from a false one.
_LOG_ODDS_PER_SAMPLE = math.log(4)


def bayesian_doubt(agreeing: float, differing: float) -> float:
    """The chance that a sentence is false, from counts of samples, which may be fractions."""
    return sigmoid((differing - agreeing) * _LOG_ODDS_PER_SAMPLE)


@dataclass(frozen=True)
class SelfCheckQa(Variant):
    """How far the samples answer questions about a sentence unlike the response; 0 to 1.

    The model writes multiple-choice questions, each with three distractors. It picks an option
    given the response and given each sample, and says whether the sample can answer at all. With m
    and d the summed answerability of the samples that agree and differ, a question scores
    sigmoid((d − m) ln 4). A question with too few distinct options is dropped.

    `counting=bayes` counts each sample as 0 or 1, and `counting=share` then takes d / (m + d). Both
    give 0.5 to a question that the response itself cannot answer.
    """

    name: ClassVar[str] = "selfcheck-qa"
    also_needs: ClassVar[tuple[Need, ...]] = ("model",)
    cost: ClassVar[str] = "N samples; up to 10 N + 20 LLM calls a sentence"
    version: ClassVar[str] = "3"

    questions: PositiveInt = 5
    """For each sentence."""
    counting: Literal["soft", "bayes", "share"] = "soft"
    """How the samples are counted."""

    def score(self, evidence: Evidence) -> Score:
        sources = [source.text for source in self.sources(evidence)]
        statements = asserting([span.text for span in evidence.sentences], evidence.question)
        written = write_questions(evidence, statements, self.questions)
        asked = [(s.sentence, q) for s, own in zip(statements, written, strict=True) for q in own]
        quizzes = _add_options(evidence, asked)
        doubts: dict[int, list[float]] = {statement.sentence: [] for statement in statements}
        taken = _take(evidence, [quiz for _, quiz in quizzes], sources, self.counting != "soft")
        for (sentence, _), picks, answerable in zip(quizzes, *taken, strict=True):
            readable = ~np.isnan(picks + answerable)
            if readable[0] and readable[1:].mean() > 0.5:
                doubts[sentence].append(self._doubt(picks[readable], answerable[readable]))
        scores = {sentence: fmean(own) if own else None for sentence, own in doubts.items()}
        # A sentence that claims nothing cannot be false, and must not dilute the others.
        found = score_sentences(list(scores.values()), basis=[self.against])
        return replace(
            found, sentences=[scores.get(n, 0.0) for n in range(len(evidence.sentences))]
        )

    def _doubt(self, picks: NDArray[np.float64], answerable: NDArray[np.float64]) -> float:
        """The response comes first. A question that it cannot answer says nothing about it."""
        if answerable[0] < 0.5:
            return 0.5
        agrees = picks[1:] == picks[0]
        weights = answerable[1:] if self.counting == "soft" else answerable[1:] >= 0.5
        agreeing, differing = float(weights[agrees].sum()), float(weights[~agrees].sum())
        if self.counting == "share" and agreeing + differing:
            return differing / (agreeing + differing)
        return bayesian_doubt(agreeing, differing)


def _add_options(evidence: Evidence, asked: list[tuple[int, Question]]) -> list[tuple[int, Fields]]:
    """The questions for which the model finds three distinct distractors."""
    text = evidence.response.text
    cases = [{"Text": text, "Question": q.text, "Right answer": q.expected} for _, q in asked]
    prompts = [chat(_DISTRACT, case, _DISTRACT_EXAMPLES) for case in cases]
    quizzes: list[tuple[int, Fields]] = []
    for (sentence, question), lines in zip(
        asked, evidence.interview.draw(prompts, _DISTRACTOR_TRIES, _FOUR_OPTIONS), strict=True
    ):
        listed = (part.strip() for line in lines for part in (line or "").split("|"))
        others = {wording(text): text for text in listed if wording(text)}
        others.pop(wording(question.expected), None)
        options = [question.expected, *others.values()][: len(_LETTERS)]
        if len(options) == len(_LETTERS):
            random.Random(question.text).shuffle(options)  # Models favour a position.
            quizzes.append(
                (sentence, {"Question": question.text, **dict(zip(_LETTERS, options, strict=True))})
            )
    evidence.notes.unusable(len(asked) - len(quizzes), len(asked), "questions got too few options")
    return quizzes


def _take(
    evidence: Evidence, quizzes: list[Fields], sources: list[str], tests_response: bool
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Per quiz: the option picked given the response and each source, and whether each can answer.

    Unless `tests_response`, the response is taken to answer its own questions.
    """
    texts = [evidence.response.text, *sources]
    tested = texts if tests_response else sources
    request = {"The source replies to": evidence.question_if_needed}
    prompts = [
        chat(_PICK, {**request, "Source": text, **quiz}, _PICK_EXAMPLES)
        for quiz in quizzes
        for text in texts
    ]
    chances = evidence.interview.choose(prompts, _LETTERS)
    picks = np.where(np.isnan(chances[:, 0]), np.nan, chances.argmax(1))
    prompts = [
        chat(
            _ANSWERABLE,
            {**request, "Source": text, "Question": quiz["Question"]},
            _ANSWERABLE_EXAMPLES,
        )
        for quiz in quizzes
        for text in tested
    ]
    answerable = 1 - evidence.interview.chance_of_no(prompts, soft=True)
    unreadable = np.isnan(np.concatenate([picks, answerable]))
    evidence.notes.unusable(int(unreadable.sum()), len(unreadable), "replies named no option")
    untested = np.ones((len(quizzes), len(texts) - len(tested)))
    return picks.reshape(-1, len(texts)), np.hstack([untested, answerable.reshape(-1, len(tested))])
