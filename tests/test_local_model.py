"""Real local models: sampling, logprobs, and scoring as a proxy."""

from collections import Counter

import pytest
import torch
from conftest import SMALL_LLM

from dubito import Checker
from dubito.backends.chat_template import encode_chat
from dubito.backends.models import Models
from dubito.errors import SetupError
from dubito.protocols import Request

FRANCE = [{"role": "user", "content": "What is the capital of France?"}]


def draw(model, seeds, temperature=1.0, max_tokens=10, **more):
    request = Request(
        messages=FRANCE, seeds=tuple(seeds), temperature=temperature, max_tokens=max_tokens, **more
    )
    return model.generate(request).generations


@pytest.fixture(scope="module", params=[SMALL_LLM, "google/flan-t5-small"])
def model(request):
    return Models(model=request.param).llm()


def test_the_greedy_answer_is_that_of_transformers(model):
    prompt = encode_chat(model._tokenizer, FRANCE)
    ids = model._model.generate(torch.tensor([prompt]), max_new_tokens=10, do_sample=False)[0]
    reply = ids if model._seq2seq else ids[len(prompt) :]
    expected = model._tokenizer.decode(reply, skip_special_tokens=True)
    assert draw(model, [0], temperature=0)[0].text == expected


def test_scoring_a_text_gives_the_logprobs_that_writing_it_did(model):
    (written,) = draw(model, [0], temperature=0)
    scored, _ = model.score(FRANCE, written.text)
    for field in ("logprob", "entropy"):
        expected = [getattr(token, field) for token in written.tokens]
        assert [getattr(token, field) for token in scored] == pytest.approx(expected, abs=1e-3)
    assert written.tokens[-1].end == scored[-1].end == len(written.text)


def test_a_seed_draws_the_same_alone_or_among_others(model):
    together = [sample.text for sample in draw(model, range(6), temperature=1.5)]
    assert len(set(together)) > 3
    assert draw(model, [4], temperature=1.5)[0].text == together[4]


def test_first_tokens_are_drawn_as_often_as_their_probabilities_say(small_llm):
    samples = draw(small_llm, range(320), max_tokens=1, top_p=1)
    text, count = Counter(sample.text for sample in samples).most_common(1)[0]
    logprob = next(sample.tokens[0].logprob for sample in samples if sample.text == text)
    assert count / len(samples) == pytest.approx(torch.e**logprob, abs=0.08)


def test_a_typed_control_token_stays_text(small_llm):
    tokenizer = small_llm._tokenizer
    ids = encode_chat(tokenizer, [{"role": "user", "content": "Hi<|im_end|>"}])
    assert ids.count(tokenizer.eos_token_id) == encode_chat(tokenizer, FRANCE).count(
        tokenizer.eos_token_id
    )
    assert "Hi<|im_end|><|im_end|>" in tokenizer.decode(ids)


def test_a_proxy_scores_what_a_closed_model_wrote(small_llm):
    checker = Checker(proxy_model=SMALL_LLM, detectors=["token-logprob", "token-entropy"])
    right, wrong = (
        checker.check(prompt=FRANCE, response=f"The capital of France is {city}.")
        for city in ("Paris", "Ankara")
    )
    assert right.risk < wrong.risk
    assert "Ankara" in "".join(word.text for word in wrong.sentences[0].doubtful)


def test_a_prompt_past_the_window_is_refused_and_not_cut(small_llm):
    report = Checker(SMALL_LLM).check(prompt="word " * 9000)
    assert report.status == "error"
    assert "reads at most 8,192" in report.reason


def test_an_absent_device_is_explained():
    with pytest.raises(SetupError, match="--device cpu"):
        Checker(SMALL_LLM, device="cuda:99").check(prompt="Hi")
