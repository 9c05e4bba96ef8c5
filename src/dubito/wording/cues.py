"""Find the phrases in a text that say how sure its writer is."""

import math
import re
from collections.abc import Sequence
from typing import NamedTuple

from dubito.maths.logistic import logit, sigmoid
from dubito.wording.cue_table import AGAINST, FIRM, HEDGES

_TABLE = [*FIRM.items(), *AGAINST.items(), *HEDGES.items()]
_STATED_CHANCE = (
    r"\b(?P<percent>\d{1,2}|100) ?(?:%|percent) (?:sure|certain|confident|chance|likely|positive)"
)
_CUE = re.compile(
    "|".join([*(f"(?P<c{n}>{pattern})" for n, (pattern, _) in enumerate(_TABLE)), _STATED_CHANCE])
)
_VERBATIM = re.compile(
    r'"[^"]*"|“[^”]*”|«[^»]*»|《[^》]*》|「[^」]*」|`[^`]*`|\$[^$\s][^$]*\$|https?://\S+'
    r"|(?<!\w)['‘](?:[^'’]|(?<=\w)['’](?=\w))+['’](?!\w)|(?<![*\w])\*[A-Z][^*]*\*(?!\*)"
)
# Capitals inside a sentence mark a title or a month, as in Definitely Maybe or in May.
_TITLE_WORD = re.compile(r"(?<=[\w,] )(?!I\b)[A-Z][a-z]+")
_SOMEONE_ELSE = re.compile(
    r"\b(?:he|she|they|who|people|\w+ists|\w+ers) (?:\w+ly )?(?:is|are|was|were|did|could|felt) ?$"
    "|[他她]们?也?$"
)
_ABOUT_A_MIND = re.compile(r"sure|certain|confident|convinced|确定|肯定")
# Each further hedge takes off this share of its own distance from no hedge at all.
_STACKING = 0.5
_FILL = "\ufffc"


class Cue(NamedTuple):
    """Offsets index the text that was searched."""

    start: int
    end: int
    strength: float
    denies: bool
    """It speaks against what follows, as "unlikely" does."""


def mask_verbatim(text: str) -> str:
    """Overwrite quotations, titles, code and links, whose words are not the writer's own."""
    if _VERBATIM.fullmatch(text.strip()) and text.strip()[0] in '"“' and text.count(" ") > 4:
        return text  # The whole answer stands in quotation marks.
    return _VERBATIM.sub(lambda found: _FILL * len(found[0]), text)


def find_cues(text: str) -> list[Cue]:
    """In order. A phrase about another person's doubts is none."""
    own = _TITLE_WORD.sub(lambda found: "x" * len(found[0]), mask_verbatim(text))
    # Lowering İ would lengthen the text, and shift every offset.
    own = own.replace("İ", "I").lower().replace("’", "'")
    cues = []
    for found in _CUE.finditer(own):
        before = own[max(found.start() - 40, 0) : found.start()]
        if _ABOUT_A_MIND.search(found[0]) and _SOMEONE_ELSE.search(before):
            continue
        if found["percent"]:
            cues.append(Cue(*found.span(), int(found["percent"]) / 100, False))
        else:
            pattern, strength = _TABLE[int(str(found.lastgroup)[1:])]
            cues.append(Cue(*found.span(), strength, pattern in AGAINST))
    return cues


def combine(strengths: Sequence[float]) -> float:
    """The weakest phrase leads, and each other one lowers it a little more. With none, 1."""
    weakest, *others = sorted(strengths) or [1.0]
    if not 0 < weakest < 1:
        return weakest
    return sigmoid(logit(weakest) - _STACKING * math.fsum(1 - other for other in others))
