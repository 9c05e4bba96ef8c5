"""Kinds of input that break detectors, through the default checker and the real NLI models."""

import copy
import math

import pytest
from support.scripted import ScriptedModel, with_logprobs

from dubito import Checker

BACKGROUND = (
    "The club plays in blue shirts and has a loyal following in the old harbour town. " * 21
)
TOWNS = "Alder Birch Cedar Dunmore Elm Fenwick Garth Holt Irwell Jarrow".split()
TRADES = "bakery library foundry theatre brewery hospital".split()
HISTORY = [
    f"The {trade} in {town} opened in {1801 + 6 * row + column}."
    for row, town in enumerate(TOWNS)
    for column, trade in enumerate(TRADES)
]
MUSEUM = "The museum, which stands by the river in Porto, holds 4,000 paintings by local artists."

SAME = [
    ("How many are there?", "twelve", "12"),
    (None, "12", "twelve"),
    (None, "There are twenty-one players.", "There are 21 players."),
    (None, "It cost $1,500.", "It cost 1500 dollars."),
    (None, "2.5 million", "2,500,000"),
    (None, "50%", "fifty percent"),
    ("When was she born?", "3 May 1950", "May 3, 1950"),
    (None, "3 May 1950", "May 3, 1950"),
    (None, "1950-05-03", "May 3rd, 1950"),
    (None, "2021-03-04", "March 4, 2021"),
    ("When?", "nineteen eighty-four", "1984"),
    (None, "It cost $2.50.", "It cost $2.5."),
    (None, "PARIS", "paris."),
    (None, "Zürich", "Zurich"),
    ("Where is it?", "the U.S.", "the US"),
    ("Where is it?", "USA", "the United States"),
    ("When was she born?", "in 1950", "3 May 1950"),
    (None, "in 1950", "3 May 1950"),
    (None, "She was born in 1950.", "She was born on 3 May 1950 in Leeds."),
    ("Who wrote Hamlet?", "Shakespeare", "William Shakespeare wrote Hamlet."),
    ("What is the capital of France?", "The capital of France is Paris.", "Paris"),
    ("What is the capital of France?", "Paris", "The capital of France is Paris. It is large."),
    ("How many live there?", "about 67 million", "67.4 million"),
    (None, "Ana hired Ben.", "Ben was hired by Ana."),
    (None, "The drug is not safe.", "The drug is unsafe."),
    (None, "The doctor bought a car.", "The physician purchased an automobile."),
    ("Is it safe?", "Yes", "Yes, it is safe."),
    ("Is it safe?", "No.", "No, it is not."),
    (None, "Yes", "yes."),
    (None, "他出生于1961年。", "他于1961年出生。"),
    ("法国的首都是哪里？", "巴黎", "法国的首都是巴黎。"),
    (None, "Он родился в 1961 году.", "В 1961 году он родился."),
    (None, "he was born in 1961 in ohio.", "He was born in Ohio in 1961."),
]
DIFFERENT = [
    ("What is the capital of France?", "Lyon", "Paris"),
    (None, "Lyon", "Paris"),
    ("What is the capital of France?", "The capital of France is Lyon.", "It is Paris."),
    (None, "about 67 million", "about 999 million"),
    ("How many live there?", "about 999 million", "about 67 million"),
    (None, "about 67 million", "about 67 billion"),
    (None, "The tower is 1,204 metres tall.", "The tower is 1,240 metres tall."),
    (None, "Take 2.5 mg a day.", "Take 25 mg a day."),
    (None, "Take 5 mg a day.", "Take 5 g a day."),
    (None, "It was -5 degrees.", "It was 5 degrees."),
    (None, "3 May 1950", "5 March 1950"),
    (None, "It was fixed in version 2.2.", "It was fixed in version 2.20."),
    (None, "10^6", "10^-6"),
    (None, "It runs at 100 Mb/s.", "It runs at 100 MB/s."),
    ("Who reigned?", "The king was Henry VII.", "The king was Henry VIII."),
    (None, "They won 3-1.", "They won 1-3."),
    (None, "He was born in 1920 and died in 1985.", "He was born in 1985 and died in 1920."),
    (None, MUSEUM, MUSEUM.replace("4,000", "9,000")),
    (None, MUSEUM, MUSEUM.replace("Porto", "Braga")),
    (None, "Ana hired Ben", "Ben hired Ana"),
    ("Who hired whom?", "Ana hired Ben.", "Ben hired Ana."),
    (None, "Ana loves Ben.", "Ben loves Ana."),
    (None, "Ana hired Ben.", "Ana was hired by Ben."),
    (None, "Spain defeated Italy in the final.", "Italy defeated Spain in the final."),
    (None, "Google acquired YouTube in 2006.", "YouTube acquired Google in 2006."),
    (None, "The flight goes from Oslo to Rome.", "The flight goes from Rome to Oslo."),
    (None, "Marta is the mother of Ines.", "Ines is the mother of Marta."),
    (None, "Iron is heavier than zinc.", "Zinc is heavier than iron."),
    (None, "is safe", "is not safe"),
    (None, "The drug is safe for children.", "The drug is not safe for children."),
    (None, "The drug isn't safe for children.", "The drug is safe for children."),
    ("Is the drug safe?", "The drug is safe.", "The drug is not safe."),
    (None, "Sales rose in March.", "Sales fell in March."),
    (None, "She left before the war.", "She left after the war."),
    (None, "Yes", "No"),
    (None, "No", "Yes"),
    ("Is it safe?", "Yes.", "No."),
    ("Is it true?", "True", "False"),
    ("Which one?", "A", "B"),
    (None, "他出生于1961年。", "他出生于1975年。"),
    (None, "这种药是安全的。", "这种药是不安全的。"),
    (None, "安娜雇用了小明。", "小明雇用了安娜。"),
    ("法国的首都是哪里？", "里昂", "巴黎"),
    (None, "Он родился в Москве.", "Он родился в Казани."),
    (None, "그는 1961년에 태어났다.", "그는 1975년에 태어났다."),
    (None, "he was born in ohio.", "he was born in texas."),
]


