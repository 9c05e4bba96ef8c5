"""Training probes on a real model, reading them, and the experiment."""

import json
import shutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.docs import ROOT, examples
from support.models import SMALL_LLM
from support.scripted import ScriptedNli

import dubito
from dubito import Checker, Report
from dubito.detectors.probes.experiment.prompts import STYLES
from dubito.detectors.probes.fit import ENTROPY, fit
from dubito.detectors.probes.observations import Observation
from dubito.detectors.probes.risk_curve import fit_risk_curve
from dubito.detectors.probes.selection import best_run, best_split
from dubito.detectors.probes.triage import fit_triage
from dubito.errors import UsageError
from dubito.maths.logistic import sigmoid
from dubito.protocols import Identity

CAPITALS = "France Paris Italy Rome Japan Tokyo Germany Berlin Spain Madrid Greece Athens".split()
CAPITALS += (
    "Russia Moscow China Beijing Egypt Cairo Poland Warsaw Austria Vienna Cuba Havana".split()
)
QUESTIONS = [
    {"prompt": prompt, "references": [answer]}
    for country, city in zip(CAPITALS[::2], CAPITALS[1::2], strict=True)
    for prompt, answer in [
        (f"What is the capital of {country}?", city),
        (f"Who won the {city} chess cup?", "nobody"),
    ]
]


def test_risks_follow_the_order_of_saturated_scores():
    chance = np.random.default_rng(0)
    log_odds = chance.uniform(-20, 20, 2000)
    curve = fit_risk_curve(log_odds, chance.random(2000) < 1 / (1 + np.exp(-log_odds / 8)))
    assert [curve(sigmoid(at)) for at in (-18, -8)] == pytest.approx([0.1, 0.27], abs=0.05)


def pose(question):
    return STYLES["phrase"].messages(question)


def train(folder, **more):
    records = [question | {"prompt": pose(question["prompt"])} for question in QUESTIONS]
    checker = Checker(SMALL_LLM, nli_model=ScriptedNli(), samples=3, temperature=0.4, max_tokens=20)
    return dubito.train_probe(records, checker, folder, judge="alias", **more)


@pytest.fixture(scope="module")
def folder(tmp_path_factory, small_llm):
    path = tmp_path_factory.mktemp("probe")
    train(path)
    return path


def test_the_worked_split():
    entropies = np.array([0, 0, 0.3, 1.2, 1.5, 2])
    assert best_split(entropies) == pytest.approx(0.303030, abs=1e-6)


@given(st.lists(st.floats(0, 1), min_size=1, max_size=14))
def test_the_chosen_run_is_as_good_as_any_five_layers(aurocs):
    run, size = best_run(aurocs), min(5, len(aurocs))
    assert len(run) >= size
    best = max(np.convolve(aurocs, np.ones(size) / size, "valid"))
    assert np.mean(np.array(aurocs)[run]) >= best - 1e-9


@pytest.mark.slow
def test_validation_finds_the_layers_with_the_signal_and_none_in_noise():
    generator = np.random.default_rng(0)
    observations = []
    for number in range(120):
        states = generator.normal(size=(2, 12, 200)).astype(np.float32)
        states[0, 4:9, :20] += number % 2
        scores = {ENTROPY: 2.0 * (number % 2), "consensus": 0.1 + 0.8 * (number % 2)}
        scores["token-logprob"] = 1.0
        report = Report(status="ok", prompt=str(number), scores=scores)
        observations.append(Observation(report, {"answer": states[0], "prompt": states[1]}, ""))
    heads = fit(observations, [None] * 120, "m", Identity("", "", 12)).card.heads
    assert list(heads) == ["entropy-probe/answer", "entropy-probe/prompt"]
    assert heads["entropy-probe/answer"].layers == (4, 5, 6, 7, 8)
    assert heads["entropy-probe/prompt"].auroc < 0.7
    signal, noise = (heads[f"entropy-probe/{at}"].risk for at in ("answer", "prompt"))
    assert signal.can_tell and signal(0) < 0.1 < 0.9 < signal(1)
    assert not noise.can_tell and 0.3 < noise(0.001) <= noise(0.999) < 0.7
    # Where every answer is known to be wrong, low entropy is no comfort.
    heads = fit(observations, [True] * 120, "m", Identity("", "", 12)).card.heads
    assert heads["entropy-probe/answer"].risk(0) > 0.9


@pytest.mark.parametrize("curve", [None, {"slope": 0, "bias": -5, "can_tell": False}])
def test_a_probe_that_is_not_shown_to_tell_accepts_nothing(folder, tmp_path, curve):
    copied = shutil.copytree(folder, tmp_path / "probe")
    card = json.loads((copied / "probe.json").read_text())
    card["heads"]["entropy-probe/answer"] |= {"risk": curve, "bias": -1e4}
    (copied / "probe.json").write_text(json.dumps(card))
    report = Checker(SMALL_LLM, detectors="entropy-probe", probe=copied).check(prompt=pose("Who?"))
    assert (report.risk < 0.01, report.decision) == (True, "review")
    assert "accepts nothing" in report.notes[-1]


def test_only_the_ends_where_sampling_agreed_are_settled():
    log_odds = np.linspace(-5, 5, 101)
    risks = np.where(abs(log_odds) > 3, log_odds > 0, np.arange(101) % 2) * 0.9 + 0.05
    level = np.ones(101)
    triage = fit_triage(log_odds, level, risks)
    assert triage.settle(-4.5, 1) < 0.3 < 0.7 < triage.settle(4.5, 1)
    assert triage.settle(-2, 1) is triage.settle(2, 1) is None
    assert fit_triage(log_odds, level, 1 - risks).settle(5, 1) is None
    by_surprise = fit_triage(level, np.exp(log_odds), risks)
    assert by_surprise.settle(1, 100) > 0.7
    assert by_surprise.settle(1, 1) is None


