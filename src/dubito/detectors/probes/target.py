"""What an entropy probe is trained to predict."""

from dataclasses import dataclass
from typing import ClassVar

from dubito.detectors.entropy import DiscreteSemanticEntropy
from dubito.maths.entropy import discrete_semantic_entropy
from dubito.pipeline.claims import asserting
from dubito.pipeline.detector import Score
from dubito.pipeline.evidence import Evidence
from dubito.pipeline.meanings import tally_meanings


@dataclass(frozen=True)
class FirstClaimEntropy(DiscreteSemanticEntropy):
    """The entropy of the samples' first claims.

    The paper's answers are a phrase or a sentence. Whole paragraphs almost never entail each other,
    so their entropy is high whatever the model knows, and comparing them takes far longer.
    """

    version: ClassVar[str] = "first-claim"

    def score(self, evidence: Evidence) -> Score:
        texts = []
        for sample in evidence.samples():
            claims = asserting([span.text for span in sample.sentences], evidence.question)
            texts.append(claims[0].text if claims else sample.text)
        clusters = evidence.clusters(texts, strict=self.strict, quantized=True)
        return Score(discrete_semantic_entropy(clusters), meanings=tally_meanings(texts, clusters))