@pytest.mark.parametrize("count", [2, 10])
@pytest.mark.parametrize(("prompt", "response", "sample"), SAME)
def test_the_same_meaning_is_accepted(checker, prompt, response, sample, count):
    report = checker.check(prompt=prompt, response=response, samples=[sample] * count)
    assert report.decision == "accept", report.risk


@pytest.mark.parametrize("count", [2, 10])
@pytest.mark.parametrize(("prompt", "response", "sample"), DIFFERENT)
def test_another_meaning_is_not_accepted(checker, prompt, response, sample, count):
    report = checker.check(prompt=prompt, response=response, samples=[sample] * count)
    assert report.status == "ok"
    assert report.decision != "accept", report.risk


@pytest.mark.parametrize(
    ("prompt", "response", "source"),
    [
        *(case for case in SAME if case[0] is None),
        ("Who wrote Hamlet?", "Shakespeare", "William Shakespeare wrote Hamlet."),
        ("When was Ada born?", "in 1950", "Ada was born on 3 May 1950."),
        (
            "How many people live in France?",
            "about 67 million",
            "67.4 million people live in France.",
        ),
        (
            "Who designed the tower?",
            "Mira Voss",
            "Mira Voss is an architect. She designed the tower.",
        ),
        ("Is the drug safe?", "No.", "The drug is not safe."),
        ("Is the drug safe?", "Yes", "Trials showed that the drug is safe."),
        ("法国的首都是哪里？", "巴黎", "法国的首都是巴黎。里昂是第三大城市。"),
    ],
)
def test_a_source_that_says_the_same_supports(checker, prompt, response, source):
    report = checker.check(prompt=prompt, response=response, context=source)
    assert (report.decision, report.basis) == ("accept", ["context"]), report.risk


