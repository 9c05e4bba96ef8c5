"""Which sentences speak of the same thing."""

import re
from collections.abc import Sequence

from dubito.protocols import NUMERIC_TYPES, Mention, Parse
from dubito.text.terms import terms

_PERSONAL = re.compile(r"\b(?:he|she|him|his|hers?)\b|(?<!其)他|她", re.IGNORECASE)
_IMPERSONAL = re.compile(r"\b(?:it|its|they|them|their)\b|它|该", re.IGNORECASE)


def link_by_entity(sentences: Sequence[str], parses: Sequence[Parse]) -> set[tuple[int, int]]:
    """Each name, to the last sentence that holds it or a longer or shorter form of it."""
    links = set()
    last_seen: dict[frozenset[str], int] = {}
    for number, (text, parse) in enumerate(zip(sentences, parses, strict=True)):
        names = {frozenset(terms(text[e.start : e.end])) for e in _names(parse)} - {frozenset()}
        for name in names:
            if earlier := [n for other, n in last_seen.items() if name <= other or other <= name]:
                links.add((max(earlier), number))
        last_seen.update(dict.fromkeys(names, number))
    return links


def link_by_pronoun(sentences: Sequence[str], parses: Sequence[Parse]) -> set[tuple[int, int]]:
    """Each pronoun, to the last sentence whose subject it can stand for, or that names one."""
    links = set()
    for pronoun, is_person in ((_PERSONAL, True), (_IMPERSONAL, False)):
        antecedent = None
        for number, (text, parse) in enumerate(zip(sentences, parses, strict=True)):
            if antecedent is not None and pronoun.search(text):
                links.add((antecedent, number))
            fitting = [e for e in _names(parse) if (e.label == "PERSON") == is_person]
            subjects = {triple.subject for triple in parse.triples}
            if subjects.intersection(fitting) or (fitting and antecedent is None):
                antecedent = number
    return links


def _names(parse: Parse) -> list[Mention]:
    return [entity for entity in parse.entities if entity.label not in NUMERIC_TYPES]
