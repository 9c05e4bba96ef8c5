"""Tell sentences that assert something from refusals and small talk."""

import re
from collections.abc import Sequence

from dubito.text.refusal_phrases import REFUSAL, SILENT_SOURCE
from dubito.text.sentences import Span, blank_reasoning, split_sentences
from dubito.text.terms import terms, words

_TURN = re.compile(
    r"\b(?:but|however|though|although|maybe|perhaps|probably|i think|i believe|но|однако)\b"
    r"|[;:—]|但|不过|可能是|지만"
)
_QUOTED = re.compile(r'"[^"]*"|“[^”]{0,999}”|《[^》]{0,99}》|«[^»]{0,999}»')
_REDIRECTION = re.compile(
    r"^\W*(?:(?:however|but|so|therefore)\W+)?(?:please|kindly|(?:can|could|would) you|if you"
    r"|you (?:can|could|may|might|should) (?:\w+ ){0,2}?(?:check|try|consult|search|find|contact"
    r"|visit|refer|ask|look)|i(?:'d| would)? (?:recommend|suggest|need)|it(?: is|'s) (?:\w+ )?"
    r"(?:recommended|best|advisable)|is there any|try |as an ai|my (?:knowledge|training)"
    r"|请|建议|пожалуйста)"
)
_COURTESY = re.compile(
    r"(?i)\W*(?:i(?: \w+ly)? (?:understand|appreciate|hope|apologi[sz]e)|thanks?\b|good luck"
    r"|i'?(?: a)?m (?:so |very )?(?:sorry|happy|glad|here)|have an? \w+ (?:day|evening|week|trip)"
    r"|hope (?:this|that|you)|(?:please )?let me know|if you (?:have|need) (?:any|more|further)"
    r"|here(?:'s| is| are) .*:\**$|(?:is there any|would you like|do you (?:want|need|have)|shall i"
    r"|can i|how (?:else )?can i|does (?:that|this)).*\?)"
)
_THIRD_PERSON = re.compile(r"(?i)\W*(?:he|she|it|they)\b")
_ANSWER_FIRST = re.compile(
    r"(?!\W*(?:as|since|because|without|based|given|if|while|although|sorry|i|my|it|that|this)\b)"
    r"(?>[^,，]*?(?:\b(?:is|was|are|were)\b|于\d))[^,，]*+[,，]"
)
_MOST_COURTESY_TERMS = 2
_REASON = re.compile(
    r"(?i)\b(?:because|since|therefore|but|however|(?:understand|hope) that)\b|, so\b|;"
    "|因为|所以|但"
)
_PRESUPPOSES = re.compile(r"\b(?:why|when|who|that)\b")
_DIGIT = re.compile(r"\d")
_SMALL_TALK = frozenset(
    terms(
        """i sure certainly course okay ok great good interesting question questions here some about
        few key main facts points details information more further other any anything else if
        hope helps helpful help happy glad let know feel free ask need like want can thanks thank
        sorry apologize apologies afraid unfortunately confusion hello hi answer following below
        brief overview summary introduction conclusion background early life career legacy
        education notes example examples steps personal history
        hesitate reach out contact us time assistance 希望 对你您有所帮助 如果还其他问题
        请随时告诉我
        抱歉 对不起 很 好 当然 извините сожалению конечно 죄송합니다 죄송하지만"""
    )
)
_NO_TOPIC = _SMALL_TALK.union(terms("many much whether"))


def without_quotes(sentence: str) -> str:
    """The speaker's own words."""
    return _QUOTED.sub("", sentence)


def is_refusal(sentence: str) -> bool:
    """Whether a sentence says that no answer is coming, and does not go on to give one."""
    sentence = without_quotes(sentence).replace("’", "'")
    lowered = sentence.lower()
    found = REFUSAL.search(lowered)
    if not found:
        return False
    if len(sentence.split()) > 3 and sum(map(str.islower, sentence.split())) <= 1:
        return False  # A title, such as I Don't Know How to Love Him.
    phrase = sentence[found.start() : found.end()].split()
    is_title = len(phrase) > 2 and not any(word[0].islower() for word in phrase)
    if (is_title and not sentence.isupper()) or _ANSWER_FIRST.match(lowered[: found.start() + 1]):
        return False
    before = _TURN.split(lowered[: found.start()])[:-1]
    after = _TURN.split(lowered[found.end() :])[1:]
    return all(_says_nothing(clause) or REFUSAL.search(clause) for clause in before + after)


