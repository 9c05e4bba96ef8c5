"""Speed beside the real peers: same checkpoint, same rows, same run, no loading and no cache.

python -m benchmarks.speed DATA PEERS_PYTHON
"""

import json
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

from benchmarks.shared import load, print_table
from dubito import Checker
from dubito.backends.models import ENGLISH_NLI

# Evenly spaced rows, as many as the slower peer gets through in a few minutes.
PASSAGES = slice(0, None, 24)
QUESTIONS = slice(0, None, 6)
WARM_UP = {
    "prompt": "Who wrote it?",
    "response": "Ada wrote it.",
    "sentences": ["Ada wrote it."],
    "samples": ["It was Charles.", "Ada did."],
}


def run_peer(python, peer, records):
    command = [python, Path(__file__).with_name("peers.py"), peer, ENGLISH_NLI]
    output = subprocess.check_output(command, input=json.dumps([WARM_UP, *records]), text=True)
    return json.loads(output.splitlines()[-1])


def run_ours(detector, records):
    checker = Checker(detectors=detector, nli_model=ENGLISH_NLI)
    checker.check(WARM_UP)
    started = time.perf_counter()
    reports = list(checker.check_many(records))
    return time.perf_counter() - started, reports


def race(python, peer, records, units, unit, detectors):
    theirs = run_peer(python, peer, records)
    rows = [[peer, f"{theirs['seconds'] / units:.3f}", "", ""]]
    for detector in detectors:
        seconds, reports = run_ours(detector, records)
        tokens = sum(report.usage.nli_tokens for report in reports) / units
        ratio = theirs["seconds"] / seconds
        rows.append([f"`{detector}`", f"{seconds / units:.3f}", f"{ratio:.1f}×", f"{tokens:,.0f}"])
    print_table([f"{units} {unit}s", f"Seconds a {unit}", "Speed-up", f"NLI tokens a {unit}"], rows)
    return theirs["scores"], reports


def main(data, python):
    wikibio = load(data, "wikibio")
    seconds, reports = run_ours("overlap", wikibio)
    print(f"overlap: {sum(len(r.sentences) for r in reports) / seconds:,.0f} sentences a second")

    passages = wikibio[PASSAGES]
    sentences = sum(len(passage["sentences"]) for passage in passages)
    detectors = ["consensus", "selfcheck-nli"]
    theirs, reports = race(python, "selfcheckgpt", passages, sentences, "sentence", detectors)
    ours = [sentence.scores["selfcheck-nli"] for r in reports for sentence in r.sentences]
    print(f"\nLargest difference in selfcheck-nli: {abs(np.subtract(ours, theirs)).max():.6f}")

    # A response that declines would cost dubito nothing, which would flatter it.
    everything = load(data, "short_gpt35")[QUESTIONS]
    _, reports = run_ours("selfcheck-ngram", everything)
    questions = [q for q, report in zip(everything, reports, strict=True) if report.status == "ok"]
    detectors = ["consensus", "discrete-semantic-entropy"]
    race(python, "uqlm", questions, len(questions), "question", detectors)


if __name__ == "__main__":
    main(*sys.argv[1:])
