import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dubito.text.documents import scoped_units, source_lines
from dubito.text.outline import line_bounds
from dubito.text.sentences import split_sentences

PLANS = ["Plan: Basic; Price: $12; SSO: no", "Plan: Pro; Price: $49; SSO: yes"]
ORDER = {"order": {"id": 7, "paid": True, "items": [{"name": "lamp", "size": {"cm": 40}}]}}
ORDER_LINES = [
    "order: id: 7; paid: true",
    "order.items 1: name: lamp",
    "order.items 1 (lamp).size: cm: 40",
]


def lines(text):
    return [line.text for line in source_lines(text)]


@pytest.mark.parametrize(
    "table",
    [
        "| Plan | Price | SSO |\n|---|:-:|---|\n| Basic | $12 | ❌ |\n| **Pro** | $49 | ✅ |",
        "Plan | Price | SSO\r\n--- | --- | ---\r\nBasic | $12 | no\r\nPro | $49 | yes\r\n",
        'Plan,Price,SSO\nBasic,$12,no\n"Pro",$49,yes',
        "Plan;Price;SSO\nBasic;$12;no\nPro;$49;yes",
        "```csv\nPlan\tPrice\tSSO\nBasic\t$12\tno\nPro\t$49\tyes\n```",
        "<table><tr><th>Plan<th>Price<th>SSO<tr><td>Basic<td>$12<td>&#10007;</tr>\n"
        "<tr><td><b>Pro</b></td><td>$49</td><td>✓</td></tr></table>",
        '[{"Plan": "Basic", "Price": "$12", "SSO": "no"},\n'
        '{"Plan": "Pro", "Price": "$49", "SSO": "yes"}]',
    ],
)
def test_a_value_keeps_its_column(table):
    assert lines(table) == PLANS
    assert lines(f"## Prices\n\n{table}") == ["Prices", *(f"Prices: {row}" for row in PLANS)]


def test_spanning_cells_are_repeated():
    table = (
        '<table><tr><th rowspan="2">City</th><th colspan="2">Rain</th></tr>'
        "<tr><th>May</th><th>June</th></tr><tr><td>Oslo</td><td>5</td><td>7</td></tr></table>"
    )
    assert lines(table) == ["City: Oslo; Rain May: 5; Rain June: 7"]


@pytest.mark.parametrize(
    "text",
    [
        json.dumps(ORDER),
        json.dumps(ORDER, indent=2),
        repr(ORDER),
        json.dumps(json.dumps(ORDER)),
        json.dumps(json.dumps(ORDER, indent=1))[1:-1],
        f"```json\n{json.dumps(ORDER)}\n```",
        json.dumps(ORDER)[:-5],
    ],
)
def test_a_value_keeps_its_path(text):
    assert lines(text) == ORDER_LINES


def test_json_within_prose_and_within_json():
    text = f"The tool said {json.dumps({'result': json.dumps(ORDER)})} and then stopped."
    inner = [f"The tool said: result: {line}" for line in ORDER_LINES]
    assert [line.removeprefix("The tool said: ") for line in lines(text)] == [
        "The tool said",
        *(line.removeprefix("The tool said: ") for line in inner),
        "and then stopped.",
    ]


def test_a_long_string_is_read_as_a_document():
    text = json.dumps([{"title": "Café", "body": "It opens at 9.\nIt shuts at 5."}])
    last = source_lines(text)[-1]
    assert last.text == "Café.body: It shuts at 5."
    assert text[last.start : last.end] == "It shuts at 5."


@pytest.mark.parametrize(
    ("text", "last"),
    [
        ("# Leave\n## Staff\nTen days.\n## Interns\nFive days.", "Leave: Interns: Five days."),
        ("Adults:\n- Take 500 mg.\n\nChildren:\n- Take 100 mg.", "Children: Take 100 mg."),
        ("Adults:\nTake 500 mg.\nChildren:\nTake 100 mg.", "Children: Take 100 mg."),
        ("Adults:\n- Take 500 mg.\n\nKeep it dry.", "Keep it dry."),
        ("**Pro**\n- Limits\n  - Seats: 5", "Pro: Limits: Seats: 5"),
        ("- Limits\n  - Seats: 5\n- Price: $9", "Price: $9"),
        ("These claims are false.\n- It is flat.", "These claims are false: It is flat."),
        ("Notice for temps\nIt is two weeks.", "Notice for temps: It is two weeks."),
        ("Saver fare. The allowance is 8 kg.", "Saver fare: The allowance is 8 kg."),
        ("<h2>Fees</h2><ul><li>Tea &amp; cake: $4</li></ul>", "Fees: Tea & cake: $4"),
        ("Doctor: Hello. Any allergies?\nPatient: No.", "Doctor: Any allergies? Patient: No."),
        ("Peanut-free: ❌", "Peanut-free: no"),
        ("Peanut-free:\n❌", "Peanut-free: no"),
        ("- ❌ Parking", "Parking: no"),
        ("- ❌ No refunds", "No refunds"),
        ("The land-\nlord has four-\n\n12\n\nteen ﬁles.", "The landlord has fourteen files."),
        ("A long-term plan is long-\nterm.", "A long-term plan is long-term."),
        ("Paris, France\nRome, Italy\nOslo, Norway", "Oslo, Norway"),
        ("Use it if a <b and c> d.", "Use it if a <b and c> d."),
        ("a,b\n1," + "long " * 12 + "cell\nThe next line stays.", "The next line stays."),
        (">= 5 mg is safe.", ">= 5 mg is safe."),
    ],
)
def test_a_line_stands_on_its_own(text, last):
    assert lines(text)[-1] == last


def test_an_answers_units_are_scoped():
    text = (
        "Pro:\n- **Price:** $20\n\n| Plan | Note |\n|---|---|\n| Basic | Cheap. Slow. |\n\n"
        "```py\na = b**2 * c**2\n```"
    )
    assert scoped_units(text, split_sentences(text)) == [
        "Pro:",
        "Pro: Price: $20",
        "",
        "Pro: Plan: Basic; Note: Cheap.",
        "Pro: Plan: Basic; Note: Slow.",
        "a = b**2 * c**2",
    ]


PIECES = [
    *["{", "}", "[", "]", '"', "'", ":", ",", "\\", '{"a": ', '"b"', "|", "|---|", "\t", "- "],
    *["\n", "\n", " ", ". ", "# ", "**", "<table>", "<tr>", "<td>", "</td>", "</table>", "<p>"],
    *["word", "Z", "7", "✅", "?", "\r\n", "\n```\n"],
]


@settings(max_examples=400, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=30).map("".join))
def test_offsets_index_the_source(text):
    for line in source_lines(text):
        assert 0 <= line.start < line.end <= len(text)
    spans = split_sentences(text)
    assert len(scoped_units(text, spans)) == len(spans)


def test_a_run_of_empty_lines_is_read_as_one():
    assert line_bounds("a" + "\n" * 1000 + "b") == [(0, 1), (2, 2), (1001, 1002)]
