"""Judge the sentences of a response against its context or its conversation."""

from collections.abc import Sequence
from dataclasses import replace

from dubito.detectors.consensus.actions import announces_its_call
from dubito.detectors.consensus.citations import check_citations, without_citations
from dubito.detectors.consensus.exact_values import check_values
from dubito.detectors.consensus.references import (
    field_citations,
    listed_references,
    own_confidence,
    without_tags,
)
from dubito.detectors.consensus.rulings import UNBACKED, Ruling, doubtful_value, doubtful_words
from dubito.detectors.consensus.sources import Sources, Verify
from dubito.detectors.consensus.verifier import Finding
from dubito.detectors.consensus.verifier.retrieval import index_source
from dubito.detectors.consensus.verifier.wording import Alignment, readable
from dubito.detectors.consensus.votes import is_prose
from dubito.detectors.consensus.weighing import weighed
from dubito.pipeline.detector import Explanation
from dubito.pipeline.evidence import Evidence
from dubito.pipeline.thresholds import ACCEPT_RISK
from dubito.schema.reports import Alternative
from dubito.text.assertions import overlooks
from dubito.text.json_fields import JsonField
from dubito.text.markdown import is_image
from dubito.text.question import chosen_statement, direct_question, only_repeats
from dubito.text.sentences import Span

_EVEN_ODDS = 0.5


def judged_texts(evidence: Evidence) -> list[str]:
    """Each sentence as the verifier is given it. A field of JSON is a line of plain words."""
    spans = evidence.sentences
    texts = without_tags(evidence, readable(evidence.response.generation.text, spans))
    for number, field in evidence.fields.items():
        texts[number] = "" if field_citations(field) else field.line
    return [
        "" if is_image(text) or announces_its_call(evidence, text) else without_citations(text)
        for text in texts
    ]


def against_source(evidence: Evidence, sources: Sources, verify: Verify) -> list[Ruling]:
    """One ruling per sentence, from one reading by the verifier and the exact checks around it."""
    texts, question = judged_texts(evidence), evidence.question
    if not any(map(str.strip, sources.texts)):
        return _against_nothing(evidence, texts, verify)
    references = listed_references(evidence, texts, sources.texts)
    for number in references | own_confidence(evidence, sources.texts):
        texts[number] = ""
    choice = chosen_statement(texts[0], evidence.record.prompt_text)
    if choice:
        # An option is judged as the answer to the question alone, and a statement by itself.
        texts[0], question = choice[0], direct_question(question) or ""
    findings = verify(sources.texts, texts, question)
    rows = (n for n, span in enumerate(evidence.sentences) if _is_a_row(span.text, texts[n]))
    index = index_source(tuple(sources.texts))
    checked = list(weighed(findings, texts, {*rows, *evidence.fields}, question, index))
    findings = [finding for finding, _ in checked]
    rulings = []
    for number, (finding, reason) in enumerate(checked):
        span, text = evidence.sentences[number], texts[number]
        if choice and not number:
            finding, reason = _as_chosen(finding, affirms=choice[1]), None
            text = span.text
        if not text.strip():
            finding = finding._replace(risk=0.0, claim=0.0)
        elif number in evidence.fields:
            # A null says only that there is nothing, which a silent source bears out.
            is_null = evidence.fields[number].value in (None, "")
            risk = finding.risk * (finding.contradiction if is_null else 1)
            finding = finding._replace(risk=risk, claim=1.0)
        ruling = ruling_of(finding, span, text, sources)
        if reason and ruling.is_doubted:
            ruling = ruling.faulted(reason, risk=ruling.risk)
        if number in evidence.fields:
            ruling = on_its_value(ruling, span, evidence.fields[number])
        if ruling.why.kind == "claim":
            ruling = check_values(ruling, span, text, sources, question)
        if sources.is_strict and overlooks(text, sources.texts):
            ruling = ruling.faulted("The source does speak of this.", risk=UNBACKED)
        rulings.append(ruling)
    is_echo = len(texts) == 1 and not choice and only_repeats(texts[0], question)
    if is_echo and not rulings[0].is_doubted:
        why = Explanation(reason="It only repeats words of the question.")
        rulings = [Ruling(UNBACKED, why, is_open=not sources.is_strict)]
    return check_citations(evidence, sources, verify, texts, findings, rulings)


def ruling_of(finding: Finding, span: Span, text: str, sources: Sources) -> Ruling:
    """A finding on `text`, with its words placed in the span that the text stands for."""
    source = sources.cite(finding.passage) if finding.passage else None
    if finding.risk <= ACCEPT_RISK:
        is_claim = finding.claim >= _EVEN_ODDS
        why = Explanation(source=source) if is_claim else Explanation(kind="aside")
        return Ruling(finding.risk, why)
    marks = Alignment(text, span.text).runs(finding.false_words)
    words = [doubtful_words(span, start, end, 1 - chance) for start, end, chance in marks]
    if finding.contradiction < _EVEN_ODDS or source is None:
        return Ruling(finding.risk, Explanation(words), is_open=not sources.is_strict)
    instead = [Alternative(text=source.text, source=source.field)]
    return Ruling(finding.risk, Explanation(words, instead, source=source))


def on_its_value(ruling: Ruling, span: Span, field: JsonField) -> Ruling:
    """A doubted field has its whole value marked, unless that is long and some words stand out."""
    if not ruling.is_doubted or (is_prose(field) and ruling.why.doubtful):
        return ruling
    marked = [doubtful_value(span, field, 1 - ruling.risk)]
    return replace(ruling, why=replace(ruling.why, doubtful=marked))


def _as_chosen(finding: Finding, affirms: bool) -> Finding:
    """From a finding on a statement, one on the answer that it is true, or that it is false."""
    if affirms:
        return finding._replace(claim=1.0, false_words=[])
    risk = 1 - finding.risk * finding.contradiction
    return Finding(risk, (1 - finding.risk) / (risk or 1), 1.0, [], finding.passage)


def _is_a_row(written: str, judged: str) -> bool:
    return "|" in written and "|" not in judged


def _against_nothing(evidence: Evidence, texts: Sequence[str], verify: Verify) -> list[Ruling]:
    findings = verify([evidence.question or "?"], texts, evidence.question)
    unbacked = "The context is empty, so nothing backs this."
    return [
        Ruling(0.0).faulted(unbacked)
        if finding.claim >= _EVEN_ODDS and text
        else Ruling(0.0, Explanation(kind="aside"))
        for finding, text in zip(findings, texts, strict=True)
    ]
