"""Every command and interface, on a small input and a large one.

    python -m benchmarks.commands DATA [commands] [models] [probe] [interfaces]

Commands start cold, with weights on disk. Python and HTTP calls have their models loaded.
"""

import json
import random
import sys
import tempfile
import time
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

import pandas as pd

import dubito
from benchmarks.processes import measure, varied, write_records
from benchmarks.shared import load, print_table
from benchmarks.upstream import gateway
from dubito.gateway.settings import MAX_RECORDS
from dubito.models.loading import DEFAULT_LOCAL_MODEL

ROWS = {"small": 20, "medium": 100, "large": 10_000}
# The large input of a command that runs NLI is the medium one.
COMMANDS = {
    "check {}.jsonl": "medium",
    "hedge {}.jsonl": "medium",
    "faithfulness {}.jsonl --samples 4": "medium",
    "check {}.jsonl --dry-run": "large",
    "check {}.jsonl -d overlap -o {}-out.jsonl": "large",
    "check {}.jsonl -d overlap -o {}-out.jsonl # again": "large",
    "check {}.csv -d overlap -o {}-out.csv": "large",
    "check {}.parquet -d overlap -o {}-out.parquet": "large",
    "decisiveness {}.jsonl": "large",
    "eval {}.jsonl -d overlap": "large",
    "calibrate {}-out.jsonl --max-error 0.5": "large",
    "report {}-out.jsonl": "large",
}
SINGLE = ["--help", "detectors", "cache"]
WITH_MODELS = [
    'ask "What is the capital of France?" --no-cache',
    f"check long.jsonl -d focus -d semantic-graph --proxy-model {DEFAULT_LOCAL_MODEL}",
]
PROBE = "probe questions.jsonl --model HuggingFaceTB/SmolLM2-135M-Instruct --no-cache"
PROBE_QUESTIONS = 48


def cell(command, folder):
    seconds, megabytes = measure(command, folder)
    return f"{seconds:.1f} s, {megabytes:,.0f} MB"


def commands(data, folder):
    answers = load(data, "short_gpt35")
    random.Random(0).shuffle(answers)  # The right ones come first.
    for size, count in ROWS.items():
        records = list(varied(answers, count))
        write_records(folder / f"{size}.jsonl", records)
        pd.DataFrame(records).to_csv(folder / f"{size}.csv", index=False)
        pd.DataFrame(records).to_parquet(folder / f"{size}.parquet")
    rows = [[f"`{command}`", cell(command, folder), "", ""] for command in SINGLE]
    for command, size in COMMANDS.items():
        cells = [cell(command.replace("{}", each), folder) for each in ("small", size)]
        rows.append([f"`{command.replace('{}', 'x')}`", *cells, f"{ROWS[size]:,}"])
    print_table(["`dubito …`", f"{ROWS['small']} rows", "Large", "Its rows"], rows)


def models(data, folder):
    text = " ".join(record["response"] for record in load(data, "wikibio"))
    write_records(folder / "long.jsonl", [{"response": text[: text.index(". ", 9000) + 1]}])
    print_table(["`dubito …`", ""], [[f"`{c}`", cell(c, folder)] for c in WITH_MODELS])


def probe(data, folder):
    write_records(folder / "questions.jsonl", load(data, "questions_triviaqa", PROBE_QUESTIONS))
    seconds, megabytes = measure(PROBE, folder)
    each = f"{seconds / PROBE_QUESTIONS:.1f} s a question, {megabytes:,.0f} MB"
    print_table(["`dubito …`", ""], [[f"`{PROBE}`", each]])


def interfaces(data, _folder):
    short = list(varied(load(data, "short_gpt35"), MAX_RECORDS))
    long = load(data, "wikibio")[:5]
    rows = []

    def add(name, call, many=None):
        def milliseconds(run, count):
            started = time.perf_counter()
            run()
            return f"{(time.perf_counter() - started) * 1000 / count:,.1f}"

        call(short[-1])
        singly = [
            milliseconds(lambda part=part: list(map(call, part)), len(part))
            for part in (short[:20], long)
        ]
        rows.append([name, *singly, milliseconds(lambda: many(short), len(short)) if many else ""])

    for detector in ("overlap", "consensus"):
        checker = dubito.Checker(detectors=detector)
        add(f"Python, `{detector}`", checker.check, lambda r, c=checker: list(c.check_many(r)))
        with gateway("-d", detector) as url:

            def post(body, url=url):
                direct = build_opener(ProxyHandler({}))
                return direct.open(f"{url}/v1/check", json.dumps(body).encode()).read()

            add(f"HTTP, `{detector}`", post, post)
    add("Python, `hedge`", dubito.hedge)
    add("Python, `decisiveness`", lambda record: dubito.decisiveness(record["response"]))
    print_table(["Milliseconds a record", "A short answer", "A passage", "100 short at once"], rows)


def main(data, *parts):
    with tempfile.TemporaryDirectory() as folder:
        for part in (commands, models, probe, interfaces):
            if part.__name__ in parts or not parts:
                part(data, Path(folder))


if __name__ == "__main__":
    main(*sys.argv[1:])
