"""Tool calls, through `overlap`, which has every exact check and loads no model."""

import json

import pytest
from support.scripted import ScriptedModel

from dubito import Checker

OVERLAP = Checker(detectors="overlap")
TODAY = {"role": "system", "content": "Today is Wednesday, 2026-02-11."}
CARDS = '[{"id": "card_11", "type": "debit"}, {"id": "card_27", "type": "credit"}]'


def calling(*calls, name="act", content=None):
    texts = [call if isinstance(call, str) else json.dumps(call) for call in calls]
    made = [{"type": "function", "function": {"name": name, "arguments": text}} for text in texts]
    return {"role": "assistant", "content": content, "tool_calls": made}


def offering(**properties):
    parameters = {"type": "object", "properties": properties}
    return [{"type": "function", "function": {"name": "act", "parameters": parameters}}]


def check(request, arguments, schema=None, before=(), checker=OVERLAP, **fields):
    tools = offering(**dict.fromkeys(arguments, schema or {}))
    prompt = [*before, {"role": "user", "content": request}]
    return checker.check(prompt=prompt, response=calling(arguments), tools=tools, **fields)


@pytest.mark.parametrize(
    ("request_", "key", "right", "wrong", "schema"),
    [
        ("Refund order A-10482.", "order_id", "A-10482", "A-10428", None),
        ("Refund order A-10482.", "order_id", "a10482", "A-1048", None),
        ("Send two hundred and ten dollars.", "amount", 210, 201, None),
        ("Charge $12.50.", "amount", 1250, 12.5, {"description": "In cents."}),
        ("At 4.5% interest.", "rate", 0.045, 0.45, None),
        ("Block two hours.", "duration_minutes", 120, 20, None),
        ("Block half an hour.", "duration_minutes", 30, 50, None),
        ("Block 9 to 11 am.", "duration_minutes", 120, 180, None),
        ("It cost $90. Refund half.", "amount", 45, 40, None),
        ("Dim the lamp to half.", "percent", 50, 60, None),
        ("Tomorrow at half past two.", "start", "2026-02-12T14:30", "2026-02-12T14:00", None),
        ("A week from today.", "day", "2026-02-18", "2026-02-11", None),
        ("Book it on Friday.", "day", "February 13", "February 14", None),
        ("Any flights to Paris?", "query", "cheap flights Paris", "cheap flights to Rome", None),
        ("Revenue was $1.2M.", "revenue", 1200000, 120000, None),
        ("Sum [200,300,400].", "values", [200, 300, 400], [200, 300, 500], None),
        ("Show my orders.", "limit", 10, 25, {"default": 10}),
        ("Show my orders.", "limit", 10, 25, {"description": "Default is 10."}),
        ("Weather in Chicago?", "city", "Chicago, IL", "Denver, CO", None),
        ("Time in New York?", "zone", "America/New_York", "Europe/Paris", None),
        ("Pay in Canadian dollars.", "currency", "CAD", "EUR", None),
        ("Repeat it every month.", "repeat", "monthly", "weekly", {"enum": ["weekly", "monthly"]}),
        ("A direct flight, please.", "direct", True, False, None),
        ("Book it for 3 March 2026.", "day", "2026-03-03", "2026-03-13", None),
        ("Book it for March 3.", "day", "2026-03-03", "2025-03-03", None),
        ("Book it tomorrow at 2pm.", "start", "2026-02-12T14:00", "2026-02-12T02:00", None),
        ("Book it tomorrow at 2pm.", "start", "2026-02-12T14:00:00Z", "2026-02-11T14:00", None),
        ("Today at 2pm.", "start", "2026-02-11T14:00:00+02:00", "2026-02-11T15:00:00+02:00", None),
        ("Ring 415-555-0132.", "phone", "+14155550132", "+14155550123", None),
        ("Fetch example.org/a", "url", "https://example.org/a", "https://example.org/b", None),
        ("Fetch http://a.example/x", "url", "http://a.example/x", "http://b.example/x", None),
        ("Sales for last month.", "start", "2026-01-01", "2025-11-01", None),
        ("Sales for last quarter.", "end", "2025-12-31", "2025-11-30", None),
        ("Book the 18th of this month.", "day", "2026-02-18", "2026-03-18", None),
        ("A table at 7:30 tonight.", "time", "19:30", "07:30", None),
        ("Book it on Friday.", "day", "2026-02-13", "2026-02-14", None),
        ("Book it in three days.", "day", "2026-02-14", "2026-02-13", None),
        ("Buche es für übermorgen.", "day", "2026-02-13", "2026-02-12", None),
        ("Stay 3 nights from May 12.", "check_out", "2026-05-15", "2026-05-16", None),
    ],
)
def test_a_value_must_follow_from_the_conversation(request_, key, right, wrong, schema):
    kept = check(request_, {key: right}, schema, [TODAY])
    assert (kept.decision, kept.basis) == ("accept", ["prompt"]), kept.sentences
    caught = check(request_, {key: wrong}, schema, [TODAY])
    assert (caught.status, caught.decision != "accept") == ("ok", True), caught.sentences
    worst = max(caught.sentences, key=lambda sentence: sentence.risk)
    assert worst.path.startswith(f"tool_calls[0].{key}") and worst.doubtful


@pytest.mark.parametrize(("card", "decision"), [("card_27", "accept"), ("card_11", "abstain")])
def test_a_code_must_be_that_of_the_thing_that_the_user_named(card, decision):
    listed = {"role": "tool", "tool_call_id": "c", "content": CARDS}
    assert check("Freeze my credit card.", {"card_id": card}, before=[listed]).decision == decision


