"""Real local models: sampling, logprobs, and scoring as a proxy."""

from collections import Counter

import pytest
import torch
from support.models import SMALL_LLM
from transformers import AutoConfig, AutoModelForCausalLM

from dubito import Checker, Config
from dubito.errors import SetupError
from dubito.models.loading import Models
from dubito.models.local.chat_template import encode_chat
from dubito.models.local.continuation import Continuation
from dubito.models.local.cpu_layers import LazyLinear
from dubito.models.local.shared_prefix import Prefixes
from dubito.protocols import Request

pytestmark = pytest.mark.slow

FRANCE = [{"role": "user", "content": "What is the capital of France?"}]


def draw(model, seeds, temperature=1.0, max_tokens=10, **more):
    request = Request(
        messages=FRANCE, seeds=tuple(seeds), temperature=temperature, max_tokens=max_tokens, **more
    )
    return model.generate(request).generations


@pytest.fixture(scope="module", params=[SMALL_LLM, "google/flan-t5-small"])
def model(request):
    return Models(Config(model=request.param)).llm()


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


def test_prompts_that_share_a_batch_or_a_prefix_keep_their_logits(small_llm, monkeypatch):
    monkeypatch.setattr("dubito.models.local.continuation._COLUMNS_AT_ONCE", 24)
    start = tuple(range(100, 130))
    prompts = [(*start, 7), (*start, *range(500, 530)), (*start[:27], 9, 9)]
    with torch.inference_mode():
        alone = [small_llm._model(torch.tensor([p])).logits[0, -1] for p in prompts]
        prefixes = Prefixes()
        Continuation(small_llm._model, [start[:5]], prefixes)
        for known in (None, prefixes, prefixes):
            together = Continuation(small_llm._model, prompts, known).logits
            assert torch.allclose(together, torch.stack(alone), atol=1e-3)
    assert small_llm._prefixes is not None


def test_a_question_is_read_once_for_its_answer_and_its_samples(small_llm):
    start, read = tuple(range(100, 130)), []
    prompts = [(*start, *range(500, 512)), (*start, 600, 601, 602), (*start, 700)]
    embeddings = small_llm._model.get_input_embeddings()
    count = embeddings.register_forward_pre_hook(lambda _, ids: read.append(ids[0].numel()))
    prefixes = Prefixes()
    with count, torch.inference_mode():
        first = Continuation(small_llm._model, prompts, prefixes).logits
        assert sum(read) == 30 + 12 + 3 + 1
        read.clear()
        again = Continuation(small_llm._model, prompts, prefixes).logits
        alone = Continuation(small_llm._model, prompts[:1], prefixes).logits
        assert sum(read) == 3 + 1
        plain = torch.stack([small_llm._model(torch.tensor([p])).logits[0, -1] for p in prompts])
    for found in (first, again, alone):
        assert torch.allclose(found, plain[: len(found)], atol=1e-3)


def test_a_layer_gives_the_same_before_and_after_it_packs_its_weights():
    torch.manual_seed(0)
    plain, rows = torch.nn.Linear(700, 3000).bfloat16(), torch.randn(3, 1, 700)
    lazy = LazyLinear(plain)
    with torch.inference_mode():
        expected = rows @ plain.weight.float().T + plain.bias.float()
        assert all(torch.allclose(lazy(rows), expected, atol=1e-4) for _ in range(40))
    assert lazy.weight.is_mkldnn == torch.backends.mkl.is_available()


def test_eight_bits_score_about_the_same(small_llm):
    model = Models(Config(model=SMALL_LLM, dtype="int8")).llm()
    text = "The capital of France is Paris, which lies on the Seine."
    exact, rough = ([t.logprob for t in m.score(FRANCE, text)[0]] for m in (small_llm, model))
    assert rough != exact
    assert rough == pytest.approx(exact, abs=0.4, rel=0.15)
    assert "Paris" in draw(model, [0], temperature=0)[0].text
    assert model._prefixes is not None
    assert model.identity == small_llm.identity


