"""The code that trains the verifier: its labels, its gradients, and its match with what ships."""

import random

import numpy as np
import pytest
from safetensors.numpy import load_file
from tokenizers import Tokenizer

from dubito.detectors.consensus.verifier import ADAPTERS
from dubito.models.loading import ENGLISH_NLI
from dubito.models.nli.checkpoint import prepare, read_config
from dubito.models.nli.deberta import find_files
from training.verifier import examples
from training.verifier.labels import label
from training.verifier.records import records
from training.verifier.statements import statements

TEMPLATE = examples.Example(
    "written",
    "group",
    ("The pass costs $12 and lasts a week.",),
    "How much is it?",
    "<<n~Good question!>> It is **<<$12~c~$21>>** for a week<<~u~, with free parking>>.",
)


def test_slots_are_filled_and_marked():
    assert examples.fill(TEMPLATE, set()).response == "Good question! It is **$12** for a week."
    wrong = examples.fill(TEMPLATE, {0, 1})
    assert [(wrong.response[start:end], kind) for start, end, kind in wrong.marks] == [
        ("Good question!", "aside"),
        ("$21", "contradicted"),
        (", with free parking", "unsupported"),
    ]


def test_generated_examples_come_right_and_wrong_with_marks_inside_them():
    rng = random.Random(0)
    for source in records(rng), statements(rng, foreign=False), statements(rng, foreign=True):
        drawn = [next(source) for _ in range(200)]
        assert 50 < sum(example.is_wrong for example in drawn) < 150
        assert all(0 <= m.start < m.end <= len(e.response) for e in drawn for m in e.marks)


@pytest.mark.slow
def test_attention_has_the_gradients_of_a_plain_transcription():
    import torch

    from training.verifier.kernels import Attention

    torch.manual_seed(0)
    sizes = 3, 5, 5, 8, 8
    inputs = [torch.randn(2, size, 4, dtype=torch.double, requires_grad=True) for size in sizes]
    query, key, value, falling, rising = inputs
    i, j = torch.arange(3)[:, None], torch.arange(5)
    scores = query @ key.mT + (query @ falling.mT)[:, i, 2 - i + j]
    plain = (scores + (key @ rising.mT)[:, j, 4 - j + i]).softmax(-1) @ value
    fast = Attention.apply(*inputs)
    torch.testing.assert_close(fast, plain)
    gradients = (torch.autograd.grad(result.square().sum(), inputs[:3]) for result in (fast, plain))
    torch.testing.assert_close(*gradients)


@pytest.mark.slow
def test_the_network_is_the_one_that_ships_and_resumes_its_training(tmp_path):
    import torch

    from dubito.models.nli.onnx_runtime import OnnxDeberta
    from training.verifier.network import Network
    from training.verifier.train import Trainer

    files = find_files(ENGLISH_NLI, read_config(ENGLISH_NLI))
    tokenizer = prepare(Tokenizer.from_file(str(files.vocabulary)))
    example = examples.fill(TEMPLATE, {0})
    (window,) = label(example, tokenizer)
    assert tokenizer.decode(window.ids[window.first : -1][window.false == 1].tolist()) == "$21"

    network = Network(files)
    network.load_state_dict({k: torch.from_numpy(v) for k, v in load_file(ADAPTERS[0]).items()})
    network.project_positions()
    tagged = np.arange(window.first, len(window.ids) - 1)
    shipped, _ = OnnxDeberta(files, quantized=True, adapter=ADAPTERS[0]).run(
        [window.ids], features=window.features.astype(np.float32), tagged=tagged
    )
    # Each rounds to eight bits, one before the adapter is added and one after.
    assert abs(network(window).detach().numpy() - shipped).mean() < 0.4 < shipped.std()

    trainer = Trainer(network, tmp_path / "run.checkpoint")
    before = trainer.average["head.bias"].clone()
    trainer.run([example], tokenizer, 2, (1e-3, 1e-4))
    assert not torch.equal(before, trainer.average["head.bias"])
    resumed = Trainer(network, tmp_path / "run.checkpoint")
    resumed.run([example], tokenizer, 2, (1e-3, 1e-4))
    assert torch.equal(resumed.average["head.bias"], trainer.average["head.bias"])
