"""Labelled responses from public sets and from the examples in training/examples."""

import difflib
import hashlib
import json
import random
import re
import tomllib
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal, NamedTuple

WRITTEN = Path(__file__).parents[1] / "examples"
_SLOT = re.compile(
    r"<<(?:n~(?P<aside>.*?)|(?P<right>[^<]*?(?:<(?!<)[^<]*?)*?)~(?P<why>[cu])~(?P<wrong>.*?))>>(?!>)",
    re.S,
)
_WORD = re.compile(r"\w+(?:[.,']\w+)*|\S")


class Mark(NamedTuple):
    """A labelled span. Of `suspect` spans it is known only that at least one holds an error."""

    start: int
    end: int
    kind: Literal["contradicted", "unsupported", "wrong", "suspect", "aside"]


@dataclass(frozen=True)
class Example:
    """A response with its source. What no mark covers is backed."""

    dataset: str
    group: str
    source: tuple[str, ...]
    question: str
    response: str
    marks: list[Mark] = field(default_factory=list)
    task: str = ""
    language: str = "en"

    @property
    def is_wrong(self) -> bool:
        return any(mark.kind != "aside" for mark in self.marks)


def is_held_out(group: str) -> bool:
    """A fifth of the groups are kept from training, for calibration and the reported figures."""
    return int(hashlib.sha256(group.encode()).hexdigest()[:8], 16) % 5 == 0


def read_rows(data: Path, dataset: str) -> list[dict[str, Any]]:
    """The rows of one public set."""
    with (data / f"{dataset}.jsonl").open(encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def public(data: Path, dataset: str) -> list[Example]:
    """A public set, with its labels as exact as it gives them."""
    rows = read_rows(data, dataset)
    right = defaultdict(list)
    for row in rows:
        if not row["label"]:
            right[row["group"]].append(row["response"])
    examples = []
    for row in rows:
        if row["label"] and row.get("false_spans"):
            marks = [Mark(start, end, "wrong") for start, end in row["false_spans"]]
        elif row["label"] and dataset == "summedits":
            marks = _edits(row["response"], right[row["group"]])
        else:
            marks = [Mark(0, len(row["response"]), "suspect")] * row["label"]
        context, prompt = row.get("context") or "", row.get("prompt") or ""
        source = (context,) if isinstance(context, str) else tuple(context)
        question = prompt if isinstance(prompt, str) else prompt[-1]["content"]
        task = row.get("task") or row.get("kind", "")
        examples.append(
            Example(dataset, row["group"], source, question, row["response"], marks, task)
        )
    return examples


def _edits(response: str, right: list[str]) -> list[Mark]:
    """Where a wrong summary differs from the nearest right one."""
    found = list(_WORD.finditer(response))
    own = [word[0] for word in found]
    matchers = [difflib.SequenceMatcher(None, _WORD.findall(text), own, False) for text in right]
    marks = []
    if matchers:
        for tag, _, _, start, end in max(matchers, key=lambda m: m.ratio()).get_opcodes():
            if tag != "equal":
                start = min(start, len(found) - 1)
                marks.append(
                    Mark(found[start].start(), found[max(start, end - 1)].end(), "suspect")
                )
    if len(marks) == 1:
        return [marks[0]._replace(kind="wrong")]
    return marks or [Mark(0, len(response), "suspect")]


def templates() -> Iterator[Example]:
    """The written examples that bring their own source, with their slots still open.

    One that names no source has that of the example before it.
    """
    source: tuple[str, ...] = ()
    for task, entry in _entries():
        if "group" not in entry:
            source = tuple(entry.get("source", source))
            question, language = entry.get("question", ""), entry.get("language", "en")
            group = "".join(source)
            dataset = "requests" if task == "requests" else "written"
            yield Example(dataset, group, source, question, entry["answer"], [], task, language)


def restyled(data: Path) -> Iterator[Example]:
    """Those that answer from a public set's source, which they name by its group."""
    groups = {e.group: e for name in ("ragtruth", "summedits") for e in public(data, name)}
    for _, entry in _entries():
        if entry.get("group") in groups:
            yield replace(groups[entry["group"]], dataset="restyled", response=entry["answer"])


def _entries() -> Iterator[tuple[str, dict[str, Any]]]:
    for file in sorted(WRITTEN.glob("*.toml")):
        for entry in tomllib.loads(file.read_text("utf-8"))["example"]:
            if "<<" not in _SLOT.sub("", entry["answer"]):
                yield file.stem.rpartition("-")[0], entry


def count_slots(template: Example) -> int:
    """How many of its slots can be filled wrongly."""
    return sum(bool(slot["why"]) for slot in _SLOT.finditer(template.response))


def fill(template: Example, wrong: set[int]) -> Example:
    """The response with these slots filled wrongly and the others rightly."""
    text, marks, position, number = "", [], 0, 0
    for slot in _SLOT.finditer(template.response):
        text += template.response[position : slot.start()]
        start, position = len(text), slot.end()
        if not slot["why"]:
            text += slot["aside"]
            marks.append(Mark(start, len(text), "aside"))
            continue
        text += slot["wrong" if number in wrong else "right"]
        if number in wrong:
            kind = "contradicted" if slot["why"] == "c" else "unsupported"
            # Where the error is to leave something out, the words beside the gap carry it.
            reach = 0 if slot["wrong"].strip() else 4
            marks.append(Mark(max(0, start - reach), len(text) + reach, kind))
        number += 1
    return replace(template, response=text + template.response[position:], marks=marks)


def variants(template: Example, rng: random.Random) -> Iterator[Example]:
    """Endless fillings, in rounds that show every slot once wrongly and then all rightly."""
    slots = list(range(count_slots(template)))
    while True:
        rng.shuffle(slots)
        cut = rng.randint(1, max(1, len(slots) - 1))
        choices = [set(slots[:cut]), set(slots[cut:]), set()]
        rng.shuffle(choices)
        yield from (fill(template, wrong) for wrong in choices)