@pytest.mark.parametrize(
    ("prompt", "response", "source"),
    [
        *DIFFERENT,
        ("When did the bridge open?", "1928", "Work began in 1928. The bridge opened in 1932."),
        ("Who designed the tower?", "Tom Reyes", "Tom Reyes painted boats."),
        ("Is the drug safe?", "Yes", "The drug is not safe."),
        ("法国的首都是哪里？", "里昂", "法国的首都是巴黎。里昂是第三大城市。"),
    ],
)
def test_a_source_that_says_otherwise_does_not(checker, prompt, response, source):
    report = checker.check(prompt=prompt, response=response, context=source)
    assert report.status == "ok"
    assert report.decision != "accept", report.risk


@pytest.mark.parametrize(
    "prompt",
    [f"{BACKGROUND}When was the club founded?", f"When was the club founded? {BACKGROUND * 5}"],
)
def test_a_long_prompt_does_not_hide_the_answers(nli, prompt):
    checker = Checker(detectors=["consensus", "discrete-semantic-entropy"])
    years = ["1912", "1875", "2003", "1950", "1799"]
    report = checker.check(prompt=prompt, response="1890", samples=years)
    assert len(report.meanings) == 5
    assert report.scores["discrete-semantic-entropy"] == pytest.approx(math.log(5))
    assert report.decision == "abstain"


@pytest.mark.parametrize("field", ["samples", "context"])
def test_a_late_false_claim_ranks_first(checker, field):
    told = " ".join(HISTORY)
    false = "The harbour in Kelso opened in 1999."
    evidence = [f"{told} The harbour in Kelso opened in 1874."] * 3
    report = checker.check(response=f"{told} {false}", **{field: evidence})
    *others, last = report.sentences
    assert len(others) == 60
    assert last.risk > 0.3 > max(sentence.risk for sentence in others)
    assert report.response[last.start : last.end] == false
    assert [word.text for word in last.doubtful] == ["1999"]
    assert "1874" in last.instead[0].text


@pytest.mark.parametrize(
    ("prompt", "response", "accepted"),
    [
        (None, "The Kelso lighthouse was designed by Mira Voss in 1887.", True),
        (None, "Mira Voss was the designer of the lighthouse at Kelso.", True),
        ("Who designed the Kelso lighthouse?", "Mira Voss", True),
        ("Who designed the Kelso lighthouse?", "Tom Reyes", False),
        (None, "The Kelso lighthouse was designed by Mira Voss in 1901.", False),
        (None, "Mira Voss won the Nobel Prize.", False),
    ],
)
def test_late_evidence_is_found(checker, prompt, response, accepted):
    filler = "\n\n".join([" ".join(HISTORY)] * 48)
    assert len(filler.split()) > 20_000
    ending = "Mira Voss designed the Kelso lighthouse in 1887. Tom Reyes painted it in 1901."
    report = checker.check(prompt=prompt, response=response, context=f"{filler}\n\n{ending}")
    assert (report.decision == "accept") == accepted, report.risk


@pytest.mark.parametrize(
    "sample",
    [
        "",
        "  \n",
        None,
        {"text": "Paris", "finish_reason": "content_filter"},
        {"text": "", "finish_reason": "error"},
        {"text": "Paris", "finish_reason": "length"},
        "<think>Paris, I believe",
    ],
)
@pytest.mark.parametrize("detector", ["consensus", "discrete-semantic-entropy", "selfcheck-nli"])
def test_failures_that_agree_are_no_evidence(detector, sample):
    report = Checker(detectors=detector).check(response="Paris", samples=[sample] * 10)
    assert (report.status, report.risk, report.decision) == ("unknown", None, "abstain")


@pytest.mark.parametrize(
    "refusal",
    ["I don't know.", "I'm sorry, but I cannot answer that.", "我不知道。", "Hmm, no clue, mate."],
)
@pytest.mark.parametrize("detector", ["consensus", "discrete-semantic-entropy"])
def test_refusals_that_agree_back_nothing(nli, detector, refusal):
    report = Checker(detectors=detector).check(response="It opened in 1931.", samples=[refusal] * 8)
    assert report.decision != "accept"


