"""Check each sentence with plain NLI, where no verifier was trained on the NLI model."""

from collections.abc import Sequence

from dubito.detectors.consensus.verdicts import infer
from dubito.detectors.consensus.verifier.by_words import WordMatch, match_words
from dubito.detectors.consensus.verifier.findings import Finding
from dubito.detectors.consensus.verifier.retrieval import SourceIndex, index_source
from dubito.pipeline.evidence import Evidence
from dubito.protocols import Pair
from dubito.text.question import as_statement, direct_question

_PREMISE_BYTES = 1100
_BARE_WORDS = 5
_NEUTRAL = 0.6
"""NLI calls much loose rewording neutral, so that counts for less than a contradiction."""


def verify_by_nli(
    evidence: Evidence, chunks: Sequence[str], texts: Sequence[str], question: str
) -> list[Finding]:
    """One finding per text. The false words are only those that the source lacks."""
    source = index_source(tuple(chunks))
    matched = list(match_words(chunks, texts, question))
    findings = [finding for finding, _ in matched]
    matches = {n: match for n, (finding, match) in enumerate(matched) if finding.claim}
    asked = direct_question(question)
    pairs = [
        Pair(
            _premise(source, match),
            as_statement(asked, match.text)
            if asked and not number and len(match.text.split()) <= _BARE_WORDS
            else match.text,
        )
        for number, match in matches.items()
    ]
    if not source.passages:
        return findings
    for (number, match), verdict in zip(matches.items(), infer(evidence, pairs), strict=True):
        risk = max(_NEUTRAL * verdict.neutral + verdict.contradiction, match.case().floor)
        opposed = verdict.contradiction / (verdict.neutral + verdict.contradiction or 1)
        findings[number] = findings[number]._replace(
            risk=risk,
            contradiction=max(opposed, findings[number].contradiction),
            false_words=match.false_words(risk),
        )
    return findings


def _premise(source: SourceIndex, match: WordMatch) -> str:
    """The best passages, and the one before the best, which resolves its pronouns."""
    ranked = [position for _, position in match.picks] or list(range(len(source.passages))[:20])
    chosen: set[int] = set()
    left = _PREMISE_BYTES
    for position in (*ranked[:3], *(max(0, best - 1) for best in ranked[:1]), *ranked[3:]):
        size = len(source.passages[position].text.encode())
        if position not in chosen and (size <= left or not chosen):
            chosen.add(position)
            left -= size
    return " ".join(source.passages[position].text for position in sorted(chosen))
