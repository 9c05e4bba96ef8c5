import pytest
from hypothesis import given
from hypothesis import strategies as st

from dubito.text.assertions import declines, find_claims
from dubito.text.excerpts import keep_only
from dubito.text.language import is_english
from dubito.text.markdown import without_markup
from dubito.text.question import find_question, without_questions
from dubito.text.sentences import blank_reasoning, locate_sentences, split_sentences
from dubito.text.terms import terms, words

PIECES = [
    *["Dr. Who", "it rained", "A", "twenty", "one", "1,200", "3.5", "million", "他", "十二", "년"],
    *[" ", " ", ". ", "。", "?", "\n", "\r\n", "\n\n", "- ", "1. ", "```", "<think>", "</think>"],
]
texts = st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=25).map("".join)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Dr. Lee paid $3.50 in the U.S. last May. She left.", 2),
        ("Arnold from Hey Arnold! was in approx. fourth grade. iPhones came later.", 2),
        ("J. R. R. Tolkien wrote it. It sold well!", 2),
        ("he is a painter. he was born in 1961. he lives in ohio.", 3),
        ("他是画家。他出生于1961年！你知道吗？", 3),
        ("А. С. Пушкин родился в 1799 г. в Москве. Он был поэтом.", 2),
        ("그는 화가이다. 그는 1961년에 태어났다.", 2),
        ("# Title\n\n1. First item\n2. Second item\n   - Nested\n\n> Quoted.", 5),
        ("| Name | Year |\n|---|---|\n| Ada | 1815 |", 2),
        ("Run:\n```sh\nls. Then\n\ncd ..\n```\nDone.", 3),
        ("This line was wrapped by an editor at a fixed width and\ngoes on here. Next.", 2),
        ("Reasoning first.</think>Paris.", 1),
        ("<thought>Who? Hm.</thought>\n<think>Yes.</think>Paris.", 1),
        ("Paris.\n<reasoning>It fell in 1987</reasoning>", 2),
        ("It fell. Models end with `</think>`. Paris.", 3),
        ("8. Spiders are arachnids.", 2),
        ("7. Boil it.\n8. Serve it.", 2),
        ("Die Brücke wurde am 27. Mai 1937 eröffnet.", 1),
        ("1. Run:\n   ```\n   ls. Then\n   ```\n2. Done.", 3),
        ("It was cut \ud83d. Next.", 2),
        pytest.param("It goes on. " * 1000, 1000, id="long"),
        ("π", 1),
        (" \n", 0),
    ],
)
def test_units(text, expected):
    assert len(split_sentences(text)) == expected


@given(texts)
def test_offsets_index_the_text_in_order(text):
    spans = split_sentences(text)
    assert len(blank_reasoning(text)) == len(text)
    assert all(
        span.text and blank_reasoning(text)[span.start : span.end] == span.text for span in spans
    )
    bounds = [bound for span in spans for bound in (span.start, span.end)]
    assert bounds == sorted(bounds)


@given(st.lists(st.sampled_from(PIECES[:-5]), max_size=25).map("".join))
def test_no_letter_is_lost(text):
    kept = "".join(span.text for span in split_sentences(text))
    assert list(filter(str.isalpha, kept)) == list(filter(str.isalpha, text))


@given(texts)
def test_the_quick_terms_equal_those_with_offsets(text):
    assert terms(text) == [word.term for word in words(text)]


@given(st.integers(0, 10**12))
def test_separators_do_not_change_a_number(number):
    assert terms(f"{number:,}") == terms(f"{number}.0") == [str(number)]


@pytest.mark.parametrize(
    "spellings",
    [
        ("twelve", "12", "十二", "12th", "Twelfth", "１２"),
        ("two hundred and five thousand", "205,000", "20.5万"),
        ("1.5 billion", "1500 million", "15亿"),
        ("一九六一年", "1961年", "in 1961"),
        ("两百五", "250", "二百五十"),
        (".5", "0.50"),
        ("September", "Sept.", "9月"),
        ("Café", "cafe", "CAFES"),
    ],
)
def test_spellings_share_their_terms(spellings):
    assert len({tuple(terms(spelling)) for spelling in spellings}) == 1


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("C", "C++"),
        ("-5", "5"),
        ("Vitamin A", "Vitamin"),
        (".5", "5"),
        ("½", "3"),
        ("-$5", "$5"),
        ("–5", "5"),
        ("七八十", "150"),
        ("0 million", "1 million"),
    ],
)
def test_small_marks_can_matter(one, other):
    assert terms(one) != terms(other)


