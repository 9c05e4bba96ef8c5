"""Weigh the verifier's findings with what copies and labels show.

A parser can misread too, so it multiplies the odds, and a verifier that is sure still decides.
"""

from collections.abc import Collection, Iterator, Sequence

from dubito.detectors.consensus.cells import Cells, Placement
from dubito.detectors.consensus.copies import copied_passage
from dubito.detectors.consensus.figures import crossed_values, has_a_new_figure, only_rounds
from dubito.detectors.consensus.replies import answering_reply
from dubito.detectors.consensus.rulings import UNBACKED
from dubito.detectors.consensus.verifier import FalseWords, Finding
from dubito.detectors.consensus.verifier.retrieval import SourceIndex
from dubito.detectors.consensus.verifier.wording import Alignment, plain
from dubito.maths.logistic import logit, sigmoid
from dubito.text.assertions import missing_topic
from dubito.text.derivation import derivation
from dubito.text.terms import terms
from dubito.text.values import find_values

_PLAINLY, _LIKELY = 3.5, 1.8
"""In log-odds: it takes a risk of 0.93 to doubt a copy, and of 0.72 to doubt a placed value."""
_SUSPECT, _SUSPECT_KEY = 1.2, 3.2
"""A key is a surer label than a word of prose, which points wrongly nearly half of the time."""
_LONGEST = 2000


def weighed(
    findings: Sequence[Finding],
    texts: Sequence[str],
    keyed: Collection[int],
    question: str,
    index: SourceIndex,
) -> Iterator[tuple[Finding, str | None]]:
    """Each finding, with a reason if a value is misplaced. `keyed` are the fields and rows."""
    earlier, copied = [question], None
    for number, (finding, written) in enumerate(zip(findings, texts, strict=True)):
        text, reason = plain(written), None
        is_first, follows = len(earlier) == 1, copied
        copied = copied_passage(text, question, index, follows)
        if copied is not None:
            # After other words, such as a heading, it may be said of something else.
            shift = _PLAINLY if is_first or follows == copied - 1 else _LIKELY
            finding = _shifted(finding, -shift)._replace(passage=index.passages[copied])
        elif (topic := missing_topic(text)) and topic.isdisjoint(index.terms):
            finding = _shifted(finding, -_PLAINLY)  # The source is silent on it, as it says.
        elif reply := answering_reply(text, index):
            position, agrees = reply
            finding = finding._replace(passage=index.passages[position])
            if agrees:
                finding = _shifted(finding, -_PLAINLY)
            else:
                finding = finding._replace(risk=max(finding.risk, UNBACKED), contradiction=1.0)
                reason = "The source answers this question the other way."
        elif text and len(text) <= _LONGEST and (number in keyed or find_values(text)):
            cells = Cells(index, text, earlier)
            placements = cells.place_fields() if number in keyed else cells.place_values()
            alignment = Alignment(text, written)
            if wrong := _misplaced(placements, text, index):
                shift = _SUSPECT_KEY if number in keyed else _SUSPECT
                finding, reason = _raised(_shifted(finding, shift), wrong, text, alignment, index)
            elif crossed := crossed_values(text, index):
                one, other, position = crossed
                risk = max(finding.risk, UNBACKED)
                runs = alignment.runs((value.start, value.end, risk) for value in (one, other))
                marks = [FalseWords(*run) for run in runs]
                finding = Finding(risk, 1.0, 1.0, marks, index.passages[position])
                reason = "The source has these two values the other way round."
            elif placed := [p for p in placements if p and p.kind == "placed"]:
                is_all = len(placed) == len(placements) and (
                    number in keyed or _only_names(text, placed)
                )
                finding = _cleared(finding, placed, is_all, alignment, index)
            elif finding.passage and has_a_new_figure(text, question, finding.passage, index):
                finding = _shifted(finding, _LIKELY)
            elif finding.passage and only_rounds(text, finding.passage):
                finding = _shifted(finding, -_LIKELY)
        earlier.append(text)
        yield finding, reason


def _shifted(finding: Finding, log_odds: float) -> Finding:
    return finding._replace(risk=sigmoid(logit(finding.risk) + log_odds))


def _misplaced(
    placements: Sequence[Placement | None], text: str, index: SourceIndex
) -> list[Placement]:
    """A total or a difference may happen to equal some cell."""
    wrong = [placement for placement in placements if placement and placement.kind != "placed"]
    values = find_values(text) if wrong else []
    derived = {v.start for v in values if len(values) > 2 and derivation(v, values, text)}
    return [placement for placement in wrong if placement.start not in derived]


def _raised(
    finding: Finding, wrong: list[Placement], text: str, alignment: Alignment, index: SourceIndex
) -> tuple[Finding, str]:
    first = max(wrong, key=lambda placement: placement.kind == "misplaced")
    risk = max(finding.risk, UNBACKED if first.kind == "misplaced" else 0)
    marks = [FalseWords(*run) for run in alignment.runs((p.start, p.end, risk) for p in wrong)]
    passage = index.passages[first.cell.position]
    stated = f"{first.cell.key}: {first.cell.text}".removeprefix(": ")
    reason = f'The source has "{stated}" where this has {text[first.start : first.end]}.'
    return Finding(risk, 1.0, 1.0, marks, passage), reason


def _only_names(text: str, placed: Sequence[Placement]) -> bool:
    """Whether the sentence is made of one value and its labels, as "Oslo has a rent of 900" is."""
    (first, *others) = placed
    rest = terms(f"{text[: first.start]} {text[first.end :]}")
    return not others and (first.cell.label | first.cell.column).issuperset(rest)


def _cleared(
    finding: Finding,
    placed: list[Placement],
    is_all: bool,
    alignment: Alignment,
    index: SourceIndex,
) -> Finding:
    """Unless these values are all that is said, the doubt must be about them."""
    passage = index.passages[placed[0].cell.position]
    if is_all:
        return _shifted(finding, -_PLAINLY)._replace(passage=passage)
    runs = alignment.runs((placement.start, placement.end, 1.0) for placement in placed)
    is_about_them = all(
        any(start < marked.end and marked.start < end for start, end, _ in runs)
        for marked in finding.false_words
    )
    return _shifted(finding, -_LIKELY)._replace(passage=passage) if is_about_them else finding
