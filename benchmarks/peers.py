"""Time a peer on the records given on standard input. speed.py runs this in the peers' environment.

python benchmarks/peers.py selfcheckgpt|uqlm CHECKPOINT
"""

import json
import sys
import tempfile
import time

import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer


def rearranged(checkpoint, labels, folder):
    """The checkpoint with its classifier's rows in the order that a peer assumes."""
    model = AutoModelForSequenceClassification.from_pretrained(checkpoint, dtype=torch.float32)
    rows = [model.config.label2id[label] for label in labels]
    model.classifier.weight.data = model.classifier.weight.data[rows]
    model.classifier.bias.data = model.classifier.bias.data[rows]
    model.config.id2label = dict(enumerate(labels))
    model.config.label2id = {label: index for index, label in enumerate(labels)}
    model.save_pretrained(folder)
    AutoTokenizer.from_pretrained(checkpoint).save_pretrained(folder)
    return folder


def selfcheckgpt(checkpoint, folder):
    from selfcheckgpt import modeling_selfcheck

    # Its own tokenizer class needs a SentencePiece file. This one gives the same ids, faster.
    modeling_selfcheck.DebertaV2Tokenizer = AutoTokenizer
    peer = modeling_selfcheck.SelfCheckNLI(
        rearranged(checkpoint, ["entailment", "contradiction"], folder)
    )
    return lambda records: [
        score for r in records for score in peer.predict(r["sentences"], r["samples"]).tolist()
    ]


def uqlm(checkpoint, folder):
    from uqlm import SemanticEntropy

    labels = ["contradiction", "neutral", "entailment"]
    peer = SemanticEntropy(nli_model_name=rearranged(checkpoint, labels, folder), use_best=False)

    def score(records):
        prompts, responses, samples = (
            [record[field] for record in records] for field in ("prompt", "response", "samples")
        )
        result = peer.score(prompts, responses, samples, show_progress_bars=False)
        return list(map(float, result.data["discrete_entropy_values"]))

    return score


def main(peer, checkpoint):
    warm_up, *records = json.load(sys.stdin)
    with tempfile.TemporaryDirectory() as folder:
        score = {"selfcheckgpt": selfcheckgpt, "uqlm": uqlm}[peer](checkpoint, folder)
        score([warm_up])
        started = time.perf_counter()
        scores = score(records)
    print("\n" + json.dumps({"seconds": time.perf_counter() - started, "scores": scores}))


if __name__ == "__main__":
    main(*sys.argv[1:])
