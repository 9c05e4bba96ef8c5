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
    parser.add_argument("--without", metavar="SET", help="leave a set out, and ship nothing")
    options = parser.parse_args()
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    options.work.mkdir(parents=True, exist_ok=True)
    for adapter in options.adapters or RECIPES:
        _make(adapter, options.data, options.work, options.without)


def _make(adapter: str, data: Path, work: Path, without: str | None) -> None:
    recipe, name = RECIPES[adapter], f"{adapter}-without-{without}" if without else adapter
    files = find_files(recipe.checkpoint, read_config(recipe.checkpoint))
    tokenizer = prepare(Tokenizer.from_file(str(files.vocabulary)))
    # What was derived from a set has its groups.
    banned = {row["group"] for row in read_rows(data, without)} if without else set()
    torch.manual_seed(0)
    trainer = Trainer(Network(files), work / f"{name}.checkpoint")
    for round_, drawn in zip(recipe.rounds, training_sets(recipe, data), strict=True):
        examples = [example for example in drawn if example.group not in banned]
        trainer.run(examples, tokenizer, round_.steps, round_.rates)
    weights = {key: weight.half() for key, weight in trainer.average.items()}
    save_file(weights, trained := work / f"{name}.safetensors")

    model = OnnxDeberta(files, quantized=True, adapter=trained)
    scored = [score(model, tokenizer, example) for example in held_out(recipe, data)]
    fitted = calibrate(scored)
    print(f"\n{name}: {fitted}\n\n{table(scored, fitted)}")
    if not without:
        settings = {key: str(value) for key, value in fitted.items()}
        settings["checkpoint_digest"] = fingerprint(files)
        save_file(weights, Path(verifier.__file__).with_name(trained.name), settings)


if __name__ == "__main__":
    main()