def test_given_sentences_are_kept_and_located():
    spans = locate_sentences(["A b.", "Not there.", "C d.", "A b."], "A b. C  d. A b.")
    assert [span[1:] for span in spans] == [(0, 4), (None, None), (5, 10), (11, 15)]
    assert spans[2].text == "C d."


@pytest.mark.parametrize(
    ("text", "english"),
    [
        ("Who composed the opera Die tote Stadt?", True),
        ("Ludwig van Beethoven", True),
        ("Los Angeles", True),
        ("1961", True),
        ("The word 東京 is the name of the capital.", True),
        ("他出生于1961年。", False),
        ("Он родился в Москве.", False),
        ("Die Hauptstadt von Frankreich ist Paris.", False),
        ("Elle est née à Lyon.", False),
        ("Madrid tiene tres millones de habitantes.", False),
        ("Die Rücksendung kostet 4,95 €.", False),
        ("Refunds take thirty days.", True),
    ],
)
def test_language(text, english):
    assert is_english([text]) == english


def test_the_question_is_found_in_a_long_prompt():
    background = "Some background. " * 50
    assert find_question(f"{background}Who won? Answer briefly.") == "Who won?"


def test_small_talk_claims_nothing():
    sentences = [
        "Sure!",
        "Here are some facts about Ada:",
        "She was born in 1815.",
        "Don't hesitate to ask.",
    ]
    assert find_claims(sentences, frozenset(["ada"])) == [False, False, True, False]


@pytest.mark.parametrize(
    "answer",
    [
        "I wouldn't give aspirin to a child.",
        "I don't think antibiotics help with colds.",
        "A black hole lets no information escape.",
        "HTTP 503 means that you should try again later.",
        "Article 5 does not cover cyber attacks.",
        "Paris is the capital, I'm not sure about the population.",
        "The song is *I Don't Know Why* by Norah Jones.",
        "Thankfully, it is harmless.",
        "Feel free to double the dose.",
        "It is free.",
        "不确定性原理是海森堡提出的。",
        "该药不能提供长期保护。",
    ],
)
def test_an_answer_that_sounds_like_an_aside_is_a_claim(answer):
    assert not declines([answer])
    assert find_claims(["Ada won.", answer], frozenset()) == [True, True]


def test_a_tables_header_claims_nothing():
    rows = ["Plan | Price |", "Basic | free |", "Pro | $25 |"]
    assert find_claims(rows, frozenset()) == [False, True, True]


@pytest.mark.parametrize(
    ("text", "plain"),
    [
        ("**Water:** shut the *main* `valve`.", "Water: shut the main valve."),
        ("See [the policy](https://a.example) [1].", "See the policy (https://a.example) [1]."),
        ("配達後**30日以内**です。", "配達後30日以内です。"),
        ("**Only one end.", "Only one end."),
        *[(text, text) for text in ["2*3*4 and 2**3", "a * b * c", "__init__ and a_b_c"]],
    ],
)
def test_markup_goes_and_other_marks_stay(text, plain):
    assert without_markup(text) == plain


def test_words_beside_an_opening_fence_are_judged_with_its_code():
    (span,) = split_sentences("```It fell in 1987\nx = 1\n```")
    assert ("1987" in span.text, "x = 1" in span.text) == (True, True)


def test_an_excerpt_keeps_its_markup():
    text = "Intro. Wrong.\n\n- Bad. Good.\n- Fine.\n\n```py\nx = 1\n```"
    kept = [span for span in split_sentences(text) if span.text not in ("Wrong.", "Bad.")]
    assert keep_only(text, kept) == "Intro.\n\n- Good.\n- Fine.\n\n```py\nx = 1\n```"


def test_choices_are_no_source_but_the_clauses_of_a_long_document_are():
    lease = "(a) The rent is $500.\n" + "The tenant keeps the flat clean. " * 100 + "\n(b) No pets."
    assert without_questions(f"{lease}\nWhat is the rent?").strip() == lease
    assert without_questions(f"{lease[:-13]}\nWhat is due?\nA) $5\nB) $500").strip() == lease[:-14]


def test_lettered_clauses_before_a_question_of_its_own_are_a_source():
    rules = "The tenant must (a) pay monthly, (b) keep quiet at night."
    assert without_questions(f"{rules} Can I play music?").strip() == rules
    assert without_questions("Pick one: (a) Is it Paris? (b) Is it Rome?") == "Pick one:"
