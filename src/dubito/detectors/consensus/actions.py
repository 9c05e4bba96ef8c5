"""An assistant that says it has acted needs a tool's word for it.

Samples are no evidence here: a model that cannot act makes the same claim every time.
"""

import re
from collections.abc import Sequence

from dubito.detectors.consensus.rulings import UNBACKED, Ruling
from dubito.pipeline.evidence import Evidence
from dubito.text.json_fields import spaced
from dubito.text.terms import terms

_DONE = r"(?:[a-z]{2,}+(?<=ed)|sent|paid|made|put|set|taken|reset)"
_REPORT = re.compile(
    rf"\b(?:I|[Ww]e)(?:['’]ve| have| just)(?: (?!not\b|n't)\w+){{0,3}}? {_DONE}"
    r" (?:\w+ ){0,3}your?\b"
    rf"|\b[Yy]our(?: [\w#-]+){{1,4}} ha(?:s|ve)(?: \w+ly| now)? been(?: \w+ly)? {_DONE}\b"
)
_LONGEST_REPORT = 6
"""In sentences. A longer response may be the very work that it reports, as an edited text is."""
_INTENT = re.compile(r"(?i)^(?:\w+[,!] )?(?:I['’]ll|I will|let me)(?: go ahead and)? ")
_AT_ONCE = frozenset(terms("now right away"))


def announces_its_call(evidence: Evidence, sentence: str) -> bool:
    """Whether it says only that the response's own tool calls are coming, which they show."""
    calls = evidence.response.generation.tool_calls
    if not (calls and (intent := _INTENT.match(sentence))):
        return False
    called = " ".join(f"{call.function.name} {call.function.arguments}" for call in calls)
    return _AT_ONCE.union(terms(spaced(called))).issuperset(terms(sentence[intent.end() :]))


def check_actions(evidence: Evidence, rulings: Sequence[Ruling]) -> list[Ruling]:
    """The rulings, with each report of an action that only the samples back."""
    record, text = evidence.record, evidence.response.text
    is_an_agent = record.tools or any(turn["role"] != "user" for turn in record.messages)
    hands_over = len(rulings) > _LONGEST_REPORT or "```" in text or ":\n" in text
    if not is_an_agent or hands_over or record.context is not None:
        return list(rulings)
    return [
        ruling.faulted("No message or tool result shows that this was done.", risk=UNBACKED)
        if ruling.why.kind == "claim"
        and not (ruling.is_doubted or ruling.why.source)
        and _REPORT.search(span.text)
        else ruling
        for span, ruling in zip(evidence.sentences, rulings, strict=True)
    ]
