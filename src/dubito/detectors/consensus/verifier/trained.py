"""The trained verifier: one pass over an excerpt of the source and the response marks each word.

docs/verifier.md is its model card.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dubito.detectors.consensus.verifier.features import Piece
from dubito.detectors.consensus.verifier.findings import FalseWords, Finding
from dubito.detectors.consensus.verifier.retrieval import SourceIndex, index_source
from dubito.detectors.consensus.verifier.windows import Window, WindowBuilder
from dubito.detectors.consensus.verifier.wording import Alignment, Mark, plain
from dubito.maths.logistic import sigmoid
from dubito.pipeline.evidence import Evidence
from dubito.pipeline.thresholds import ACCEPT_RISK
from dubito.protocols import Cost
from dubito.text.language import language_of
from dubito.text.values import find_values

if TYPE_CHECKING:
    from dubito.models.nli.tagger import Tagger

_FALSE, _DOUBT, _OPPOSED, _CLAIM = range(4)
_MOST_SWEPT = 24
_NEAR_PEAK = 0.7
_USUAL_READ, _LEAST_READ = 200, 120
"""In tokens. A source of a line or two earns no more trust than a paragraph."""


class Calibration(NamedTuple):
    """What turns the network's outputs into probabilities. An adapter's metadata holds it."""

    slope: float
    offset: float
    per_length: float
    """The network is too strict with a short source, and too lenient with a long one."""
    false_from: float
    """The log-odds from which a token is marked."""

    def log_odds(self, doubt: float, read: int) -> float:
        """That a sentence is false, after `read` tokens of source and question."""
        length = math.log(max(read, _LEAST_READ) / _USUAL_READ)
        return self.slope * doubt + self.offset + self.per_length * length


class Tagged(NamedTuple):
    """A piece of the response, as one window saw it."""

    piece: Piece
    logits: NDArray[np.float32]
    passage: int | None
    read: int
    """How many tokens came before the response's."""

    @property
    def doubt(self) -> float:
        return float(np.logaddexp.reduce(self.logits[:, _DOUBT]))

    @property
    def opposition(self) -> float:
        """At the tokens that are doubted, the log-odds that the source says otherwise."""
        return float(np.exp(self.logits[:, _DOUBT] - self.doubt) @ self.logits[:, _OPPOSED])


class Verifier:
    """Judges one response against one source."""

    def __init__(
        self, tagger: Tagger, evidence: Evidence, chunks: Sequence[str], question: str
    ) -> None:
        self._tagger, self._evidence, self._chunks = tagger, evidence, chunks
        self._source: SourceIndex = index_source(tuple(chunks))
        self._builder = WindowBuilder(tagger.tokenizer, self._source, question)
        self._calibration = Calibration(*(float(tagger.settings[n]) for n in Calibration._fields))

    def findings(self, texts: Sequence[str]) -> list[Finding]:
        """One per text."""
        sentences = [plain(text) or text for text in texts]
        by_sentence = defaultdict(list)
        for window, seen in self._read(list(self._builder.windows(sentences))):
            if len(window.excerpt) < len(self._source.passages):
                seen = self._look_further(seen, sentences)
            for tagged in seen:
                by_sentence[tagged.piece.sentence].append(tagged)
        return [self._finding(text, by_sentence[number]) for number, text in enumerate(texts)]

    def _read(self, windows: list[Window]) -> Iterator[tuple[Window, list[Tagged]]]:
        self._evidence.costs.add(Cost(nli_tokens=sum(map(len, windows))))
        for window, tags in zip(windows, self._tagger.tag(windows), strict=True):
            ends = np.cumsum([len(piece.tokens) for piece in window.pieces])[:-1]
            parts = zip(window.pieces, *(np.split(rows, ends) for rows in tags), strict=True)
            yield (
                window,
                [
                    Tagged(p, logits, self._point(window, p, logits, paid), window.first)
                    for p, logits, paid in parts
                ],
            )

    def _look_further(self, seen: list[Tagged], sentences: list[str]) -> list[Tagged]:
        """Words do not find a passage in another language, so what is doubted meets them all."""
        doubted = [n for n, tagged in enumerate(seen) if self._risk([tagged]) > ACCEPT_RISK]
        if not doubted:
            return seen
        language = language_of(" ".join(sentences))
        if all(language_of(chunk) == language for chunk in self._chunks):
            return seen
        sweep = self._builder.sweep([tagged.piece for tagged in seen])
        others = [tagged for _, tagged in self._read(list(islice(sweep, _MOST_SWEPT)))]
        if next(sweep, None):
            self._evidence.notes.add(
                "The source is long and in another language than the response. Beyond its start, "
                "only the passages that share words with the response were read."
            )
        for number in doubted:
            readings = [seen[number], *(tagged[number] for tagged in others)]
            best = min(readings, key=lambda tagged: tagged.doubt)
            is_backed = self._risk([best]) <= ACCEPT_RISK
            seen[number] = best if is_backed else max(readings, key=lambda t: t.opposition)
        return seen

    def _point(
        self, window: Window, piece: Piece, logits: NDArray[np.float32], paid: NDArray[np.float32]
    ) -> int | None:
        """The passage that the piece's words attend to, the false ones most of all."""
        owned = window.owners >= 0
        if not owned.any():
            return None
        weights = [bool(token.word) + 0.1 for token in piece.tokens] + 4 / (
            1 + np.exp(-logits[:, _FALSE])
        )
        positions, owners = np.unique(window.owners[owned], return_inverse=True)
        return int(positions[np.bincount(owners, (weights @ paid)[owned]).argmax()])

    def _risk(self, pieces: Sequence[Tagged]) -> float:
        doubt = np.logaddexp.reduce([tagged.doubt for tagged in pieces])
        return sigmoid(self._calibration.log_odds(float(doubt), max(t.read for t in pieces)))

    def _finding(self, text: str, pieces: list[Tagged]) -> Finding:
        if not pieces:  # Nothing but space.
            return Finding(0.0, 0.0, 0.0, [], None)
        logits = np.concatenate([tagged.logits for tagged in pieces])
        tokens = [token for tagged in pieces for token in tagged.piece.tokens]
        worst = max(pieces, key=lambda tagged: tagged.doubt)
        # However unsure of the place, a sentence that is doubted shows its likeliest words.
        least = min(self._calibration.false_from, logits[:, _FALSE].max() - _NEAR_PEAK)
        marks = [
            (token.start, token.end, sigmoid(false))
            for token, false in zip(tokens, logits[:, _FALSE].tolist(), strict=True)
            if false >= least
        ]
        if worst.opposition > 0:
            marks = _narrow_to_values(marks, worst.piece.text)
        runs = Alignment(worst.piece.text, text).runs(marks)
        return Finding(
            risk=self._risk(pieces),
            contradiction=sigmoid(worst.opposition),
            claim=sigmoid(float(logits[:, _CLAIM].mean())),
            false_words=[FalseWords(*run) for run in runs],
            passage=None if worst.passage is None else self._source.passages[worst.passage],
        )


def _narrow_to_values(marks: list[Mark], sentence: str) -> list[Mark]:
    """The model blames the words around a wrong figure too, though the source agrees with them."""
    inside = {at for value in find_values(sentence) for at in range(value.start, value.end)}
    _, end, _ = max(marks, key=lambda mark: mark[2])
    return [mark for mark in marks if mark[1] - 1 in inside] if end - 1 in inside else marks
