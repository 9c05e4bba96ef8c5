"""Manakul et al., "SelfCheckGPT" (arXiv 2303.08896). A passage's score is its sentences' mean."""

import math
import re
from collections import Counter
from dataclasses import dataclass
from statistics import fmean
from typing import ClassVar, Literal

from pydantic import NonNegativeFloat, PositiveInt

from dubito.detectors.base import Score
from dubito.errors import MissingEvidence
from dubito.evidence import Evidence, Need
from dubito.maths.logistic import sigmoid
from dubito.protocols import CONTRADICTION, ENTAILMENT, Pair

# Close to spaCy's English tokens: clitics and punctuation stand alone.
_TOKEN = re.compile(
    r"[\u3040-\u30ff\u3400-\u9fff]|(?:[a-z]\.){2,}|\d+(?:[.,:]\d+)+|\w+(?=n['’]t\b)|n['’]t\b"
    r"|['’](?:s|re|ve|ll|d|m)\b|[^\W\u3040-\u30ff\u3400-\u9fff]+|\S"
)


@dataclass(frozen=True)
class SelfCheckNli:
    """Mean probability, over samples, of contradiction as against entailment; 0 to 1.

    The paper's text makes the sample the premise. Its code, which gave the published figures,
    makes the sentence the premise, and so does the default here.
    """

    name: ClassVar[str] = "selfcheck-nli"
    cost: ClassVar[str] = "N samples; N long NLI pairs a sentence"

    premise: Literal["sentence", "source"] = "sentence"
    against: Literal["samples", "context"] = "samples"

    @property
    def needs(self) -> tuple[Need, ...]:
        return self.against, "nli"

    def score(self, evidence: Evidence) -> Score:
        if self.against == "context":
            sources = ["\n\n".join(evidence.context)]
        else:
            sources = [sample.text for sample in evidence.samples()]
        pairs = [
            Pair(span.text, source, source_is_hypothesis=True)
            if self.premise == "sentence"
            else Pair(source, span.text)
            for span in evidence.sentences
            for source in sources
        ]
        logits = evidence.nli(pairs)
        margins = (logits[:, CONTRADICTION] - logits[:, ENTAILMENT]).reshape(-1, len(sources))
        scores = [fmean(map(sigmoid, row)) for row in margins]
        return Score(fmean(scores), scores, basis=[self.against])


@dataclass(frozen=True)
class SelfCheckNgram:
    """Surprise of a sentence's n-grams under counts from the response and samples; 0 and up.

    As in the authors' code, an n-gram's probability is its joint frequency, and the passage's
    score under `reduce=mean` is the mean over all its tokens.
    """

    name: ClassVar[str] = "selfcheck-ngram"
    needs: ClassVar[tuple[Need, ...]] = ("samples",)
    cost: ClassVar[str] = "N samples"

    n: PositiveInt = 1
    reduce: Literal["max", "mean"] = "max"
    smoothing: NonNegativeFloat = 0.0

    def score(self, evidence: Evidence) -> Score:
        judged = [self._ngrams(span.text) for span in evidence.sentences]
        if not all(judged):
            raise MissingEvidence("A given sentence is blank, so it has no n-grams.")
        counts = Counter(ngram for sentence in judged for ngram in sentence)
        for sample in evidence.samples():
            for span in sample.sentences:
                counts.update(self._ngrams(span.text))
        vocabulary = len({ngram[-1] for ngram in counts}) + 1
        total = counts.total() + self.smoothing * vocabulary
        surprises = [
            [math.log(total / (counts[ngram] + self.smoothing)) for ngram in sentence]
            for sentence in judged
        ]
        if self.reduce == "max":
            scores = [max(sentence) for sentence in surprises]
            return Score(fmean(scores), scores)
        overall = fmean(surprise for sentence in surprises for surprise in sentence)
        return Score(overall, [fmean(sentence) for sentence in surprises])

    def risk(self, score: float) -> float:
        # The score grows with the amount of text, so no fixed map suits every length. This one
        # errs toward doubt: a word that no sample of a one-word answer holds is not accepted.
        return sigmoid(score - 3.0)

    def _ngrams(self, sentence: str) -> list[tuple[str, ...]]:
        tokens = ["<s>"] * (self.n - 1) + _TOKEN.findall(sentence.lower())
        return list(zip(*(tokens[shift:] for shift in range(self.n)), strict=False))