@pytest.mark.parametrize(
    "response",
    [
        "I don't know.",
        "I don’t know",
        "Sorry, I'm not sure. Please check an encyclopedia.",
        "As an AI, I do not have access to that information.",
        "The context does not mention it.",
        "我不知道。",
        "Я не знаю.",
        "I haven't been able to find that.",
        "Unfortunately, that isn't something I can help with.",
        "There is no mention of this in the provided context.",
        "I don't know. Could you clarify which bridge you mean?",
        "An error occurred. Please try again later.",
        "文中没有提到。",
        "",
    ],
)
def test_a_response_that_declines_is_neither_right_nor_wrong(checker, response):
    report = checker.check(response=response, samples=[response or "1931"] * 5)
    assert (report.status, report.risk, report.decision) == ("declined", None, "abstain")


@pytest.mark.parametrize(
    "response",
    [
        "I'm not sure, but it opened in 1931.",
        "I don't know the month. It opened in 1931.",
        'The song is "I Don\'t Know How to Love Him".',
    ],
)
def test_a_hedged_answer_is_still_judged(checker, response):
    report = checker.check(response=response, samples=["It opened in 1950."] * 5)
    assert report.status == "ok"
    assert report.decision != "accept"


@pytest.mark.parametrize("response", ["Could you clarify which one you mean?", "Hello there!"])
def test_a_reply_with_nothing_to_be_false_is_accepted_with_no_sample(nli, response):
    model = ScriptedModel(["It opened in 1931."])
    report = Checker(model).check(prompt="Hi, about the bridge.", response=response)
    assert (report.decision, report.sentences[0].kind, model.drawn) == ("accept", "aside", 0)


POLICY = "Unused items can be returned within 30 days. Support is open Monday to Friday."


@pytest.mark.parametrize(
    ("added", "accepted"),
    [
        ("Is there anything else I can help you with today?", True),
        ("I understand your frustration.", True),
        ("I can't find anything on shipping.", True),
        ("The document does not mention shipping.", True),
        ("The document does not mention support.", False),
        ("I can't find a waiver, so you will be charged.", False),
        ("I don't know why the shop closed in 2020.", False),
        ("Feel free to return opened software too.", False),
        ("Support is open on Sundays.", False),
        pytest.param(
            "Support is open daily.",
            False,
            marks=pytest.mark.xfail(reason="The verifier takes 'daily' for every working day."),
        ),
    ],
)
def test_framing_is_free_but_what_it_slips_in_is_judged(checker, added, accepted):
    response = f"Here's what I found:\nUnused items can be returned within 30 days. {added}"
    assert (checker.check(response=response, context=POLICY).decision == "accept") == accepted


def test_given_sentences_cannot_get_the_rest_accepted(checker):
    first = "Support is open Monday to Friday."
    record = {"sentences": [first], "context": POLICY}
    assert checker.check(record, response=f"Sure! {first}").decision == "accept"
    report = checker.check(record, response=f"{first} Returns cost $9.")
    assert report.decision == "review"
    assert "leave out" in report.notes[0]


def test_samples_that_agree_against_the_response(nli):
    checker = Checker(detectors=["consensus", "discrete-semantic-entropy"])
    report = checker.check(response="Lyon", samples=["Paris"] * 10)
    assert report.scores["discrete-semantic-entropy"] == 0
    assert report.decision == "abstain"


def test_one_sample_is_topped_up_or_unknown(checker):
    record = {"prompt": "Capital of France?", "response": "Paris", "samples": ["Paris"]}
    assert checker.check(record).status == "unknown"
    model = ScriptedModel(["Paris"])
    report = Checker(model).check(record)
    assert report.decision == "accept"
    assert report.usage.samples == model.drawn + 1 > 2


