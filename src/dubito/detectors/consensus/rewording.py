"""A second opinion on an explanation that the samples may give in other words.

Matching sentence with sentence finds invented names and numbers. It fails on two accounts of one
thing, which share their facts and divide them differently. The verifier reads a sample whole.
"""

from collections.abc import Sequence
from dataclasses import replace

from dubito.detectors.consensus.against_source import judged_texts
from dubito.detectors.consensus.panel import Panel
from dubito.detectors.consensus.rulings import Ruling
from dubito.detectors.consensus.sources import Verify
from dubito.pipeline.answers import Answer
from dubito.pipeline.evidence import Evidence
from dubito.text.terms import Word

_FEWEST_TERMS = 12
_SAMPLES_A_READING = 3
_LEAST_HOLDERS = 0.3
_LEAST_SHARED = 0.4


def is_only_reworded(panel: Panel) -> bool:
    """Whether the samples hold every name and number of a long answer, and many of its words."""
    keys = {
        word.term for claim in panel.claims for word in claim.new_words if _is_key(word, claim.text)
    }
    is_long = len(panel.claims) > 1 and len(panel.claimed) >= _FEWEST_TERMS
    if not is_long or 2 * len(panel.witnesses) <= panel.size:
        return False
    shared = sum(panel.holders[term] > 0 for term in panel.claimed) / len(panel.claimed)
    has_keys = all(panel.holders[key] >= _LEAST_HOLDERS * panel.size for key in keys)
    return has_keys and shared >= _LEAST_SHARED


def read_whole(
    evidence: Evidence, samples: Sequence[Answer], rulings: dict[int, Ruling], verify: Verify
) -> dict[int, Ruling]:
    """The rulings, less the doubt about what two separate groups of samples both back."""
    answers = [sample.text for sample in samples if not sample.declines]
    texts = judged_texts(evidence)
    doubted = [number for number, ruling in rulings.items() if ruling.is_doubted]
    risks = dict.fromkeys(doubted, 0.0)
    for group in answers[::2], answers[1::2]:
        findings = verify(group[:_SAMPLES_A_READING], texts, evidence.question)
        risks = {number: max(risk, findings[number].risk) for number, risk in risks.items()}
        lowered = {n: Ruling(risk) for n, risk in risks.items() if risk < rulings[n].risk}
        if not lowered:
            break
    return rulings | {
        number: replace(rulings[number], risk=ruling.risk) if ruling.is_doubted else ruling
        for number, ruling in lowered.items()
    }


def _is_key(word: Word, text: str) -> bool:
    """A figure, or a capital that does not merely open a sentence or follow a label."""
    if word.kind == "number":
        return text[word.start].isdigit()
    before = text[: word.start].rstrip()[-1:]
    return word.kind == "name" and (before.isalnum() or before == ",")
