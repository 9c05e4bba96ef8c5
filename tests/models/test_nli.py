"""Real NLI checkpoints: parity with transformers, label orders and long texts."""

import json

import numpy as np
import pytest
import torch
from support.models import OTHER_NLI, SMALL_LLM
from transformers import (
    AutoModelForSequenceClassification,
    AutoTokenizer,
    BertConfig,
    BertForSequenceClassification,
)

from dubito import Checker, Config
from dubito.errors import SetupError
from dubito.models.loading import ENGLISH_NLI, MULTILINGUAL_NLI, Models
from dubito.models.nli.checkpoint import NliCheckpoint
from dubito.protocols import CONTRADICTION, ENTAILMENT, NEUTRAL, Pair

pytestmark = pytest.mark.slow

FILLER = "The weather in the valley was mild that spring, and the roads were dry. "
PAIRS = [
    Pair("The bridge opened in June 1932.", "The bridge opened in 1932."),
    Pair("A man is eating.", "A man is eating pasta with his sister."),
    Pair("The door is open.", "The door is closed."),
]
LONGER = [Pair(FILLER * 20, "It rained."), Pair("他出生于1961年。", "他出生于1975年。")]


def reference_logits(folder, pairs):
    model = AutoModelForSequenceClassification.from_pretrained(folder, dtype=torch.float32)
    tokenizer = AutoTokenizer.from_pretrained(folder)
    order = {label.lower(): index for index, label in model.config.id2label.items()}
    columns = [order[label] for label in ("entailment", "neutral", "contradiction")]
    with torch.no_grad():
        rows = [model(**tokenizer(*pair[:2], return_tensors="pt")).logits[0] for pair in pairs]
    return torch.stack(rows)[:, columns].numpy()


@pytest.mark.parametrize("name", [ENGLISH_NLI, MULTILINGUAL_NLI, OTHER_NLI])
def test_onnx_matches_transformers_in_any_label_order(name):
    logits = Models(Config(nli_model=name)).nli(True).infer(PAIRS + LONGER).logits
    np.testing.assert_allclose(logits, reference_logits(name, PAIRS + LONGER), atol=2e-3)
    assert logits[:3].argmax(1).tolist() == [ENTAILMENT, NEUTRAL, CONTRADICTION]


def test_eight_bits_stay_close_and_give_a_pair_the_same_alone_as_among_others(nli):
    quantized = Models().nli(True, quantized=True)
    logits = quantized.infer(PAIRS).logits
    np.testing.assert_allclose(logits, nli.infer(PAIRS).logits, atol=0.6)
    assert quantized.infer(PAIRS[:1]).logits.tolist() == logits[:1].tolist()


def test_a_quantized_graph_is_kept_where_the_disk_allows(monkeypatch, tmp_path):
    (tmp_path / "a file").touch()
    found = []
    for folder in "a file", "assets", "assets":
        monkeypatch.setattr("huggingface_hub.constants.HF_ASSETS_CACHE", tmp_path / folder)
        found.append(NliCheckpoint.load(OTHER_NLI, quantized=True).infer(PAIRS).logits.tolist())
        if kept := list(tmp_path.glob("assets/dubito/*")):
            monkeypatch.delattr("dubito.models.nli.onnx_runtime.OnnxDeberta._graph", raising=False)
    assert [file.suffix for file in kept] == [".onnx"]
    assert found[0] == found[1] == found[2]


def test_another_architecture_runs_through_transformers(tmp_path):
    tokenizer = AutoTokenizer.from_pretrained(OTHER_NLI)
    tokenizer.model_input_names = ["input_ids", "token_type_ids", "attention_mask"]
    labels = dict(enumerate(["NEUTRAL", "CONTRADICTION", "ENTAILMENT"]))
    sizes = {"hidden_size": 12, "intermediate_size": 12, "num_hidden_layers": 1}
    torch.manual_seed(0)
    config = BertConfig(vocab_size=len(tokenizer), id2label=labels, initializer_range=0.5, **sizes)
    BertForSequenceClassification(config).save_pretrained(tmp_path)
    tokenizer.save_pretrained(tmp_path)
    logits = NliCheckpoint.load(str(tmp_path)).infer(PAIRS).logits
    np.testing.assert_allclose(logits, reference_logits(tmp_path, PAIRS), atol=1e-4)


@pytest.mark.parametrize(
    "labels", [["LABEL_0", "LABEL_1", "LABEL_2"], ["entailment", "not_entailment"]]
)
def test_an_unknown_label_set_is_an_error(tmp_path, labels):
    (tmp_path / "config.json").write_text(json.dumps({"id2label": dict(enumerate(labels))}))
    with pytest.raises(SetupError, match="id2label"):
        Checker(nli_model=str(tmp_path)).check(response="Lyon", samples=["Paris"] * 2)


def test_a_long_text_is_read_to_its_end(nli):
    source = f"{FILLER * 45}The bridge opened in 1932."
    pairs = [Pair(source, f"The bridge opened in {year}.") for year in (1932, 1957)]
    assert nli.infer(pairs).logits.argmax(1).tolist() == [ENTAILMENT, CONTRADICTION]


def test_a_long_question_cannot_push_the_answers_out(nli):
    pair = Pair("1912", "1875", question=f"{FILLER * 60}When was the club founded?")
    assert nli.infer([pair]).logits.argmax() == CONTRADICTION


def test_the_language_picks_the_checkpoint(monkeypatch, nli):
    asked = []
    monkeypatch.setattr(Models, "nli", lambda _, english, quantized: asked.append(english) or nli)
    for response in ("He was born in 1961.", "他出生于1961年。"):
        Checker().check(response=response, samples=["1975"] * 2)
    assert asked == [True, False]


def test_a_local_llm_judges_by_likelihood(small_llm):
    inference = Models(Config(nli_model=f"llm:{SMALL_LLM}")).nli(True).infer([PAIRS[0], PAIRS[2]])
    assert np.exp(inference.logits).sum(1).max() <= 1 + 1e-9
    assert (inference.logits[0] != inference.logits[1]).all()
    assert inference.notes == ()
