"""The long-form procedure of Farquhar et al. (Nature 630, 2024)."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import ClassVar

from pydantic import PositiveInt

from dubito.detectors.questions import Question, write_questions
from dubito.maths.entropy import discrete_semantic_entropy
from dubito.models.asking import chat
from dubito.pipeline.detector import Detector, Score, score_claims, surprise_to_risk
from dubito.pipeline.evidence import Evidence
from dubito.pipeline.needs import Need
from dubito.text.assertions import is_refusal

_INSTRUCTION = (
    "The question is about the subject of the request and of the notes. Answer it from them or "
    "your own knowledge, in as few words as you can and in its language, or else reply: unknown."
)
_EXAMPLES = [
    (
        {
            "Request": "Who was Marie Curie?",
            "Notes": "Marie Curie was a physicist.",
            "Question": "Where was she born?",
        },
        "Warsaw",
    ),
    ({"Request": "Describe the Eiffel Tower.", "Question": "When did it open?"}, "1889"),
]
_SHORT_LINE = r"\S[^\n]{0,159}"
_REFUSAL = re.compile("unknown|unclear|not provided|not available|未知|不详", re.IGNORECASE)

Answered = tuple[Question, list[str]]


@dataclass(frozen=True)
class ClaimEntropy(Detector):
    """Semantic entropy of new answers to questions about each claim; 0 to ln(answers + 1).

    The model splits each sentence into claims, unless the record gives `claims`. A split that
    invents a name or a number, or changes a negation, is not used. If it loses words, the sentence
    is judged too.

    The model then copies each claim's key facts, and writes questions that have them as answers. It
    answers each question again without seeing the claim. A question scores the discrete semantic
    entropy of the key fact and the new answers, clustered non-strictly. A claim scores the mean of
    its questions, and a sentence or a response scores as its most doubtful claim.
    """

    name: ClassVar[str] = "claim-entropy"
    needs: ClassVar[tuple[Need, ...]] = ("model", "nli")
    cost: ClassVar[str] = "1 LLM call a sentence; up to 17 and 72 NLI pairs a claim"
    version: ClassVar[str] = "3"
    risk = staticmethod(surprise_to_risk)

    questions: PositiveInt = 6
    """For each claim."""
    answers: PositiveInt = 3
    """New answers to each question."""
    refusals: PositiveInt = 3
    """So many refusals give a question the top score. The paper's code uses 2."""

    def score(self, evidence: Evidence) -> Score:
        entropies = [
            [self._entropy(evidence, *answered) for answered in own]
            for own in ask_again(evidence, self.questions, self.answers)
        ]
        return score_claims(evidence, [fmean(own) if own else None for own in entropies])

    def _entropy(self, evidence: Evidence, question: Question, answers: list[str]) -> float:
        refused = sum(bool(_REFUSAL.search(answer)) or is_refusal(answer) for answer in answers)
        if refused >= min(self.refusals, len(answers)):
            return math.log(len(answers) + 1)
        clusters = evidence.clusters([question.expected, *answers], strict=False, question="")
        return discrete_semantic_entropy(clusters)


def ask_again(evidence: Evidence, tries: int, count: int) -> list[Sequence[Answered]]:
    """Each claim's questions, with `count` answers given in sight of the earlier claims alone."""
    claims = evidence.claims
    asked = [
        (number, question)
        for number, own in enumerate(write_questions(evidence, claims, tries, in_context=True))
        for question in own
    ]
    prompts = []
    for number, question in asked:
        notes = " ".join(claim.text for claim in claims[:number])
        fields = {"Request": evidence.prompt.request, "Notes": notes, "Question": question.text}
        prompts.append(chat(_INSTRUCTION, evidence.prompt.history | fields, _EXAMPLES))
    answered: list[list[Answered]] = [[] for _ in claims]
    for (number, question), lines in zip(
        asked, evidence.interview.draw(prompts, count, _SHORT_LINE), strict=True
    ):
        if len(answers := list(filter(None, lines))) == count:
            answered[number].append((question, answers))
    lost = len(asked) - sum(map(len, answered))
    evidence.notes.unusable(lost, len(asked), "questions got an empty or cut answer")
    return list(answered)
