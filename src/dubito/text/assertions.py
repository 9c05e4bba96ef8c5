"""Tell sentences that assert something from refusals and small talk."""

import re
from collections.abc import Sequence

from dubito.text.terms import terms

_NOT = r"(?:\s+not|n't|not|'t)"
_ADVERB = r"(?:\s+(?:really|actually|currently|honestly|quite|entirely|exactly|accurately))?"
_KNOWLEDGE = (
    r"(?:information|info|access|data|knowledge|context|details?|idea|clue|answer|way|ability"
    r"|capability|record)"
)
_SOURCE = r"(?:context|passage|text|documents?|question|information|sources?)"
_ENGLISH_PHRASES = [
    rf"i{_ADVERB}\s+(?:do{_NOT}|dont){_ADVERB}\s+(?:know|recall|remember|understand)",
    rf"i{_ADVERB}\s+(?:(?:do{_NOT}|dont)\s+(?:have|possess)|have\s+no|lack)\b"
    rf".{{0,50}}?\b{_KNOWLEDGE}\b",
    rf"i(?:'m|\s+am|\s+was)(?:\s+not{_ADVERB}\s+(?:sure|certain|aware|familiar|able)"
    r"|\s+(?:unable|unsure|uncertain|unaware|unfamiliar))\b",
    rf"i\s+(?:can{_NOT}|cant|could{_NOT}|won't|will not){_ADVERB}\s+(?:answer|provide"
    r"|help|assist|say|tell|determine|find|give|confirm|verify|recall|remember|share"
    r"|comply|identify|access|predict|browse|be\s+(?:sure|certain)|do\s+that)",
    r"(?:not enough|insufficient|no (?:specific )?)\s*(?:information|context)\b",
    rf"{_SOURCE}\b.{{0,20}}\bdo(?:es)?{_NOT}\s+(?:mention|say|specify|provide|contain)",
    rf"not\s+(?:specified|provided|mentioned|given|stated|clear)\b.{{0,30}}\b{_SOURCE}",
    r"(?:question|this|it)\s+(?:cannot|can't)\s+be\s+(?:\w+ly\s+)?(?:answered|determined)",
    r"question\s+is\s+(?:too\s+)?(?:incomplete|unclear|ambiguous|vague)",
    r"the\s+answer\b.{0,25}\bis\s+(?:not\s+(?:provided|known|available)|unknown)",
    r"(?:impossible|not possible)\s+to\s+(?:answer|determine|say|provide)",
]
_WHOLE_REPLIES = [
    r"(?:\w+\W+)?no (?:idea|clue)(?:\W+\w+)?\W*$",
    r"(?:sorry\W+)?(?:unknown|unclear|n/a|not sure|idk|dunno"
    r"|don't know|no answer|no comment|not (?:provided|available|known)|beats me)\W*$",
]
_OTHER_LANGUAGES = [
    "(?:^|我|，)(?:也|并|还|真的)?(?:不知道|不清楚|不确定|不太确定|不太清楚|不了解)",
    "(?:无法|不能)(?:回答|确定|提供)|没有(?:相关|足够的?|这方面的?)信息",
    r"(?:^|\bя\s)не\s(?:знаю|уверена?|могу\s(?:ответить|сказать|помочь))|нет информации",
    "모르겠|모릅니다|몰라요|알 수 없|답변할 수 없",
    r"\bich weiß (?:es |das )?nicht|\bje ne sais pas|\bno lo sé|^no sé\b|\bnão sei\b",
]
# Each group has one test in front, since trying every pattern at every letter is slow.
_REFUSAL = re.compile(
    rf"\b(?=[a-z])(?:{'|'.join(_ENGLISH_PHRASES)})|^\W*(?:{'|'.join(_WHOLE_REPLIES)})"
    rf"|(?:\b|(?=[^ -~]))(?:{'|'.join(_OTHER_LANGUAGES)})"
)
_TURN = re.compile(
    r"\b(?:but|however|though|although|maybe|perhaps|probably|i think|i believe|но|однако)\b"
    r"|[;:—]|但|不过|可能是|지만"
)
_QUOTED = re.compile(r'"[^"]*"|“[^”]*”|《[^》]*》|«[^»]*»')
_REDIRECTION = re.compile(
    r"^\W*(?:(?:however|but|so|therefore)\W+)?(?:please|kindly|(?:can|could|would) you|if you"
    r"|you (?:can|could|may|might|should) (?:\w+ ){0,2}?(?:check|try|consult|search|find|contact"
    r"|visit|refer|ask|look)|i(?:'d| would)? (?:recommend|suggest|need)|it(?: is|'s) (?:\w+ )?"
    r"(?:recommended|best|advisable)|is there any|try |as an ai|my (?:knowledge|training)"
    r"|请|建议|пожалуйста)"
)
_SMALL_TALK = frozenset(
    terms(
        """i sure certainly course okay ok great good interesting question questions here some about
        few key main facts points details information more further other any anything else if
        hope helps helpful help happy glad let know feel free ask need like want can thanks thank
        sorry apologize apologies afraid unfortunately confusion hello hi answer following below
        brief overview summary introduction conclusion background early life career legacy
        education notes example examples steps personal history
        抱歉 对不起 很 好 当然 извините сожалению конечно 죄송합니다 죄송하지만"""
    )
)


def is_refusal(sentence: str) -> bool:
    """Whether a sentence says that no answer is coming, and does not go on to give one."""
    sentence = _QUOTED.sub("", sentence).replace("’", "'")
    if len(sentence.split()) > 3 and sum(map(str.islower, sentence.split())) <= 1:
        return False  # A title, such as I Don't Know How to Love Him.
    lowered = sentence.lower()
    found = _REFUSAL.search(lowered)
    if not found:
        return False
    before = _TURN.split(lowered[: found.start()])[:-1]
    after = _TURN.split(lowered[found.end() :])[1:]
    return all(_says_nothing(clause) or _REFUSAL.search(clause) for clause in before + after)


def declines(sentences: Sequence[str]) -> bool:
    """Whether an answer holds a refusal, and otherwise only apologies and advice on asking."""
    refused = False
    for sentence in sentences:
        if is_refusal(sentence):
            refused = True
        elif not _says_nothing(sentence):
            return False
    return refused


def find_claims(sentences: Sequence[str], prompt_terms: frozenset[str]) -> list[bool]:
    """For each sentence, whether it could be false. If none could, all are taken as claims."""
    claims = []
    for sentence in sentences:
        own = set(terms(sentence)) - _SMALL_TALK
        lead_in = sentence.rstrip("*").endswith((":", "：")) and own <= prompt_terms
        small_talk = not own and bool(terms(sentence))
        claims.append(not (small_talk or lead_in or is_refusal(sentence)))
    return claims if any(claims) else [True] * len(claims)


def _says_nothing(text: str) -> bool:
    return _SMALL_TALK.issuperset(terms(text)) or bool(_REDIRECTION.match(text.lower()))
