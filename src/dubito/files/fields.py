"""Other names for a record's fields."""

from collections.abc import Iterable, Mapping
from typing import Any

from dubito.errors import UsageError
from dubito.records import Record

# WikiBio as published at potsawee/wiki_bio_gpt3_hallucination. Its true article is not made the
# context, since the published protocol judges by samples alone.
_WIKIBIO = {
    "id": "wiki_bio_test_idx",
    "response": "gpt3_text",
    "sentences": "gpt3_sentences",
    "samples": "gpt3_text_samples",
    "sentence_labels": "annotation",
}
_WIKIBIO_LABELS = {"accurate": 0, "minor_inaccurate": 0.5, "major_inaccurate": 1}


def parse_mapping(items: Iterable[str]) -> dict[str, str]:
    """`FIELD=NAME` items, as the command line gives them."""
    mapping = {}
    for item in items:
        field, _, name = item.partition("=")
        if field not in Record.model_fields or not name:
            raise UsageError(
                f"--map {item}: write FIELD=NAME, where NAME is the file's own and FIELD is one "
                f"of {', '.join(Record.model_fields)}."
            )
        mapping[field] = name
    return mapping


def rename(row: dict[str, Any], mapping: Mapping[str, str]) -> dict[str, Any]:
    """The row under dubito's names."""
    if "gpt3_text" in row:
        row = _move(row, {field: name for field, name in _WIKIBIO.items() if field not in row})
        if isinstance(labels := row.get("sentence_labels"), list):
            row["sentence_labels"] = [_WIKIBIO_LABELS.get(str(label), label) for label in labels]
    return _move(row, mapping) if mapping else row


def _move(row: dict[str, Any], mapping: Mapping[str, str]) -> dict[str, Any]:
    moved = {field: row[name] for field, name in mapping.items() if name in row}
    others = {
        f"input_{key}" if key in mapping else key: value
        for key, value in row.items()
        if key not in mapping.values()
    }
    return others | moved
