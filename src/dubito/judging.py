"""Run detectors on one record's evidence and write the report."""

import math
from collections.abc import Mapping
from typing import Any

from dubito.decisions import SHIPPED
from dubito.detectors.base import Detector, Explanation, Score, risk_of, tally_meanings
from dubito.errors import BackendError, MissingEvidence
from dubito.evidence import Evidence
from dubito.reports import Meaning, Sentence
from dubito.text.assertions import find_claims
from dubito.text.terms import terms


def judge(evidence: Evidence, detectors: Mapping[str, Detector]) -> dict[str, Any]:
    """A report's verdict fields. The first detector decides; the others only add scores."""
    first = next(iter(detectors))
    failures = {
        key: lack for key, detector in detectors.items() if (lack := evidence.lacks(detector.needs))
    }
    if len(failures) == len(detectors) and not evidence.has_response and evidence.can_sample:
        return {"status": "unknown", "reason": failures[first]}  # Before any money is spent.

    response = evidence.response
    fields: dict[str, Any] = {"response": response.generation.text}
    if response.declines:
        return fields | {"status": "declined", "reason": "The response declines to answer."}
    if fault := response.fault(cut_is_usable=True):
        status = "declined" if fault == "empty" else "unknown"
        return fields | {"status": status, "reason": f"The response is {fault}."}
    if response.is_cut:
        evidence.note("The response was cut off by the token limit; what it holds was judged.")

    scores = {}
    for key, detector in detectors.items():
        if key not in failures:
            try:
                with evidence.charge(key):
                    scores[key] = _score(detector, evidence)
            except (MissingEvidence, BackendError) as error:
                failures[key] = str(error)
    for key, reason in failures.items():
        if key != first:
            evidence.note(f"No score from {key}: {reason}")
    fields |= {
        "scores": {key: score.value for key, score in scores.items()},
        "sentences": _sentences(evidence, scores, first, detectors[first]),
        "meanings": next((score.meanings for score in scores.values() if score.meanings), []),
    }
    if first in failures:
        return fields | {"status": "unknown", "reason": failures[first]}
    risk = risk_of(detectors[first], scores[first].value)
    verdict = {"risk": risk, "decision": SHIPPED.decide(risk), "basis": scores[first].basis}
    return fields | {"status": "ok", **verdict}


def competing_meanings(evidence: Evidence) -> list[Meaning]:
    """Group the samples already taken by their first claim, which is where an answer stands."""
    samples = evidence.pool.take(evidence.samples_used)
    asked = frozenset(terms(evidence.question))
    leads = []
    for sample in samples:
        texts = [span.text for span in sample.sentences]
        leads.append(texts[0] if sample.declines else texts[find_claims(texts, asked).index(True)])
    return tally_meanings(leads, evidence.clusters(leads, strict=False))


def _score(detector: Detector, evidence: Evidence) -> Score:
    result = detector.score(evidence)
    score = result if isinstance(result, Score) else Score(float(result))
    if not all(map(math.isfinite, [score.value, *(score.sentences or ())])):
        raise MissingEvidence(f"{detector.name} gave a score that is not a finite number.")
    return score


def _sentences(
    evidence: Evidence, scores: Mapping[str, Score], first: str, detector: Detector
) -> list[Sentence]:
    deciding = scores.get(first)
    sentences = []
    for index, span in enumerate(evidence.sentences):
        own = {key: s.sentences[index] for key, s in scores.items() if s.sentences is not None}
        why = deciding.explanations[index] if deciding and deciding.explanations else Explanation()
        sentences.append(
            Sentence(
                **span._asdict(),
                # A detector of whole answers gives every sentence the answer's risk.
                risk=risk_of(detector, own.get(first, deciding.value)) if deciding else None,
                scores=own,
                doubtful=list(why.doubtful),
                instead=list(why.instead),
            )
        )
    return sentences
