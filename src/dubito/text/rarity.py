"""How much a term tells. Any two biographies share "university"; few share "Heidelberg"."""

from collections.abc import Iterable
from importlib.resources import files
from itertools import repeat
from math import fsum


def _read_table() -> dict[str, float]:
    """English stems in blocks headed by their rarity; scripts/make_common_words.py writes it."""
    table = {}
    for block in files(__package__).joinpath("common_words.txt").read_text("utf-8").split("\n\n"):
        level, *stems = block.split()
        table.update(dict.fromkeys(stems, float(level)))
    return table


_COMMON = _read_table()


def rarity(term: str) -> float:
    """From 0.1 for the commonest English words to 1 for numbers, rare words and other languages."""
    return _COMMON.get(term, 1.0)


def total_rarity(terms: Iterable[str]) -> float:
    """The sum of `rarity`."""
    return fsum(map(_COMMON.get, terms, repeat(1.0)))
