"""Speed beside the real peers: same checkpoint, same rows, same run, no loading and no cache.

python -m benchmarks.speed DATA PEERS_PYTHON [RACE]...
"""

import json
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

from benchmarks.shared import load, print_table
from dubito import Checker
from dubito.models.loading import ENGLISH_NLI
from dubito.text.language import language_of

# Evenly spaced rows, as many as the slower peer gets through in a few minutes.
PASSAGES = slice(0, None, 24)
QUESTIONS = slice(0, None, 6)
WARM_UP = {
    "prompt": "Who wrote it?",
    "response": "Ada wrote it.",
    "sentences": ["Ada wrote it."],
    "samples": ["It was Charles.", "Ada did it herself."],
}


def run_peer(python, peer, records):
    command = [python, Path(__file__).with_name("peers.py"), peer, ENGLISH_NLI]
    output = subprocess.check_output(command, input=json.dumps([WARM_UP, *records]), text=True)
    return json.loads(output.splitlines()[-1])


def run_ours(detector, records):
    checker = Checker(detectors=detector, nli_model=ENGLISH_NLI)
    checker.check(WARM_UP)
    checker.check(WARM_UP | {"context": "Ada is its author."})
    language_of("wer hat es geschrieben")  # The identifier is a model too, loaded on first use.
    started = time.perf_counter()
    reports = list(checker.check_many(records))
    return time.perf_counter() - started, reports


def race(python, peers, records, unit, detectors):
    """Speed-ups are over the first peer. Returns its scores and the last detector's reports."""
    units = sum(len(record.get("sentences", [record])) for record in records)
    theirs = [run_peer(python, peer, records) for peer in peers]
    timed = [(peer, run["seconds"], "") for peer, run in zip(peers, theirs, strict=True)]
    for detector in detectors:
        seconds, reports = run_ours(detector, records)
        tokens = sum(report.usage.nli_tokens for report in reports) / units
        timed.append((f"`{detector}`", seconds, f"{tokens:,.0f}"))
    rows = [[n, f"{s / units:.4f}", f"{timed[0][1] / s:.1f}×", tokens] for n, s, tokens in timed]
    print_table([f"{units} {unit}s", f"Seconds a {unit}", "Speed-up", f"NLI tokens a {unit}"], rows)
    return theirs[0]["scores"], reports


def race_by_sentence(python, peers, passages, detectors):
    theirs, reports = race(python, peers, passages, "sentence", detectors)
    ours = [sentence.scores[detectors[-1]] for r in reports for sentence in r.sentences]
    gaps = abs(np.subtract(ours, theirs))
    print(
        f"\n{detectors[-1]} differs by {np.median(gaps):.6f} at the median and {gaps.max():.6f} at "
        f"most; the correlation is {np.corrcoef(ours, theirs)[0, 1]:.4f}."
    )


def overlap(data, _):
    seconds, reports = run_ours("overlap", load(data, "wikibio"))
    print(f"overlap: {sum(len(r.sentences) for r in reports) / seconds:,.0f} sentences a second")


def source(data, python):
    rows = load(data, "ragtruth")
    tasks = [[row for row in rows if row["task"] == task] for task in ("qa", "summary", "data2txt")]
    records = [row for task in tasks for row in task[:: len(task) // 7][:7]]
    race(python, ["ModernBERT-base", "ModernBERT-large"], records, "response", ["consensus"])


def samples(data, python):
    race(python, ["selfcheckgpt"], load(data, "wikibio")[::40], "sentence", ["consensus"])
    race(python, ["uqlm"], answered(data)[::2], "question", ["consensus"])


def nli(data, python):
    race_by_sentence(python, ["selfcheckgpt"], load(data, "wikibio")[PASSAGES], ["selfcheck-nli"])


def entropy(data, python):
    race(python, ["uqlm"], answered(data), "question", ["discrete-semantic-entropy"])


def answered(data):
    """A response that declines would cost dubito nothing, which would flatter it."""
    everything = load(data, "short_gpt35")[QUESTIONS]
    _, reports = run_ours("selfcheck-ngram", everything)
    return [q for q, report in zip(everything, reports, strict=True) if report.status == "ok"]


def ngram(data, python):
    passages = load(data, "wikibio")[::6]
    race_by_sentence(python, ["selfcheckgpt n-gram"], passages, ["selfcheck-ngram"])


def bertscore(data, python):
    peers = ["selfcheckgpt BERTScore", "selfcheckgpt BERTScore, kept loaded"]
    race_by_sentence(python, peers, load(data, "wikibio")[::60], ["selfcheck-bertscore"])


def main(data, python, *names):
    races = {
        run.__name__: run for run in (source, samples, overlap, nli, entropy, ngram, bertscore)
    }
    for name in names or races:
        races[name](data, python)


if __name__ == "__main__":
    main(*sys.argv[1:])
