"""Read the lists, numbers and objects that a file holds only as text."""

import re
from contextlib import suppress
from typing import Any

from dubito.errors import RecordError
from dubito.schema.json_text import parse_json
from dubito.schema.logged_messages import as_messages
from dubito.schema.nesting import STRING, decoded
from dubito.schema.unpacking import is_exchange

_MUST_BE_LISTS = ("samples", "sentences", "sentence_labels", "claim_labels", "false_spans")
_MAY_BE_LISTS = ("context", "references", "claims", "tools", "context_names")
_WHOLE_NUMBER = re.compile(r"(0|[1-9]\d{0,17})(\.0)?")  # One gap makes pandas write 1 as 1.0.
_PRINTED_MESSAGE = re.compile(rf"content=({STRING}) additional_kwargs=")  # LangChain's.
# How Haystack's and LlamaIndex's messages begin, alone or within what a pipeline returned.
_PRINTED_ROLE = re.compile(r"(?:[\[{]|'\w+': |\w+\(message=){0,8}\w*Message\(_?role=<")
_OPENS_MESSAGES = re.compile(r"\[\s*\{\W*(role|content)\W*:")
_NO_NUMBER = ("nan", "na", "n/a", "null", "none")


def with_exchange(row: dict[str, Any]) -> dict[str, Any]:
    """A row under dubito's names, with messages or a service's reply read from their JSON."""
    fields = row | {name: _printed(row[name]) for name in ("prompt", "response") if name in row}
    prompt, response = fields.get("prompt"), fields.get("response")
    if isinstance(prompt, str):
        if isinstance(turns := decoded(prompt), list) and _are_messages(turns):
            fields["prompt"] = turns
        elif turns is prompt and _OPENS_MESSAGES.match(prompt):
            raise RecordError("its list of messages cannot be read. Write it as JSON")
    if isinstance(response, str) and isinstance(reply := decoded(response), dict):
        fields["response"] = reply if is_exchange(reply) else response
    elif isinstance(response, str) and (printed := _PRINTED_MESSAGE.match(response)):
        said = decoded(f"[{printed[1]}]")
        fields["response"] = said[0] if isinstance(said, list) else response
    return fields


def typed(row: dict[str, Any]) -> dict[str, Any]:
    """The same for a table's row, with the types that it would have in JSON."""
    fields = with_exchange(row)
    for name, cell in row.items():
        if not isinstance(cell, str):
            continue
        if name == "context" and not cell.strip():
            fields[name] = None
        elif name == "id" and _WHOLE_NUMBER.fullmatch(cell):
            fields[name] = int(cell.removesuffix(".0"))
        elif name == "label":
            with suppress(ValueError):
                number = cell.replace(",", ".").lower()
                fields[name] = None if number in _NO_NUMBER else parse_json(number)
        elif name in (*_MUST_BE_LISTS, *_MAY_BE_LISTS):
            if isinstance(items := decoded(cell), list):
                fields[name] = items
            elif name in _MUST_BE_LISTS:
                advice = ", or use columns sample_1, sample_2" if name == "samples" else ""
                raise RecordError(
                    f"where one of its {name} ends and the next begins cannot be told. Write a "
                    f'list, such as ["a", "b"]{advice}'
                )
    return fields


def _printed(cell: Any) -> Any:
    if not (isinstance(cell, str) and _PRINTED_ROLE.match(cell)):
        return cell
    if (value := decoded(cell)) is cell:
        raise RecordError(
            "its printed message cannot be read. Save the message's text, or its JSON"
        )
    return value


def _are_messages(items: list[Any]) -> bool:
    return bool(items) and isinstance(items[0], dict | list) and bool(as_messages(items))
