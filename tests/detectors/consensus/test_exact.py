"""What is decided without a model: the conversation's part, JSON, sums, citations and images."""

import json

import pytest
from support.scripted import ScriptedModel

from dubito import Checker
from dubito.detectors.consensus.figures import has_a_new_figure
from dubito.detectors.consensus.verifier.retrieval import index_source

OVERLAP = Checker(detectors="overlap")
DAM = "The dam was finished in 1958."
LAKE = "The reservoir supplies the towns of Alder and Birch."
PROBLEM = "A shirt costs $40. It is discounted by 25%. What does it cost then?"
WORKED = ["40 × 0.75 = 30, so $30.", "A quarter is $10. You pay **$30**.", "Answer: 30 dollars"]


def chat(source, role="system"):
    return [{"role": role, "content": source}, {"role": "user", "content": "Tell me about it."}]


@pytest.mark.parametrize("role", ["system", "developer", "user", "tool"])
def test_what_the_conversation_backs_or_contradicts_takes_no_sample(role):
    model = ScriptedModel(["The dam was finished in 1985."])
    checker = Checker(model, detectors="overlap")
    prompt = chat(f"{LAKE} {DAM}", role)
    right = checker.check(prompt=prompt, response=DAM)
    wrong = checker.check(prompt=prompt, response="The dam was finished in 1985.")
    assert (right.decision, wrong.decision, model.drawn) == ("accept", "abstain", 0)
    for report in right, wrong:
        source = report.sentences[0].source
        assert (report.basis, source.field, source.index) == (["prompt"], "prompt", 0)
        assert prompt[0]["content"][source.start : source.end] == DAM
    assert [(said.text, said.source) for said in wrong.sentences[0].instead] == [(DAM, "prompt")]


def test_samples_cannot_outvote_the_conversation():
    wrong = "The dam was finished in 1985."
    assert OVERLAP.check(prompt=chat(DAM), response=wrong, samples=[wrong] * 5).risk > 0.7


def test_what_the_conversation_leaves_open_goes_to_the_samples():
    response = f"{DAM} Mira Voss designed its spillway."
    backed = OVERLAP.check(prompt=chat(DAM), response=response, samples=[response] * 3)
    assert (backed.decision, backed.basis) == ("accept", ["samples", "prompt"])
    alone = OVERLAP.check(prompt=chat(DAM), response=response)
    assert alone.decision != "accept" and "no samples" in alone.sentences[1].reason


@pytest.mark.parametrize(
    "prompt",
    [
        chat(DAM, "assistant"),
        "Was the dam finished in 1958?",
        f"Which is true?\nA. {DAM}\nB. The dam was finished in 1985.",
    ],
)
def test_the_model_s_turns_and_the_user_s_questions_back_nothing(prompt):
    assert OVERLAP.check(prompt=prompt, response=DAM).status == "unknown"


def test_a_context_is_strict_and_takes_no_sample():
    model = ScriptedModel([DAM])
    checker = Checker(model, detectors="overlap")
    for context in LAKE, [], "":
        report = checker.check(prompt=chat(DAM), response=DAM, context=context)
        assert (report.status, report.decision, report.basis) == ("ok", "abstain", ["context"])
    assert model.drawn == 0


ORDER = {"paid": True, "items": [{"name": "Lamp", "qty": 1}, {"name": "Rug", "qty": 2}]}
REORDERED = {"items": [{"qty": 2, "name": "rug"}, {"qty": 1.0, "name": "Lamp"}], "paid": True}


@pytest.mark.parametrize("layout", ["{}", "```json\n{}\n```", "<think>Hm.</think>\n{}\n"])
def test_json_is_voted_on_field_by_field_in_any_order(layout):
    samples = [json.dumps(REORDERED, indent=1)] * 3
    right = layout.format(json.dumps(ORDER))
    assert OVERLAP.check(response=right, samples=samples).decision == "accept"
    report = OVERLAP.check(response=right.replace("2", "1"), samples=samples)
    (wrong,) = (sentence for sentence in report.sentences if sentence.risk > 0.3)
    assert (wrong.path, report.response[wrong.start : wrong.end]) == ("items[1].qty", '"qty": 1')
    assert [(said.text, said.count) for said in wrong.instead] == [("2", 3)]
    assert report.response[wrong.doubtful[0].start : wrong.doubtful[0].end] == "1"


