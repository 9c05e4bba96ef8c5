"""Train one of the verifier's adapters, calibrate it, and put it in the package.

Run it again to resume. docs/verifier.md lists the data.
"""

import argparse
from pathlib import Path

import torch
from safetensors.torch import save_file
from tokenizers import Tokenizer

from dubito.detectors.consensus import verifier
from dubito.models.nli.checkpoint import prepare, read_config
from dubito.models.nli.deberta import find_files
from dubito.models.nli.onnx_runtime import OnnxDeberta
from dubito.models.nli.tagger import fingerprint
from training.verifier.calibration import calibrate
from training.verifier.examples import read_rows
from training.verifier.mixture import RECIPES, held_out, training_sets
from training.verifier.network import Network
from training.verifier.report import table
from training.verifier.scores import score
from training.verifier.train import Trainer


def main() -> None:
    parser = argparse.ArgumentParser("python -m training.verifier", description=__doc__)
    parser.add_argument("data", type=Path, help="a folder of the public sets, as JSON Lines")
    parser.add_argument("work", type=Path, help="a folder for checkpoints")
    parser.add_argument("adapters", nargs="*", choices=RECIPES, help="both, if none is named")
    parser.add_argument("--without", nargs="+", default=[], metavar="SET", help="leave sets out")
    parser.add_argument("--steps", type=int, help="one round of so many, on all rounds' examples")
    options = parser.parse_args()
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    options.work.mkdir(parents=True, exist_ok=True)
    for adapter in options.adapters or RECIPES:
        _make(adapter, options.data, options.work, options.without, options.steps)


def _make(adapter: str, data: Path, work: Path, without: list[str], steps: int | None) -> None:
    """Only the whole recipe is put in the package."""
    recipe = RECIPES[adapter]
    name = "-".join(
        [adapter, *(f"no-{dataset}" for dataset in without), *[str(steps)] * bool(steps)]
    )
    files = find_files(recipe.checkpoint, read_config(recipe.checkpoint))
    tokenizer = prepare(Tokenizer.from_file(str(files.vocabulary)))
    # What was derived from a set has its groups.
    banned = {row["group"] for dataset in without for row in read_rows(data, dataset)}
    rounds = [
        ([example for example in drawn if example.group not in banned], each.steps, each.rates)
        for each, drawn in zip(recipe.rounds, training_sets(recipe, data), strict=True)
    ]
    if steps:
        rounds = [([e for drawn, _, _ in rounds for e in drawn], steps, recipe.rounds[0].rates)]
    torch.manual_seed(0)
    trainer = Trainer(Network(files), work / f"{name}.checkpoint")
    for examples, *schedule in rounds:
        trainer.run(examples, tokenizer, *schedule)
    weights = {key: weight.half() for key, weight in trainer.average.items()}
    save_file(weights, trained := work / f"{name}.safetensors")

    model = OnnxDeberta(files, quantized=True, adapter=trained)
    scored = [score(model, tokenizer, example) for example in held_out(recipe, data)]
    calibration = calibrate(scored)
    print(f"\n{name}: {calibration}\n\n{table(scored, calibration)}")
    if name == adapter:
        settings = {key: str(value) for key, value in calibration._asdict().items()}
        settings["checkpoint_digest"] = fingerprint(files)
        save_file(weights, Path(verifier.__file__).with_name(trained.name), settings)


if __name__ == "__main__":
    main()