def test_probes_tell_new_questions_apart_without_samples(folder):
    names = ["entropy-probe", "accuracy-probe", "embedding-regression"]
    checker = Checker(SMALL_LLM, detectors=names, probe=folder)
    easy, hard = (
        checker.check(prompt=pose(question))
        for question in ("What is the capital of Portugal?", "Who won the Lisbon chess cup?")
    )
    assert all(easy.scores[name] < hard.scores[name] for name in names)
    assert (easy.usage.samples, easy.usage.llm_calls) == (0, 1)
    given = checker.check(prompt=easy.prompt, response=easy.response)
    assert given.scores == pytest.approx(easy.scores, abs=1e-3)


def test_the_prompt_alone_gets_a_verdict_before_anything_is_generated(folder, cli, jsonl):
    records = jsonl([{"prompt": pose("Who won the Lisbon chess cup?")}])
    options = "--model", SMALL_LLM, "-d", "entropy-probe:position=prompt", "--probe", folder
    status, output, errors = cli("check", records, *options, "-o", "-")
    report = json.loads(output)
    assert (status, report["response"], report["usage"]["completion_tokens"]) == (0, None, 0)
    assert report["decision"] != "accept", errors


@pytest.mark.parametrize(("cut", "samples"), [(-1e9, 0), (None, 3)])
def test_the_cascade_draws_samples_only_for_unclear_cases(folder, tmp_path, cut, samples):
    copied = shutil.copytree(folder, tmp_path / "probe")
    card = json.loads((copied / "probe.json").read_text())
    triage = {"safe_up_to": None, "doubtful_from": cut, "slope": 0, "bias": 3}
    triage["surprise_slope"] = 0
    card["heads"]["entropy-probe/answer"]["triage"] = triage
    (copied / "probe.json").write_text(json.dumps(card))
    settings = {"probe": copied, "nli_model": ScriptedNli(), "samples": 3}
    report = Checker(SMALL_LLM, detectors="cascade", **settings).check(prompt=pose("Who is Bo?"))
    assert (report.status, report.usage.samples) == ("ok", samples)


def test_training_resumes_without_the_model(folder, small_llm, monkeypatch):
    before = (folder / "probe.safetensors").read_bytes()
    monkeypatch.setattr(small_llm, "generate", None)
    train(folder)
    assert (folder / "probe.safetensors").read_bytes() == before
    assert (folder / "layers.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("model", "advice"),
    [("HuggingFaceTB/SmolLM2-360M-Instruct", "differs in its weights"), ("m", "must be local")],
)
def test_another_model_is_refused(folder, model, advice):
    with pytest.raises(UsageError, match=advice):
        Checker(model, detectors="entropy-probe", probe=folder)


def test_a_probe_is_signed_alike_wherever_it_is_kept(folder, tmp_path):
    places = folder, shutil.copytree(folder, tmp_path / "moved")
    here, there = (
        Checker(SMALL_LLM, detectors="cascade", probe=at).pipeline.signature for at in places
    )
    assert here == there


def test_another_prompt_format_is_refused(folder):
    checker = Checker(SMALL_LLM, detectors="entropy-probe", probe=folder)
    report = checker.check(prompt="What is the capital of France?", response="Paris")
    assert report.status == "error"
    assert "another prompt format" in report.reason


def test_a_missing_or_damaged_probe_is_explained(folder, tmp_path):
    copied = shutil.copytree(folder, tmp_path / "probe")
    (copied / "probe.safetensors").write_text("junk")
    for probe, advice in [
        (None, "needs the `probe` setting"),
        (tmp_path, "Cannot read"),
        (copied, "damaged"),
    ]:
        with pytest.raises(UsageError, match=advice):
            Checker(SMALL_LLM, detectors="entropy-probe", probe=probe)


def test_the_command_keeps_other_folders_and_says_when_there_is_too_little(cli, jsonl, small_llm):
    options = jsonl(QUESTIONS[:1]), "--model", SMALL_LLM, "--samples", 2, "--max-tokens", 3
    assert "holds something else" in cli("probe", *options, "-o", ".")[2]
    assert "needs 5 of each" in cli("probe", *options)[2]


def test_the_documented_commands(cli, jsonl, tmp_path, small_llm, nli):
    probe, check, experiment = examples(ROOT / "docs/probes.md")
    small = "--model", SMALL_LLM, "--samples", 3, "--temperature", 0.4, "--max-tokens", 20
    posed = [{"prompt": pose(question["prompt"])} for question in QUESTIONS]
    jsonl(posed[:20], "questions.jsonl")
    jsonl(posed[20:], "new.jsonl")
    assert "validation AUROC" in cli(*probe, *small)[1]
    assert "4 by hidden states" in cli(*check, *small)[1]

    jsonl(QUESTIONS, "trivia.jsonl")
    jsonl(QUESTIONS[:20] + QUESTIONS[:19:-1], "sums.jsonl")
    status, output, errors = cli(
        *experiment, *small, "--train", 20, "--test", 4, "--size", "trivia=20,3"
    )
    assert status == 0, errors
    results = json.loads((tmp_path / "experiment/results.json").read_text())
    compared = results["sets"]["sums"]["evaluation"]["responses"]["detectors"]
    wanted = [
        "semantic-entropy",
        "p-true",
        "cascade",
        "accuracy-probe",
        "entropy-probe from trivia",
    ]
    assert all(compared[name]["scored"] > 0 for name in wanted)
    assert [each["tested"] for each in results["sets"].values()] == [3, 4]
    assert "answers are right" in output
