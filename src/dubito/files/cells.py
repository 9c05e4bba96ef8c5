"""Read the lists and numbers that a table can hold only as text."""

import ast
import re
from contextlib import suppress
from typing import Any

from pydantic_core import from_json

from dubito.errors import RecordError

_MUST_BE_LISTS = ("samples", "sentences", "sentence_labels", "claim_labels")
_MAY_BE_LISTS = ("context", "references", "claims")
_WHOLE_NUMBER = re.compile(r"0|[1-9]\d{0,17}")
_STRING = re.compile(r"""('(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+")(\s+(?=['"]))?""")


def typed(row: dict[str, Any]) -> dict[str, Any]:
    """A row under dubito's names, with the types that the same row has in JSON."""
    fields = dict(row)
    for name, cell in row.items():
        if not isinstance(cell, str):
            continue
        if name == "id" and _WHOLE_NUMBER.fullmatch(cell):
            fields[name] = int(cell)
        elif name == "label":
            with suppress(ValueError):
                fields[name] = from_json(cell.replace(",", ".").lower())
        elif name in (*_MUST_BE_LISTS, *_MAY_BE_LISTS, "prompt"):
            items = _as_list(cell)
            if items is None and name in _MUST_BE_LISTS:
                raise RecordError(
                    f"where one of its {name} ends and the next begins cannot be told. Write a "
                    'list, such as ["a", "b"]'
                    + ", or use columns sample_1, sample_2"
                    * (name == "samples")
                )
            if items is not None and (name != "prompt" or any(isinstance(i, dict) for i in items)):
                fields[name] = items
    return fields


def _as_list(cell: str) -> list[Any] | None:
    """From JSON, or from what pandas writes for a Python list or a NumPy array."""
    if not (cell.startswith("[") and cell.endswith("]")):
        return None
    with suppress(ValueError):
        return list(from_json(cell))
    # NumPy writes no commas, and Python would join such neighbours into one string.
    separated = _STRING.sub(lambda found: found[1] + "," * bool(found[2]), cell)
    with suppress(ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
        return list(ast.literal_eval(separated))
    return None