def declines(sentences: Sequence[str]) -> bool:
    """Whether an answer holds a refusal, and otherwise only apologies and advice on asking."""
    refused = False
    for sentence in sorted(sentences, key=len):  # Any one that says something settles it.
        if is_refusal(sentence):
            refused = True
        elif not (_says_nothing(sentence) or _only_asks(sentence)):
            return False
    return refused


def find_claims(sentences: Sequence[str], prompt_terms: frozenset[str]) -> list[bool]:
    """For each sentence, whether it could be false. If none could, all are taken as claims."""
    claims = _could_be_false(sentences, prompt_terms)
    return claims if any(claims) else [True] * len(claims)


def _could_be_false(sentences: Sequence[str], prompt_terms: frozenset[str]) -> list[bool]:
    claims = []
    for before, sentence, after in zip(
        ["", *sentences], sentences, [*sentences[1:], ""], strict=False
    ):
        own = set(terms(sentence.replace("n't hesitate", " hesitate"))) - _SMALL_TALK
        lead_in = sentence.rstrip("*").endswith((":", "：")) and own <= prompt_terms
        small_talk = not own and bool(terms(sentence)) and not _THIRD_PERSON.match(sentence)
        header = (
            "|" in sentence and "|" in after and "|" not in before and not _DIGIT.search(sentence)
        )
        is_brief = len(own - prompt_terms if "?" in sentence else own) <= _MOST_COURTESY_TERMS
        aside = (is_brief and _COURTESY.match(sentence.replace("’", "'"))) or is_refusal(sentence)
        harmless = aside and not _slips_in_facts(sentence, prompt_terms)
        claims.append(not (small_talk or lead_in or header or harmless))
    return claims


def leaves_out_claims(spans: Sequence[Span], text: str) -> bool:
    """Whether sentences were picked from a text, and what lies between them says something."""
    if any(span.start is None for span in spans):
        # They are reworded, so only a sentence whose figure or most of whose words they lack
        # is known to be left out.
        covered = {term for span in spans for term in terms(span.text)}
        held = {span.text: set(terms(span.text)) for span in split_sentences(text)}
        lacking = [
            said
            for said, own in held.items()
            if 2 * len(own & covered) < len(own) or any(t[-1].isdigit() for t in own - covered)
        ]
        return any(_could_be_false(lacking, frozenset()))
    rest = list(blank_reasoning(text))
    for span in spans:
        rest[span.start : span.end] = "\n" * len(rest[span.start : span.end])
    others = [span.text for span in split_sentences("".join(rest)) if terms(span.text)]
    return any(_could_be_false(others, frozenset()))


def overlooks(sentence: str, sources: Sequence[str]) -> bool:
    """Whether it says that the source is silent on something whose every word is there."""
    found = SILENT_SOURCE.search(sentence.lower())
    topic = set(terms(sentence.lower()[found.end() :])) - _NO_TOPIC if found else None
    return bool(topic and any(topic.issubset(terms(source)) for source in sources))


def missing_topic(sentence: str) -> set[str]:
    """The terms of what it could not find, if it says no more: "I can't find anything on fees"."""
    lowered = sentence.lower().replace("’", "'")
    found = REFUSAL.search(lowered)
    if not found or not is_refusal(sentence) or _slips_in_facts(sentence, frozenset()):
        return set()
    rest = lowered[found.end() :]
    topic = set(terms(rest)) - _NO_TOPIC
    is_bare = len(topic) <= _MOST_COURTESY_TERMS and not _PRESUPPOSES.search(rest)
    return topic if is_bare else set()


def refers_back(sentence: str) -> bool:
    """Whether it opens with a pronoun, and so takes its subject from what came before."""
    return bool(_THIRD_PERSON.match(sentence))


def is_about_something(heading: str) -> bool:
    """Whether a heading has a word beyond those that could head any answer."""
    return not _SMALL_TALK.issuperset(terms(heading))


def _slips_in_facts(sentence: str, prompt_terms: frozenset[str]) -> bool:
    """Whether a courtesy or a refusal gives a reason, or a name or number of its own."""
    keys = {w.term for w in words(sentence) if w.kind == "number" or (w.kind == "name" and w.start)}
    return bool(keys - prompt_terms - _SMALL_TALK - {"ai"} or _REASON.search(sentence))


def _only_asks(sentence: str) -> bool:
    """Unlike "Was it 1931?", which is a guess."""
    return sentence.endswith(("?", "？")) and not _slips_in_facts(sentence, frozenset())


def _says_nothing(text: str) -> bool:
    return _SMALL_TALK.issuperset(terms(text)) or bool(_REDIRECTION.match(text.lower()))
