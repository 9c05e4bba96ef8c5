"""Find the passages of a source that bear on a sentence, in time that its length hardly affects."""

import heapq
import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import chain, pairwise
from typing import NamedTuple

from dubito.detectors.consensus.verifier.wording import plain, plain_path
from dubito.text.documents import source_lines
from dubito.text.rarity import rarity
from dubito.text.terms import terms
from dubito.text.values import Value, find_values

_STEM = 6
_CANDIDATES = 200
_PICKS = 6
_MOST_SEARCHES = 1000
_COVERED = 0.3
_ASKED = 0.25
_SCOPE = 0.6
_LONGEST_SCOPE = 160
_CUT = re.compile(r"(?s)\S.{0,398}(?:\Z|\S(?=\s))|\S{1,200}")


class SourcePassage(NamedTuple):
    """A sentence, a table's row or some fields of a record. Offsets index chunk `chunk`."""

    chunk: int
    start: int
    end: int
    scope: str
    """The headings or the JSON path that it stands under."""
    body: str
    """In plain words, and short enough for a window."""

    @property
    def text(self) -> str:
        """The body under its scope."""
        return f"{self.scope}: {self.body}" if self.scope else self.body


def split_source(chunks: Sequence[str]) -> Iterator[SourcePassage]:
    """The passages of every chunk. Chunks are sorted, so that their order changes no verdict."""
    first_use = {text: number for number, text in reversed(list(enumerate(chunks)))}
    for text, chunk in sorted(first_use.items()):
        for line in source_lines(text):
            is_verbatim = text.startswith(line.body, line.start)
            scope = plain_path(line.scope[-_LONGEST_SCOPE:])
            for piece in _CUT.finditer(line.body):
                bounds = [line.start + at for at in piece.span()]
                start, end = bounds if is_verbatim else (line.start, line.end)
                yield SourcePassage(chunk, start, end, scope, plain(piece[0]))


def search_keys(sequence: Sequence[str]) -> set[str]:
    """Terms cut short, and short neighbours joined, so that "take-out" finds "takeout"."""
    joined = (a + b for a, b in pairwise(sequence) if len(a + b) <= 8)
    return {term[:_STEM] if term.isalpha() else term for term in chain(sequence, joined)}


class SourceIndex:
    """The passages of a source, with an inverted index of their terms."""

    def __init__(self, chunks: Sequence[str]) -> None:
        self.passages = list(split_source(chunks))
        self.sequences = [terms(passage.body) for passage in self.passages]
        self.scopes = {scope: terms(scope) for scope in {p.scope for p in self.passages}}
        self.terms = frozenset(chain(*self.sequences, *self.scopes.values()))
        self.pairs = frozenset(chain.from_iterable(map(pairwise, self.sequences)))
        self.size = sum(len(passage.body) for passage in self.passages)
        self._searches: dict[tuple[tuple[str, ...], ...], list[tuple[float, int]]] = {}
        self._keys = [search_keys(sequence) for sequence in self.sequences]
        self._scope_keys = {scope: search_keys(held) for scope, held in self.scopes.items()}
        self._holders: dict[str, list[int]] = defaultdict(list)
        for position, keys in enumerate(self._keys):
            for key in keys | self._scope_keys[self.passages[position].scope]:
                self._holders[key].append(position)

    def held(self, position: int) -> set[str]:
        """The terms of a passage and its scope."""
        return {*self.sequences[position], *self.scopes[self.passages[position].scope]}

    def values(self, positions: Iterable[int]) -> list[Value]:
        """The amounts, dates and the like in these passages."""
        return [value for at in positions for value in find_values(self.passages[at].text)]

    def search(self, sentence: Sequence[str], asked: Sequence[str]) -> list[tuple[float, int]]:
        """The positions of the best passages for these terms, best first, each with its gain.

        Terms that a passage has supplied count less for the next, so a sentence that joins two
        facts finds both, and a rival passage on the same matter is still found.
        """
        # The verifier and each exact check search for the same sentences.
        query = tuple(sentence), tuple(asked)
        if (picks := self._searches.get(query)) is None:
            if len(self._searches) >= _MOST_SEARCHES:
                self._searches.clear()
            picks = self._searches[query] = self._search(*query)
        return picks.copy()

    def _search(self, sentence: Sequence[str], asked: Sequence[str]) -> list[tuple[float, int]]:
        weights = self._weights(asked, _ASKED) | self._weights(sentence, 1.0)
        total = math.fsum(weights.values())
        held = {position: self._shares(position, weights) for position in self._candidates(weights)}

        def rank(position: int) -> tuple[float, int]:
            gain = math.fsum([weights[key] * share for key, share in held[position].items()])
            return -gain, position

        ranked = sorted(map(rank, held))
        picks: list[tuple[float, int]] = []
        while ranked and len(picks) < _PICKS:
            # Gains only fall, so a leader whose gain is up to date is the best.
            while (current := rank(ranked[0][1])) != ranked[0]:
                heapq.heapreplace(ranked, current)
            loss, position = heapq.heappop(ranked)
            picks.append((-loss / total, position))
            for key in held[position]:
                weights[key] *= _COVERED
        return picks

    def _weights(self, sequence: Sequence[str], scale: float) -> dict[str, float]:
        common = {term[:_STEM]: rarity(term) for term in sorted(sequence)}
        return {
            key: scale
            * (0.5 + common.get(key, 0.0))
            * math.log1p(len(self.passages) / len(self._holders[key]))
            for key in search_keys(sequence)
            if key in self._holders
        }

    def _candidates(self, keys: Iterable[str]) -> set[int]:
        """The holders of the rarest keys. Common keys only rank what those have found."""
        found: set[int] = set()
        for key in sorted(keys, key=lambda key: (len(self._holders[key]), key)):
            if len(found) >= _CANDIDATES:
                break
            found.update(self._holders[key][: _CANDIDATES if found else 10 * _CANDIDATES])
        return found

    def _shares(self, position: int, weights: dict[str, float]) -> dict[str, float]:
        """How far a passage holds each key. Of two that hold the same, the shorter wins."""
        brevity = 1 / (1 + len(self.sequences[position]) / 100)
        in_scope = weights.keys() & self._scope_keys[self.passages[position].scope]
        shares = dict.fromkeys(in_scope, _SCOPE * brevity)
        return shares | dict.fromkeys(weights.keys() & self._keys[position], brevity)


@lru_cache(maxsize=8)
def index_source(chunks: tuple[str, ...]) -> SourceIndex:
    """The index, made once for the answers that follow each other on one source."""
    return SourceIndex(chunks)
