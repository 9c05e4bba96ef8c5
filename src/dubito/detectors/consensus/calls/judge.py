"""Rule on each tool call of a response, and on each of its arguments."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from dubito.detectors.consensus.against_source import on_its_value, ruling_of
from dubito.detectors.consensus.calls.grounds import Ground, find_ground
from dubito.detectors.consensus.calls.schemas import Schema, find_misfits, parameter_at
from dubito.detectors.consensus.calls.told import Told
from dubito.detectors.consensus.polling import in_rounds
from dubito.detectors.consensus.rulings import (
    EXACTLY_RIGHT,
    EXACTLY_WRONG,
    UNBACKED,
    Ruling,
    doubtful_value,
)
from dubito.detectors.consensus.sources import Sources, Verify, context_chunks, message_chunks
from dubito.detectors.consensus.verifier import Finding
from dubito.detectors.consensus.votes import vote_on_fields
from dubito.errors import MissingEvidence
from dubito.maths.logistic import logit, sigmoid
from dubito.pipeline.answers import Answer
from dubito.pipeline.detector import CallScore, Explanation
from dubito.pipeline.evidence import Evidence
from dubito.schema.json_text import parse_json
from dubito.schema.reports import Alternative, Basis
from dubito.schema.tool_calls import ToolCall, parameters_by_name
from dubito.text.json_fields import JsonField, read_fields, spaced
from dubito.text.sentences import Span

MAX_ARGUMENTS = 500

_SURELY_OPPOSED = 0.8
"""How sure the verifier must be to overrule a value that the conversation does hold."""
_TO_BE_READ = "stated", "composed", "worded", "strange", "chosen"
_STRANGE = 1.8
"""Added to the verifier's log-odds. It passes many a text that belongs to another request."""
_REPEATED = 0.5
"""Two rolls of a die are right, and two refunds are not."""
_SOUND = Ruling(EXACTLY_RIGHT, Explanation(kind="tool_call"))


class _Argument(NamedTuple):
    call: int
    field: JsonField

    @property
    def span(self) -> Span:
        return Span(f"{self.field.path}: {self.field.written}", None, None)


def judge_calls(
    evidence: Evidence, verify: Verify, first_round: int | None
) -> tuple[list[CallScore], list[Basis]]:
    """Each call's score, then its arguments'. `first_round` is None if there are no samples."""
    calls, record = evidence.response.generation.tool_calls, evidence.record
    if not calls:
        return [], []
    sources = Sources([*message_chunks(record), *context_chunks(record)], is_strict=False)
    schemas = parameters_by_name(record.tools or ())
    if record.tools is None:
        evidence.notes.add("The record has no `tools`, so no call was checked against a schema.")
    arguments = [_Argument(n, field) for n, call in enumerate(calls) for field in _fields(call)]
    if len(arguments) > MAX_ARGUMENTS:
        evidence.notes.skip(f"Only the first {MAX_ARGUMENTS} arguments were judged.")
        arguments = arguments[:MAX_ARGUMENTS]
    rulings = _against_conversation(evidence, sources, verify, arguments, schemas)
    basis: list[Basis] = ["context", "prompt"] if evidence.context else ["prompt"]
    wholes = [_check_call(evidence, call, schemas) for call in calls]
    first: dict[object, int] = {}
    for number, call in enumerate(calls):
        given = call.function.name, frozenset((f.keys, f.value) for f in _fields(call))
        if given[1] and first.setdefault(given, number) != number:
            wholes[number] = wholes[number].faulted("It repeats an earlier call.", risk=_REPEATED)
    is_refuted = any(ruling.is_refuted for ruling in (*wholes, *rulings))
    is_open = any(ruling.is_open for ruling in rulings)
    if first_round and is_open and (record.samples or not is_refuted):
        try:
            rulings = in_rounds(
                evidence,
                first_round,
                partial(_with_votes, calls, arguments, rulings),
                lambda voted: max(ruling.risk for ruling in voted),
            )
            basis.insert(0, "samples")
        except MissingEvidence as shortfall:
            evidence.notes.add(f"The tool calls were judged without samples. {shortfall}")
    scores = [
        CallScore(call.function.name, f"tool_calls[{number}]", whole.risk, whole.why)
        for number, (call, whole) in enumerate(zip(calls, wholes, strict=True))
    ]
    by_call = [[score] for score in scores]
    for (number, field), argument, ruling in zip(arguments, arguments, rulings, strict=True):
        path = f"tool_calls[{number}].{field.path}"
        by_call[number].append(CallScore(argument.span.text, path, ruling.risk, ruling.why))
    return [score for own in by_call for score in own], basis


