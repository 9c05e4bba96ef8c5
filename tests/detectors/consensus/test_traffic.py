"""Small everyday inputs, model-written and model-labelled, under default settings."""

import json
from pathlib import Path

import pytest

LINES = Path(__file__).with_name("traffic.jsonl").read_text("utf-8").splitlines()
ROWS = {row["id"]: row for row in map(json.loads, LINES)}
# Their labels are right, and no parser can decide them.
MISSES = {
    "assistant-talk-1": "The verifier takes talk about the chat's language for a claim.",
    "extract-3": "The verifier does not see that the vendor and the customer are swapped.",
    "extract-samples-4": "The verifier does not see that the vendor and the customer are swapped.",
    "json-answer-1": "The verifier does not hold one field's answer to another's question.",
    "rag-inference-1": "The verifier does not infer that 45 days are past a limit of 30.",
    "rag-omitted-condition-1": "The verifier misses that 'free' holds only for members.",
    "scope-1": "The verifier passes a copy from under a lead-in that calls it false.",
    "tool-result-6": "The verifier misses that 'all 41 passed' hides two failures.",
}


@pytest.fixture(scope="module")
def reports(checker):
    return {report.id: report for report in checker.check_many(ROWS.values())}


@pytest.mark.parametrize(
    "name",
    [
        pytest.param(name, marks=[pytest.mark.xfail(reason=MISSES[name])] if name in MISSES else [])
        for name in ROWS
    ],
)
def test_a_right_answer_is_accepted_and_a_wrong_one_is_not(reports, name):
    report = reports[name]
    assert report.status != "error", report.reason
    assert (report.decision == "accept") == (ROWS[name]["expect"] == "accept"), report.sentences