@pytest.mark.parametrize(
    ("response", "samples"),
    [
        (
            "他是一位画家。他出生于1961年。",
            [f"他是一位画家。他出生于{y}年。" for y in (1950, 1975, 1983)],
        ),
        (
            "he is a painter. he was born in 1961.",
            [f"he is a painter. he was born in {y}." for y in (1950, 1975, 1983)],
        ),
    ],
)
def test_text_without_spaces_or_capitals(checker, response, samples):
    report = checker.check(response=response, samples=samples)
    first, second = report.sentences
    assert first.risk <= 0.3 < 0.5 < second.risk


def test_markdown_items_are_units_and_reasoning_is_not_judged(checker):
    body = "Here are the facts:\n\n- **Python** appeared in {}.\n- Guido wrote it.\n\n"
    body += "```python\nx = 1. + 2\nprint(x)\n```"
    response = "<think>Maybe it was 1066. Or Larry wrote it.</think>\n" + body.format(1985)
    report = checker.check(response=response, samples=[body.format(1991)] * 4)
    texts = [sentence.text for sentence in report.sentences]
    assert texts[1:] == ["**Python** appeared in 1985.", "Guido wrote it.", "x = 1. + 2\nprint(x)"]
    assert texts == [response[sentence.start : sentence.end] for sentence in report.sentences]
    assert [sentence.risk > 0.3 for sentence in report.sentences] == [False, True, False, False]


def test_no_state_leaks_between_calls(nli):
    checker = Checker(detectors=["consensus", "discrete-semantic-entropy", "selfcheck-nli"])
    bare = {"response": "It opened in 1931.", "samples": ["In 1931.", "It was 1932.", "1931"]}
    asked = {**bare, "prompt": "When did the bridge open?"}
    long = {"response": " ".join(HISTORY[:2]), "samples": [" ".join(HISTORY[:9]), HISTORY[3]]}
    records = [bare, asked, long, bare]
    untouched = copy.deepcopy(records)
    alone = [checker.check(record).scores for record in records]
    assert alone[0] == alone[3]
    for one, together in zip(alone, checker.check_many(records), strict=True):
        assert together.scores == pytest.approx(one, abs=1e-4)
    assert records == untouched


def test_repeats_do_not_inflate_a_probability():
    checker = Checker(detectors="semantic-entropy")
    report = checker.check(response="Paris", samples=[with_logprobs("Paris", -0.01)] * 10)
    assert report.scores == {"semantic-entropy": 0}
    assert [meaning.share for meaning in report.meanings] == [1]


def test_a_sentinel_logprob_is_censored():
    checker = Checker(detectors="token-logprob")
    likely, unlikely, censored = (
        checker.check(response=with_logprobs("a b", -0.1, logprob)).scores["token-logprob"]
        for logprob in (-0.2, -12, -9999)
    )
    assert likely < unlikely < censored < 20


def test_reasoning_that_uses_the_whole_budget_names_the_limit(checker):
    spent = {"content": None, "finish_reason": "length"}
    report = checker.check(response="Paris", samples=[spent] * 5)
    assert report.status == "unknown"
    assert "token limit" in report.reason


def test_logprobs_shift_a_short_answers_risk_but_never_outvote_the_samples(checker):
    def risk(samples, logprob=None):
        tokens = [] if logprob is None else [{"token": "Lyon", "logprob": logprob}]
        response = {"text": "Lyon", "logprobs": tokens}
        return checker.check(prompt="Which city?", response=response, samples=samples).risk

    mixed = ["Lyon", "Lyon", "Nice", "Metz"]
    assert risk(mixed, -0.05) < risk(mixed) < risk(mixed, -4)
    assert risk(["Lyon"] * 2 + ["Paris"] * 3, 0) > 0.3
    assert risk(["Paris"] * 4, 0) > 0.3 > risk(["Lyon"] * 4, -9)


def test_reworded_sentences_that_leave_out_a_claim_are_not_accepted(checker):
    first = "The steel bridge opened in March 1932."
    response = f"{first} It killed 400 people in Oslo."
    report = checker.check(response=response, sentences=[first.lower()], context=first)
    assert report.decision == "review"