def test_a_tool_s_bare_figure_may_be_given_in_cents():
    order = [{"role": "tool", "tool_call_id": "c", "content": '{"item": "lamp", "usd": 42.5}'}]
    decisions = [check("Refund it.", {"cents": n}, before=order).decision for n in (4250, 4520)]
    assert decisions == ["accept", "abstain"]


@pytest.mark.parametrize(
    ("content", "is_aside"),
    [
        ("I'll do that now.", True),
        ("Sure, I'll act on Oslo.", True),
        ("I'll waive the fee.", False),
    ],
)
def test_a_call_backs_only_the_announcement_of_itself(content, is_aside):
    response = calling({"city": "Oslo"}, content=content)
    report = OVERLAP.check(prompt="Weather in Oslo?", response=response, tools=offering(city={}))
    assert (report.sentences[0].kind == "aside") == (report.decision == "accept") == is_aside


def test_an_argument_names_the_message_that_it_comes_from():
    report = check("Refund order A-10482.", {"order_id": "A-10482"}, before=[TODAY])
    call, argument = report.sentences
    assert (call.kind, call.path, call.text) == ("tool_call", "tool_calls[0]", "act")
    source = argument.source
    assert (source.field, source.index) == ("prompt", 1)
    assert report.prompt[1]["content"][source.start : source.end] == "A-10482"


def test_the_model_s_own_earlier_turn_backs_nothing():
    said = {"role": "assistant", "content": "Your order is A-77120."}
    assert check("Refund it.", {"order_id": "A-77120"}, before=[said]).decision == "abstain"


@pytest.mark.parametrize(
    ("response", "reason"),
    [
        (calling({"city": "Oslo"}, name="other"), "No tool named other"),
        (calling('{"city": "Oslo"'), "not a JSON object"),
        (calling({"city": "Oslo", "days": "2"}), "at days: '2' is not of type 'integer'"),
        (calling({"city": "Oslo", "town": "Oslo"}), "no parameter 'town'"),
        (calling({"city": "oslo"}), "does not match"),
        (calling({"city": "Oslo"}, {"city": "Oslo"}), "repeats"),
    ],
)
def test_a_call_must_fit_a_tool_that_exists(response, reason):
    tools = offering(city={"type": "string", "pattern": "^[A-Z]"}, days={"type": "integer"})
    report = OVERLAP.check(prompt="Weather in Oslo for 2 days?", response=response, tools=tools)
    assert report.decision != "accept"
    assert any(reason in (sentence.reason or "") for sentence in report.sentences)


def test_a_schema_is_never_fetched_and_one_that_cannot_be_read_accepts_nothing(server):
    for schema in {"$ref": f"{server.url}/schema.json"}, {"type": "text"}:
        report = check("Weather in Oslo?", {"city": "Oslo"}, schema)
        assert report.decision == "review" and "cannot be read" in report.notes[0]
    assert not server.requests


def test_a_pattern_that_would_backtrack_for_ever_does_not():
    text = "a" * 60 + "!"
    assert check(f"Find {text}", {"query": text}, {"pattern": "^(a+)+$"}).decision == "abstain"


def test_samples_back_what_the_model_knows_but_not_a_code_or_a_sum_that_it_made_up():
    def decision(arguments, sampled):
        return check("Find order A-1 in Oslo.", arguments, samples=[calling(sampled)] * 3).decision

    assert decision({"latitude": 59.91}, {"latitude": 59.91}) == "accept"
    assert decision({"latitude": 59.91}, {"latitude": 63.43}) == "abstain"
    for made_up in {"order": "B-99107"}, {"customer_id": 12345}, {"amount": 50}:
        assert decision(made_up, made_up) == "abstain"


def test_samples_are_drawn_only_for_what_the_conversation_leaves_open():
    model = ScriptedModel([calling({"latitude": 59.91})])
    checker = Checker(model, detectors="overlap")
    assert check("Weather in Oslo?", {"city": "Oslo"}, checker=checker).decision == "accept"
    assert model.drawn == 0
    report = check("Weather in Oslo?", {"latitude": 59.91}, checker=checker)
    assert (report.decision, report.basis, model.drawn) == ("accept", ["samples", "prompt"], 3)


def test_text_beside_a_call_is_judged_too():
    response = calling({"city": "Oslo"}, content="Oslo was founded in 1999.")
    report = OVERLAP.check(prompt="Weather in Oslo?", response=response, tools=offering(city={}))
    assert report.decision != "accept"
    assert [sentence.risk > 0.3 for sentence in report.sentences] == [True, False, False]


def test_a_detector_that_cannot_read_a_call_does_not_accept_it():
    checker = Checker(detectors="token-logprob")
    assert checker.check(response=calling({}) | {"logprobs": [-0.01]}).status == "unknown"
    report = checker.check(response=calling({}, content="Sure.") | {"logprobs": [-0.01]})
    assert report.decision == "review" and "tool calls" in report.notes[0]


def test_the_terminal_shows_the_argument_and_why(cli, jsonl):
    record = {"prompt": "Refund order A-10482.", "response": calling({"order_id": "A-10428"})}
    shown = cli("check", jsonl([record]), "-d", "overlap")[1]
    assert "tool_calls[0].order_id  order_id: ⟦A-10428⟧" in shown
    assert "A-10428 is not in the conversation." in shown