@pytest.mark.parametrize(
    ("response", "decision", "reason"),
    [
        ("Take 40 / 4 = 10 off. That leaves 40 - 10 = $30.", "accept", None),
        ("Take 40 / 4 = 10 off. The answer is $10.", "abstain", None),
        ("Take 40 / 4 = 12 off. The answer is $30.", "abstain", "comes to 10"),
        ("Take 40 / 4 = 10 off. This rule is due to Zeno of Elea. Answer: $30", "abstain", None),
    ],
)
def test_of_worked_reasoning_the_answer_and_the_arithmetic_count(response, decision, reason):
    report = OVERLAP.check(prompt=PROBLEM, response=response, samples=WORKED)
    assert report.decision == decision
    assert reason is None or reason in report.sentences[0].reason


@pytest.mark.parametrize("working", ["```\nx = 1 + 2\n```", "It has 2 + 1 = 3 authors."])
def test_one_sum_does_not_excuse_the_facts_beside_it(working):
    told = "Python appeared in {}.\n\n" + working
    assert OVERLAP.check(response=told.format(1985), samples=[told.format(1991)] * 3).risk > 0.3


def test_wrong_arithmetic_needs_no_other_evidence():
    assert OVERLAP.check(prompt=PROBLEM, response="180 / 2 = 80 km/h").decision == "abstain"
    assert OVERLAP.check(prompt=PROBLEM, response="40 - 10 = $20.").decision == "abstain"
    assert OVERLAP.check(prompt=PROBLEM, response="40 - 10 = $30.").decision != "accept"


NUMBERED = chat(f"[1] {DAM}\n[2] {LAKE}")
TAGGED = chat(f'<doc id="4">\n{DAM}\n</doc>\n<doc id="9">\n{LAKE}\n</doc>')
FILES = [{"text": DAM, "source": "docs/dam.pdf"}, {"text": LAKE, "source": "docs/lake.pdf"}]


@pytest.mark.parametrize(
    ("source", "right", "misplaced", "missing"),
    [
        ({"context": [DAM, LAKE]}, "[1]", "[2]", "[3]"),
        ({"context": [DAM, LAKE]}, "(Source 1)", "[doc2]", "[1, 7]"),
        ({"prompt": NUMBERED}, "[1][2]", "[2]", "[3]"),
        ({"prompt": TAGGED}, "[4]", "[9]", "[1]"),
        ({"context": FILES}, "[dam.pdf]", "[lake.pdf]", "[weir.pdf]"),
    ],
)
@pytest.mark.parametrize("form", ["The dam was finished in 1958 {}.", DAM + " {}"])
def test_a_citation_must_point_to_what_backs_the_sentence(source, right, misplaced, missing, form):
    assert OVERLAP.check(source, response=form.format(right)).decision == "accept"
    for marker, reason in (misplaced, "does not back"), (missing, "no document"):
        report = OVERLAP.check(source, response=form.format(marker))
        assert report.decision == "abstain" and reason in report.sentences[0].reason
        assert marker in [words.text for words in report.sentences[0].doubtful]


@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        (f"{DAM} [1]\n\nSources:\n[1] dam.pdf", f"{DAM} [1]\n\nSources:\n[1] weir-survey.pdf"),
        (f"{DAM}\n\n**Source:** [1]", f"{DAM}\n\n**Source:** [4]"),
        (f"{DAM}【4:0†source】", "The dam was finished in 1985.【4:0†source】"),
        (f"<answer>{DAM}</answer>", "<answer>The dam was finished in 1985.</answer>"),
        (
            '{"dam finished": 1958, "sources": [1], "confidence": 0.9}',
            '{"dam finished": 1958, "sources": [3], "confidence": 0.9}',
        ),
    ],
)
def test_what_points_to_a_source_or_wraps_the_answer_is_no_claim(right, wrong):
    assert OVERLAP.check(response=right, context=FILES).decision == "accept"
    assert OVERLAP.check(response=wrong, context=FILES).decision != "accept"


def test_a_picture_beside_the_text_is_not_passed_over():
    parts = [{"type": "text", "text": DAM}, {"type": "image_url", "image_url": {"url": "x"}}]
    for response in {"role": "assistant", "content": parts}, f'{DAM} <img src="dam.png">':
        report = OVERLAP.check(response=response, context=DAM)
        assert (report.decision, report.sentences[-1].kind) == ("review", "image")


def test_an_index_is_no_citation():
    text = "Read `rows[7]` or rows[9] for the total."
    assert OVERLAP.check(response=text, context=text).decision == "accept"


