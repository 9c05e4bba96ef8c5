"""Time and memory with ten times the usual rows, samples, response and context.

python -m benchmarks.growth DATA
"""

import sys
import tempfile
from pathlib import Path

from benchmarks.processes import measure, varied, write_records
from benchmarks.shared import load, print_table

RECORDS = 3
TIMES = 10


def cases(data):
    """Each case's options, and its records at a given multiple of the usual size."""
    passages, short = load(data, "wikibio"), load(data, "short_llama13b")
    short = [
        {key: record[key] for key in ("prompt", "response")} | {"samples": record["samples"][:5]}
        for record in short
    ]

    def groups(times):
        return [passages[start : start + times] for start in range(0, RECORDS * TIMES, TIMES)]

    def more_samples(times):
        for group in groups(times):
            yield {
                "response": group[0]["response"],
                "samples": [s for r in group for s in r["samples"]],
            }

    def longer_answers(times):
        for group in groups(times):
            samples = zip(*(record["samples"] for record in group), strict=True)
            yield {
                "response": " ".join(r["response"] for r in group),
                "samples": list(map(" ".join, samples)),
            }

    def longer_context(times):
        for group in groups(TIMES * times):
            yield {
                "response": group[0]["response"],
                "context": " ".join(r["wikipedia"] for r in group),
            }

    return {
        "10,000 rows, `overlap`": ("-d overlap -o out.jsonl", lambda n: varied(short, 10_000 * n)),
        "20 samples": ("", more_samples),
        "A response and samples of 8 sentences": ("", longer_answers),
        "A context of 10 articles": ("", longer_context),
    }


def main(data):
    rows = []
    for name, (options, make) in cases(data).items():
        row = [name]
        for times in (1, TIMES):
            with tempfile.TemporaryDirectory() as folder:
                write_records(Path(folder, "in.jsonl"), make(times))
                seconds, megabytes = measure(f"check in.jsonl {options}", folder)
            row.append(f"{seconds:.1f} s, {megabytes:,.0f} MB")
        rows.append(row)
    print_table(["", "That", "Ten times that"], rows)


if __name__ == "__main__":
    main(*sys.argv[1:])
