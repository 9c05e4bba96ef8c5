"""Triples from words with coarse parts of speech, in a language that puts the verb second."""

from collections.abc import Sequence

from dubito.protocols import Mention, Parse, Triple

NOUN, PRONOUN, VERB, PREPOSITION, OTHER = "noun", "pronoun", "verb", "preposition", "other"


def parse_tagged(words: Sequence[Mention], entities: Sequence[Mention]) -> Parse:
    """A clause's subject is its first free noun phrase; each later one is an object."""
    outside = [w for w in words if not any(e.start < w.end and w.start < e.end for e in entities)]
    phrases: list[Mention] = []
    for word in sorted([*outside, *entities]):
        if phrases and word.label == phrases[-1].label == NOUN:
            word = word._replace(start=phrases.pop().start)
        phrases.append(word)

    triples = []
    subject = predicate = None
    governed = False  # By a preposition, as in "In 1950, Ada left".
    for phrase in phrases:
        if phrase.label == VERB:
            predicate = phrase if subject else None
        elif phrase.label == PRONOUN:
            subject, predicate = phrase, None
        elif phrase.label == PREPOSITION:
            governed = True
        elif phrase.label != OTHER:
            if subject and predicate:
                triples.append(Triple(subject, predicate, phrase))
            elif not (subject or governed):
                subject = phrase
            governed = False
    return Parse(entities, sorted([*entities, *(w for w in outside if w.label == NOUN)]), triples)
