"""What the verifier is given to read, with a tokenizer that needs no download."""

import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tokenizers import Tokenizer, models, pre_tokenizers, processors

from dubito.detectors.consensus.verifier import response_risk
from dubito.detectors.consensus.verifier.features import FEATURES
from dubito.detectors.consensus.verifier.retrieval import SourceIndex
from dubito.detectors.consensus.verifier.windows import WindowBuilder
from dubito.detectors.consensus.verifier.wording import Alignment, plain

WORDS = "river stone market winter engine garden letter bridge copper lantern meadow".split()


@pytest.fixture(scope="module")
def tokenizer():
    vocabulary = {word: number for number, word in enumerate(["?", "<", ">", *WORDS])}
    made = Tokenizer(models.WordLevel(vocabulary, unk_token="?"))
    made.pre_tokenizer = pre_tokenizers.Whitespace()
    made.post_processor = processors.TemplateProcessing("< $A >", None, [("<", 1), (">", 2)])
    return made


def prose(rng, sentences, longest=14):
    return [
        " ".join(rng.choices(WORDS, k=rng.randint(3, longest))).capitalize() + "."
        for _ in range(sentences)
    ]


def windows(tokenizer, chunks, sentences, question=""):
    return list(WindowBuilder(tokenizer, SourceIndex(chunks), question).windows(sentences))


@pytest.mark.parametrize("seed", range(8))
def test_every_token_of_the_response_is_tagged_once(tokenizer, seed):
    rng = random.Random(seed)
    sentences = prose(rng, rng.randint(1, 30), longest=rng.choice([14, 400]))
    found = windows(tokenizer, [" ".join(prose(rng, 200))], sentences, "river " * 500)
    tagged = [id_ for window in found for id_ in window.ids[window.first : -1]]
    assert tagged == tokenizer.encode(" ".join(sentences), add_special_tokens=False).ids
    assert max(map(len, found)) < 1600


@pytest.mark.parametrize("seed", range(4))
def test_the_order_of_chunks_changes_no_input(tokenizer, seed):
    rng = random.Random(seed)
    chunks, sentences = [" ".join(prose(rng, 9)) for _ in range(30)], prose(rng, 4)
    (one,), (other,) = (windows(tokenizer, c, sentences) for c in (chunks, chunks[::-1]))
    assert one.ids.tolist() == other.ids.tolist()
    assert one.features.tolist() == other.features.tolist()


def test_a_long_source_gives_no_longer_an_input_and_its_last_line_is_found(tokenizer):
    claim = "The ferry to Hydra leaves at noon."
    sizes = []
    for count in 100, 3000:
        source = SourceIndex([" ".join([*prose(random.Random(0), count), claim])])
        (window,) = WindowBuilder(tokenizer, source, "").windows([claim])
        assert source.passages[window.excerpt[-1]].body == claim
        sizes.append(len(window))
    assert sizes[1] < 1.1 * sizes[0]


def test_a_sweep_reads_every_passage(tokenizer):
    source = SourceIndex([" ".join(prose(random.Random(0), 300))])
    builder = WindowBuilder(tokenizer, source, "")
    (window,) = builder.windows(["Der Fluss ist breit."])
    read = {position for each in builder.sweep(window.pieces) for position in each.excerpt}
    assert read == set(range(300))


@pytest.mark.parametrize(
    ("claim", "feature"),
    [
        ("It opens at 3 pm.", "value_stated"),
        ("It opens at 4 pm.", "value_unstated"),
        ("Together they cost $47.", "value_derived"),
    ],
)
def test_values_are_compared_as_values(tokenizer, claim, feature):
    (window,) = windows(tokenizer, ["It opens at 15:00. A day costs $35, and a map $12."], [claim])
    names = "value_stated", "value_derived", "value_unstated"
    assert [n for n in names if window.features[:, FEATURES.index(n)].any()] == [feature]


def test_marks_return_to_whole_words_of_the_text_as_written():
    written = "- **Tickets** cost 1,250 euros [2]."
    text = plain(written)
    marks = [(at := text.index("25"), at + 1, 0.9), (at := text.index(" eur"), at + 3, 0.7)]
    ((start, end, probability),) = Alignment(text, written).runs(marks)
    assert (written[start:end], probability) == ("1,250 euros", 0.9)


@settings(derandomize=True, deadline=None)
@given(st.text(" *_`[]1.,aB:é中", max_size=40), st.data())
def test_marks_stay_in_the_text_and_apart(written, data):
    text = plain(written)
    places = st.lists(st.integers(0, len(text)), min_size=2, max_size=2).map(sorted)
    marks = [(*bounds, 0.5) for bounds in data.draw(st.lists(places, max_size=4))]
    edges = [edge for run in Alignment(text, written).runs(marks) for edge in run[:2]]
    assert edges == sorted(set(edges))
    assert all(0 <= edge <= len(written) for edge in edges)


@settings(derandomize=True)
@given(st.lists(st.floats(0, 1), min_size=1, max_size=30))
def test_a_response_is_as_risky_as_its_worst_sentence_or_more(risks):
    assert max(risks) - 1e-6 <= response_risk(risks) <= 1
    assert response_risk(risks[:1]) == pytest.approx(risks[0], abs=1e-6)


def test_a_long_right_answer_is_not_flagged_for_its_length():
    assert response_risk([0.03] * 60) < 0.3


def test_a_search_finds_both_of_two_facts_however_often_it_is_asked():
    index = SourceIndex([*(f"River stone {n}." for n in range(9)), "The copper market lantern."])
    sentence = ["river", "stone", "lantern"]
    first = index.search(sentence, ())
    assert [position for _, position in first] == [9, 0, 1, 2, 3, 4]
    gains = [gain for gain, _ in first]
    assert gains == sorted(gains, reverse=True)
    kept = first.copy()
    first.clear()
    assert index.search(sentence, ()) == kept
