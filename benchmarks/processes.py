"""Time a whole command, and make its input."""

import json
import shlex
import subprocess
import sys
import time
from itertools import cycle, islice

# A child's peak memory counts what its parent held at the fork, so a small process starts it.
_STARTER = """
import os, subprocess, sys
child = subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
_, status, usage = os.wait4(child.pid, 0)
print(usage.ru_maxrss)
sys.exit(bool(status))
"""


def measure(command, folder):
    """Seconds from a cold start, and peak megabytes."""
    arguments = [sys.executable, "-m", "dubito", *shlex.split(command, comments=True)]
    started = time.perf_counter()
    peak = subprocess.check_output([sys.executable, "-S", "-c", _STARTER, *arguments], cwd=folder)
    return time.perf_counter() - started, int(peak) / 1024


def varied(records, count):
    """This many, repeated under ids and prompts of their own."""
    for number, record in enumerate(islice(cycle(records), count)):
        lap = number // len(records)
        yield record | {"id": number} | ({"prompt": f"({lap}) {record['prompt']}"} if lap else {})


def write_records(path, records):
    with path.open("w", encoding="utf-8") as file:
        file.writelines(f"{json.dumps(record)}\n" for record in records)