def _fields(call: ToolCall) -> list[JsonField]:
    """A custom tool takes free text, which stands as one argument."""
    text = call.function.arguments.strip()
    if call.type == "custom":
        return [JsonField(("input",), text, text, "", 0, len(text))]
    return read_fields(text)[0] if text.startswith("{") else []


def _check_call(evidence: Evidence, call: ToolCall, schemas: dict[str, Schema]) -> Ruling:
    name = call.function.name
    if evidence.record.tools is not None and name not in schemas:
        return _SOUND.faulted(f"No tool named {name} was offered.")
    if call.type == "custom":
        return _SOUND
    try:
        arguments = parse_json(call.function.arguments.strip() or "{}", allow_nan=False)
    except ValueError:
        arguments = None
    if not isinstance(arguments, dict):
        return _SOUND.faulted("Its arguments are not a JSON object.")
    misfits = find_misfits(arguments, schemas[name]) if name in schemas else []
    if misfits is None:
        evidence.notes.skip(f"The schema of {name} cannot be read, so the call was not held to it.")
    elif misfits:
        keys, message = misfits[0]
        place = f" at {'.'.join(map(str, keys))}" if keys else ""
        return _SOUND.faulted(f"The arguments do not fit the tool's schema{place}: {message}.")
    return _SOUND


def _against_conversation(
    evidence: Evidence,
    sources: Sources,
    verify: Verify,
    arguments: Sequence[_Argument],
    schemas: dict[str, Schema],
) -> list[Ruling]:
    calls, told = evidence.response.generation.tool_calls, Told(sources.chunks)
    fields = [argument.field for argument in arguments]
    grounds = [
        find_ground(f, parameter_at(schemas.get(calls[n].function.name, {}), f.keys), told, fields)
        for n, f in arguments
    ]
    _doubt_repeated_figures(arguments, grounds, told)
    _doubt_repeated_names(arguments, grounds, told)
    # The words of a value can be there and belong to another parameter, which takes a reader.
    read = [n for n, ground in enumerate(grounds) if ground.kind in _TO_BE_READ]
    findings: dict[int, Finding] = {}
    if read and any(map(str.strip, sources.texts)):
        lines, places = [], []
        for before, number in zip([None, *read], read, strict=False):
            call = arguments[number].call
            if before is None or arguments[before].call != call:
                lines.append(f"{spaced(calls[call].function.name.replace('.', ' '))}:")
            places.append(len(lines))
            lines.append(_in_the_user_s_words(fields[number], grounds[number], told).line)
        found = verify(sources.texts, lines, evidence.question)
        findings = {number: found[place] for number, place in zip(read, places, strict=True)}
    return [
        _ruling(argument, grounds[number], findings.get(number), sources)
        for number, argument in enumerate(arguments)
    ]


def _in_the_user_s_words(field: JsonField, ground: Ground, told: Told) -> JsonField:
    """The verifier is to judge a value's role, not its unit or the code for "my savings"."""
    value = ground.place.value if ground.place else None
    if value and value.kind == "amount" and isinstance(field.value, int | float):
        return field._replace(written=value.text)
    if value and value.kind == "identifier" and value.text == field.written:
        return field._replace(written=told.called(value) or field.written)
    return field


