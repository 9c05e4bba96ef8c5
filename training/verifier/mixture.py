"""What each adapter is trained on, and how much of it."""

import random
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from dubito.models.loading import ENGLISH_NLI, MULTILINGUAL_NLI
from training.verifier import derived, examples
from training.verifier.examples import Example, is_held_out
from training.verifier.listings import listings
from training.verifier.records import records
from training.verifier.statements import statements


class Round(NamedTuple):
    """A stretch of training on one mixture."""

    steps: int
    rates: tuple[float, float]
    """The learning rate after a short warm-up, and at the end."""
    drawn: dict[str, int]
    """Counts of examples, of which a fifth are then held out.

    A set is gone through before any of it repeats. "/other" is its part that is not English.
    """


class Recipe(NamedTuple):
    """How one adapter is made."""

    checkpoint: str
    rounds: list[Round]
    scored: dict[str, int]
    """At most so many of the held-out examples."""


RECIPES = {
    "english": Recipe(
        ENGLISH_NLI,
        [
            Round(
                1000,
                (1.1e-3, 1.1e-4),
                {
                    **{"ragtruth": 1283, "cropped": 100, "restyled": 750, "listings": 170},
                    **{"summedits": 450, "wice": 230, "rag_chats": 150, "data_to_text": 100},
                    **{"factcg": 150, "written": 4600, "sentences": 350, "unrelated": 160},
                    **{"records": 750, "answers": 250, "copies": 500, "statements": 750},
                    **{"calls": 170, "memory": 150},
                },
            ),
            Round(
                200,
                (7e-4, 6.2e-4),
                {
                    **{"ragtruth": 150, "restyled": 250, "listings": 20, "summedits": 480},
                    **{"wice": 30, "rag_chats": 30, "data_to_text": 80, "written": 850},
                    **{"sentences": 60, "unrelated": 30, "records": 120, "answers": 40},
                    **{"copies": 80, "statements": 150, "calls": 30, "memory": 20},
                },
            ),
            Round(
                360,
                (6.2e-4, 5e-5),
                {
                    **{"requests": 1150, "pairs": 900, "ragtruth": 110, "restyled": 130},
                    **{"summedits": 260, "data_to_text": 40, "rag_chats": 20, "wice": 20},
                    **{"written": 500, "sentences": 40, "unrelated": 40, "records": 80},
                    **{"answers": 40, "copies": 90, "statements": 160, "memory": 20},
                },
            ),
        ],
        {
            **{"ragtruth": 300, "rag_modern": 300, "summedits": 150, "wice": 100},
            **{"rag_chats": 100, "data_to_text": 80, "restyled": 60},
            **{"requests": 250, "written": 150},
        },
    ),
    "multilingual": Recipe(
        MULTILINGUAL_NLI,
        [
            Round(
                980,
                (1.1e-3, 1.1e-4),
                {
                    **{"written/other": 2900, "sentences/other": 200, "unrelated/other": 100},
                    **{"answers/other": 200, "copies/other": 150, "statements/other": 450},
                    **{"memory/other": 50, "written": 600, "cropped": 200, "records": 200},
                    "statements": 150,
                },
            ),
            Round(
                230,
                (8e-4, 5e-5),
                {
                    **{"requests/other": 800, "pairs/other": 620, "written/other": 500},
                    **{"sentences/other": 40, "unrelated/other": 30, "answers/other": 40},
                    **{"copies/other": 30, "statements/other": 160, "memory/other": 15},
                    **{"cropped": 40, "records": 25},
                },
            ),
        ],
        {"requests/other": 200, "written/other": 150, "ragtruth": 40},
    ),
}


def training_sets(recipe: Recipe, data: Path) -> Iterator[list[Example]]:
    """Each round's examples. It takes up each set where the last left off."""
    used: Counter[str] = Counter()
    for round_ in recipe.rounds:
        drawn = []
        for name, count in round_.drawn.items():
            drawn += draw(data, name, used[name] + count)[used[name] :]
            used[name] += count
        yield [example for example in drawn if not is_held_out(example.group)]


def held_out(recipe: Recipe, data: Path) -> Iterator[Example]:
    """Rows of the public sets, and written examples, half of them with one error."""
    for name, count in recipe.scored.items():
        rng = random.Random(0)
        if name.startswith(("written", "requests", "restyled")):
            rows = [_with_one_error_or_none(template, rng) for template in _templates(data, name)]
        else:
            rows = examples.public(data, name)
        rows = [row for row in rows if is_held_out(row.group)]
        if name == "rag_modern":
            rows = [row for row in rows if row.task != "data2txt"]
        yield from rng.sample(rows, min(count, len(rows)))


def _with_one_error_or_none(template: Example, rng: random.Random) -> Example:
    slots = range(examples.count_slots(template))
    return examples.fill(template, set(rng.sample(slots, min(len(slots), rng.randrange(2)))))


def _templates(data: Path, name: str) -> list[Example]:
    if name == "restyled":
        return list(examples.restyled(data))
    kind, _, other = name.partition("/")
    dataset = "requests" if kind in ("requests", "pairs") else "written"
    own = [t for t in examples.templates() if t.dataset == dataset]
    own = [t for t in own if (t.language != "en") == bool(other)]
    return list(derived.in_pairs(own)) if kind == "pairs" else own


def draw(data: Path, name: str, count: int) -> list[Example]:
    """The same examples every time."""
    rng = random.Random(name)
    kind, _, other = name.partition("/")
    foreign = bool(other)

    def ragtruth() -> list[Example]:
        return examples.public(data, "ragtruth")

    def written() -> Iterator[Example]:
        return _filled(_templates(data, name), rng)

    sources: dict[str, Callable[[], Iterator[Example]]] = {
        "cropped": lambda: (derived.cropped(e, rng) for e in _balanced(ragtruth(), rng)),
        "edited": lambda: derived.edited_answers(ragtruth(), rng),
        "restyled": lambda: _filled(_templates(data, name), rng),
        "listings": lambda: listings(ragtruth(), rng),
        "written": written,
        "requests": written,
        "pairs": written,
        "sentences": lambda: (derived.one_sentence(e, rng) for e in written()),
        "unrelated": lambda: derived.unrelated(written(), rng),
        "calls": lambda: _filled([t for t in examples.templates() if t.task == "calls"], rng),
        "memory": lambda: derived.from_memory(data, rng, chinese=foreign),
        "records": lambda: records(rng),
        "answers": lambda: derived.bare_answers(data, rng, chinese=foreign),
        "copies": lambda: derived.edited_copies(data, rng, chinese=foreign),
        "statements": lambda: statements(rng, foreign),
    }
    source = sources[kind]() if kind in sources else _balanced(examples.public(data, name), rng)
    return list(islice(source, count))


def _filled(templates: list[Example], rng: random.Random) -> Iterator[Example]:
    fillings = [examples.variants(template, rng) for template in templates]
    while True:
        rng.shuffle(fillings)
        yield from map(next, fillings)


def _balanced(rows: list[Example], rng: random.Random) -> Iterator[Example]:
    """A set that is mostly wrong would teach that its style is."""
    wrong = sum(row.is_wrong for row in rows) / len(rows)
    while True:
        rng.shuffle(rows)
        yield from (r for r in rows if not r.is_wrong or rng.random() * wrong < 1 - wrong)
