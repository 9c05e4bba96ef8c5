"""Whole commands from a cold start, with weights on disk: seconds and peak memory.

python -m benchmarks.commands DATA
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.shared import load, print_table
from dubito.backends.models import DEFAULT_LOCAL_MODEL as PROXY

EXAMPLES = Path(__file__).parents[1] / "examples/answers.jsonl"
ONE = {"response": "It opened in 1931.", "samples": ["It opened in 1932.", "In 1931.", "1931"]}


def measure(arguments, folder):
    command = [sys.executable, "-m", "dubito", *map(str, arguments)]
    started = time.perf_counter()
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    _, status, usage = os.wait4(subprocess.Popen(command, cwd=folder, **quiet).pid, 0)
    if status:
        raise SystemExit(f"{command} failed")
    shown = " ".join(
        a.name if isinstance(a, Path) else f'"{a}"' if " " in a else a for a in arguments
    )
    return [
        f"`dubito {shown}`",
        f"{time.perf_counter() - started:.2f}",
        f"{usage.ru_maxrss / 1024:,.0f}",
    ]


def long_passage(data):
    """A little over 2,000 of the proxy's tokens."""
    text = " ".join(record["response"] for record in load(data, "wikibio"))
    return text[: text.index(". ", 9000) + 1]


def main(data):
    wikibio, short = (Path(data, f"{n}.jsonl").resolve() for n in ("wikibio", "short_gpt35"))
    commands = [
        ["--help"],
        ["check", "one.jsonl"],
        ["check", EXAMPLES],
        ["check", short, "-o", "results.jsonl"],
        ["check", wikibio],
        ["check", wikibio, "-d", "overlap"],
        ["eval", wikibio, "-d", "overlap", "-d", "selfcheck-ngram"],
        ["calibrate", "results.jsonl", "--max-error", "0.3"],
        ["check", "long.jsonl", "-d", "focus", "-d", "semantic-graph", "--proxy-model", PROXY],
        ["ask", "What is the capital of France?", "--no-cache"],
    ]
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "one.jsonl").write_text(json.dumps(ONE))
        Path(folder, "long.jsonl").write_text(json.dumps({"response": long_passage(data)}))
        print_table(["Command", "Seconds", "Peak MB"], [measure(c, folder) for c in commands])


if __name__ == "__main__":
    main(*sys.argv[1:])