def _doubt_repeated_names(
    arguments: Sequence[_Argument], grounds: list[Ground], told: Told
) -> None:
    """A name that the user gave once in two parameters of a call, as in "from Oslo to Oslo"."""
    uses = Counter((call, field.value) for call, field in arguments)
    for at, (call, field) in enumerate(arguments):
        is_repeated = uses[call, field.value] > 1 and len(field.keys) == 1
        is_name = is_repeated and grounds[at].kind == "stated" and field.written[:1].isupper()
        if is_name and told.request.count(field.written) == 1:
            grounds[at] = Ground("absent", None, "The user's word fills two parameters.")


def _doubt_repeated_figures(
    arguments: Sequence[_Argument], grounds: list[Ground], told: Told
) -> None:
    """One figure of the user's in two parameters of a call, while another is in none."""
    given = Counter(s.value.number for s in told.of_kind("amount") if s.is_asked)
    numbers = {
        at: ground.place.value.number
        for at, ground in enumerate(grounds)
        if ground.place and ground.place.is_asked and ground.place.value.kind == "amount"
    }
    written = {argument.field.value for argument in arguments}
    if not given.keys() - numbers.values() - written:
        return
    uses = Counter((arguments[at].call, number) for at, number in numbers.items())
    for at, number in numbers.items():
        if uses[arguments[at].call, number] > max(given[number], 1):
            reason = "The user's figure fills two parameters, and another figure none."
            grounds[at] = Ground("absent", None, reason)


def _ruling(argument: _Argument, ground: Ground, found: Finding | None, sources: Sources) -> Ruling:
    span, field = argument.span, argument.field
    source = ground.place.source if ground.place else None
    value = [doubtful_value(span, field)]
    if ground.kind == "default":
        return Ruling(EXACTLY_RIGHT, Explanation(reason="It is the default, or no value."))
    if ground.kind == "follows":
        return Ruling(EXACTLY_RIGHT, Explanation(source=source))
    if ground.kind == "wrong":
        instead = [Alternative(text=source.text, source=source.field)] if source else []
        why = Explanation(value, instead, source=source, reason=ground.reason)
        return Ruling(EXACTLY_WRONG, why)
    if ground.kind == "absent" or found is None:
        reason = ground.reason or "There is no conversation that it could come from."
        return Ruling(UNBACKED, Explanation(value, reason=reason), is_open=True)
    opposed = found.risk * found.contradiction
    if ground.kind in ("stated", "composed") and opposed < _SURELY_OPPOSED:
        cited = sources.cite(found.passage) if found.passage else None
        return Ruling(EXACTLY_RIGHT + opposed / 4, Explanation(source=source or cited))
    risk = opposed if ground.kind == "chosen" else found.risk
    risk = sigmoid(logit(risk) + _STRANGE) if ground.kind == "strange" else risk
    ruling = ruling_of(found._replace(risk=risk, claim=1.0), span, field.line, sources)
    return on_its_value(ruling, span, field)


def _with_votes(
    calls: Sequence[ToolCall],
    arguments: Sequence[_Argument],
    rulings: Sequence[Ruling],
    samples: Sequence[Answer],
) -> list[Ruling]:
    """What the conversation leaves open is backed if the samples make the same call."""
    theirs = [_keyed(sample.generation.tool_calls) for sample in samples]
    votes = vote_on_fields(_keyed(calls)[: len(arguments)], theirs)
    voted = []
    for argument, ruling, vote in zip(arguments, rulings, votes, strict=True):
        own = vote.ruling(doubtful_value(argument.span, argument.field))
        if own.is_doubted:
            own = replace(own, why=replace(own.why, reason=ruling.why.reason))
        voted.append(own if ruling.is_open else ruling)
    return voted


def _keyed(calls: Sequence[ToolCall]) -> list[JsonField]:
    """As the fields of one object, in which each tool has an array of its calls."""
    return [
        field._replace(keys=(call.function.name, number, *field.keys))
        for number, call in enumerate(calls)
        for field in _fields(call)
    ]