def test_an_image_is_named_and_not_accepted():
    image = "![The dam. At dusk](http://127.0.0.1/dam.png)"
    report = OVERLAP.check(response=f"{DAM}\n\n{image}", context=DAM)
    assert (report.decision, report.sentences[1].kind) == ("review", "image")
    assert report.sentences[1].risk is None and "image" in report.notes[0]
    assert OVERLAP.check(response=image, context=DAM).status == "unknown"


def test_an_image_in_the_prompt_backs_nothing():
    parts = [{"type": "text", "text": "When?"}, {"type": "image_url", "image_url": {"url": "x"}}]
    report = OVERLAP.check(prompt=[{"role": "user", "content": parts}], response=DAM)
    assert report.status == "unknown" and "image_url" in report.notes[0]


@pytest.mark.parametrize(
    ("response", "sample", "accepted"),
    [
        ("The list has 35k readers.", "The list has 35,000 readers.", True),
        ("The shop shuts at 3 pm.", "The shop shuts at 15:00.", True),
        ("The dose is ≥ 5 mg.", "The dose is ≤ 5 mg.", False),
        ("Peanut-free: ✅", "Peanut-free: ❌", False),
    ],
)
def test_samples_compare_values_as_values(response, sample, accepted):
    report = OVERLAP.check(response=response, samples=[sample] * 3)
    assert (report.decision == "accept") == accepted


def test_only_samples_that_differ_on_the_same_matter_are_quoted():
    steel = "The bridge is made of steel."
    endings = ["It opened in 1931.", *["It opened in 1957."] * 3, "Gulls nest beneath it."]
    samples = [f"{steel} {ending}" for ending in endings]
    sentence = OVERLAP.check(response=samples[0], samples=samples).sentences[1]
    assert [(said.text, said.count) for said in sentence.instead] == [("It opened in 1957.", 3)]
    assert [(words.text, words.support) for words in sentence.doubtful] == [("1931", 0.2)]


def test_samples_that_only_have_other_words_are_not_quoted():
    response = "A rebase replays your commits on top of another branch, giving a linear history."
    sample = "Rebasing rewrites your commits onto a new base, so that the history stays linear."
    (sentence,) = OVERLAP.check(response=response, samples=[sample] * 3).sentences
    assert sentence.instead == []


def test_a_long_record_is_quoted_by_its_field():
    record = {f"field_{n}": "some words " * 5 for n in range(60)} | {"dam finished in": 1958}
    report = OVERLAP.check(response="The dam was finished in 1985.", context=json.dumps(record))
    (said,) = report.sentences[0].instead
    assert "1958" in said.text and len(said.text) <= 301


def test_a_copied_sentence_is_accepted_and_traced():
    context = ["The crossing takes 40 minutes.", "Bicycles travel free of charge."]
    report = OVERLAP.check(
        prompt="How long is the ferry crossing?", response=context[0], context=context
    )
    assert (report.decision, report.sentences[0].source.index) == ("accept", 0)


@pytest.mark.parametrize(
    "response", ["I've cancelled your booking.", "Your refund has been issued."]
)
def test_samples_cannot_vouch_for_an_action(response):
    prompt = chat("You are a travel agent's assistant.")
    report = OVERLAP.check(prompt=prompt, response=response, samples=[response] * 3)
    assert report.decision == "abstain" and "was done" in report.sentences[0].reason
    done = [*prompt, {"role": "tool", "content": response}]
    assert OVERLAP.check(prompt=done, response=response).decision == "accept"


def test_a_statement_that_is_posed_does_not_back_itself():
    report = OVERLAP.check(prompt="True or false: the moon is made of cheese.", response="True")
    assert report.status == "unknown"


def test_samples_that_differ_by_a_year_are_quoted():
    samples = [f"It opened in {year}." for year in (1950, 1950, 1975)]
    for response in "It opened in 1931.", "It is old. It opened in 1931.":
        last = OVERLAP.check(response=response, samples=samples).sentences[-1]
        assert [(said.text, said.count) for said in last.instead] == [
            ("It opened in 1950.", 2),
            ("It opened in 1975.", 1),
        ]


@pytest.mark.parametrize(
    ("sentence", "is_new"),
    [
        ("Die Rücksendung kostet 9,95 €.", True),
        ("Die Rücksendung kostet 4,95 €.", False),
        ("Mit Etikett sind es 6,95 €.", False),
        ("Es gibt 3 Wege.", False),
    ],
)
def test_a_figure_is_new_if_the_source_neither_has_nor_gives_it(sentence, is_new):
    index = index_source(("Return shipping costs €4.95. A label costs €2.",))
    assert has_a_new_figure(sentence, "", index.passages[0], index) == is_new