def test_states_kept_while_writing_are_those_of_a_plain_pass(small_llm):
    messages = [{"role": "user", "content": "What is the capital of France? Be brief."}]
    request = Request(messages=messages, seeds=(0,), temperature=0, layers=(0, 7, 30))
    written = small_llm.generate(request)
    text = written.generations[0].text
    prompt = encode_chat(small_llm._tokenizer, messages)
    ids = torch.tensor([prompt + small_llm._tokenizer.encode(text, add_special_tokens=False)])
    with torch.inference_mode():
        plain = small_llm._model(ids, output_hidden_states=True).hidden_states
    for position, index, reply in [("prompt", len(prompt) - 1, ""), ("answer", -1, text)]:
        expected = torch.stack([plain[layer][0, index] for layer in request.layers]).numpy()
        assert written.states[position] == pytest.approx(expected, abs=1e-2)
        assert small_llm.states(messages, reply, request.layers)[0] == pytest.approx(
            expected, abs=1e-2
        )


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
    with pytest.raises(SetupError, match="`device` setting cpu"):
        Checker(SMALL_LLM, device="cuda:99").check(prompt="Hi")


@pytest.mark.parametrize("kind", ["mamba", "rwkv", "phi3", "mistral"])
def test_architectures_with_their_own_cache_or_positions_score_as_usual(small_llm, tmp_path, kind):
    rotation = {"rope_type": "longrope", "short_factor": [1.0] * 8, "long_factor": [4.0] * 8}
    own = {
        "mamba": {},
        "rwkv": {},
        "phi3": {"rope_parameters": rotation, "original_max_position_embeddings": 280},
        "mistral": {"sliding_window": 16},
    }
    sizes = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 2}
    heads = {"num_attention_heads": 2, "num_key_value_heads": 2, "initializer_range": 0.3}
    config = AutoConfig.for_model(kind, vocab_size=49152, **sizes, **heads, **own[kind])
    torch.manual_seed(0)
    plain = AutoModelForCausalLM.from_config(config).eval()
    plain.save_pretrained(tmp_path)
    small_llm._tokenizer.save_pretrained(tmp_path)
    model = Models(Config(model=str(tmp_path))).llm()
    messages = [{"role": "user", "content": "word " * 300}]
    tokens, _ = model.score(messages, "It was long")
    reply = model._tokenizer.encode("It was long", add_special_tokens=False)
    with torch.inference_mode():
        ids = torch.tensor([encode_chat(model._tokenizer, messages) + reply])
        expected = plain(ids).logits[0, -4:-1].log_softmax(-1)[range(3), reply].tolist()
    assert [token.logprob for token in tokens] == pytest.approx(expected, abs=1e-3)
    assert len(draw(model, range(3), max_tokens=3)) == 3


def test_a_stop_sequence_ends_the_text(small_llm):
    (generation,) = draw(small_llm, [1], temperature=0, fields={"stop": [" of Fr"]})
    assert (generation.text, generation.finish_reason) == ("The capital", "stop")


TURNS = "{% for m in messages %}[{{ m.role }}]{{ m.content }}{% endfor %}"
GEMMA = "{% if messages[0].role == 'system' %}{{ raise_exception('No system role') }}{% endif %}"
QWEN = "{% if enable_thinking is false %}<think></think>{% endif %}"


@pytest.mark.parametrize(
    ("template", "wanted"),
    [
        (GEMMA + TURNS, "[user]Be brief.\n\nHi"),
        (TURNS + QWEN, "[system]Be brief.[user]Hi<think></think>"),
        (TURNS + "<think>", "[system]Be brief.[user]Hi<think>\n</think>\n\n"),
    ],
    ids=["no system turn", "a switch for reasoning", "reasoning always"],
)
def test_a_verdict_is_read_where_the_answer_begins(small_llm, monkeypatch, template, wanted):
    monkeypatch.setattr(tokenizer := small_llm._tokenizer, "chat_template", template)
    turns = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Hi"}]
    assert tokenizer.decode(encode_chat(tokenizer, turns, at_once=True)) == wanted
