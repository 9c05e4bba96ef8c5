"""The question in a prompt, in forms that NLI can use."""

import re

from dubito.text.sentences import split_sentences
from dubito.text.terms import terms

MAX_QUESTION_CHARACTERS = 300
_CHOICES_REACH = 8 * MAX_QUESTION_CHARACTERS

_WH = r"how (?:many|much|long|old|far)|who(?:m|se)?|what|which|when|where|why|how"
_QUESTION_WORD = re.compile(
    rf"(?i)\b(?:{_WH}|кто|где|когда|сколько)\b"
    "|什么时候|何时|哪一?年|哪里|哪儿|多少|多久|什么|哪[个些一种]?|谁|如何|怎样"
)
_VERB = "did|does|do|is|was|are|were|has|have|had|can|could|will|would"
_POLAR = re.compile(rf"(?i)(?:{_VERB}) (?P<rest>.*)")
_FRONTED = re.compile(
    rf"(?i)(?P<preposition>(?:in|on|at|by|for|to|from|during|with) )?(?P<word>{_WH})\b.*?"
    rf"\b(?P<verb>{_VERB}) (?P<rest>.*)"
)
_CHOICE = re.compile(r"(?i)\b(?:or|which|или)\b|还是|哪[个一]")
_OPTION = re.compile(r"(?m)(?:^|(?<= ))\(?[A-Ea-e]\) [^\n()]*|^[A-E][.:] .*")
_TRUE_OR_FALSE = re.compile(
    r"(?i)true or false\s?[:?,.–-]\s*+(?P<after>[^\n]{1,300}?)\W*+\Z"
    r"|(?:^|(?<=[.!?:] )|(?<=\n))(?P<before>[^.!?:\n]{1,300}+)[.?]\s++\(?true or false\W*+\Z"
)
_BARE_CHOICE = re.compile(
    r"(?i)\W*+(?:(?:the )?(?:correct )?answer(?: is)?\W++)?(?:option )?(true|false|[a-e])\W*+"
)
_LABEL = re.compile(r"(?i)^(?:q|question|问题)\s*[:：]\s*")
_YES_OR_NO = re.compile(r"(?i)(?:yes|no)(?:,|$)")


def find_question(prompt: str) -> str:
    """A short prompt whole; of a long one, the last question, or else the last sentence.

    Background is left out so that it can never crowd an answer out of the NLI window.
    """
    prompt = prompt.strip()
    if len(prompt) <= MAX_QUESTION_CHARACTERS:
        return prompt
    last = [span.text for span in split_sentences(prompt[-4 * MAX_QUESTION_CHARACTERS :])]
    return (direct_question(prompt) or "".join(last[-1:]))[-MAX_QUESTION_CHARACTERS:]


def direct_question(prompt: str) -> str | None:
    """The last sentence that asks something, with a question mark or without."""
    sentences = [span.text for span in split_sentences(prompt)]
    marked = [sentence for sentence in sentences if sentence.endswith(("?", "？"))]
    questions = marked or [s for s in sentences[-1:] if _QUESTION_WORD.search(s) and s[-1] != "."]
    return _LABEL.sub("", questions[-1]) if questions else None


def without_questions(message: str) -> str:
    """A user's message up to the question that ends it, which states nothing."""
    text = message.rstrip()
    # Further up in a long message, lettered lines are the clauses of a document.
    start = max(len(text) - _CHOICES_REACH, 0)
    options = list(_OPTION.finditer(text, start))
    is_at_the_end = len(options) > 1 and options[-1].end() - start > 0.7 * (len(text) - start)
    if is_at_the_end and not _asks_about(text, options):
        text = text[: options[0].start()].rstrip()  # The choices on offer are not facts.
    offset = max(len(text) - 4 * MAX_QUESTION_CHARACTERS, 0)
    if posed := _TRUE_OR_FALSE.search(text, offset):
        return text[: posed.start()]
    for span in split_sentences(text[offset:])[-1:]:
        if direct_question(span.text):
            return text[: offset + (span.start or 0)]
    return text


def _asks_about(text: str, options: list[re.Match[str]]) -> bool:
    """Whether lettered items are told, and then followed by a question that picks none of them."""
    ending = split_sentences(text[options[-1].start() :].partition(" ")[2])
    if len(ending) < 2 or text[: options[0].start()].rstrip().endswith(("?", "？")):
        return False
    return text.endswith(("?", "？")) and not _CHOICE.search(ending[-1].text)


def chosen_statement(answer: str, prompt: str) -> tuple[str, bool] | None:
    """What a bare "B" or "True" stands for, and whether the answer affirms it."""
    if not (found := _BARE_CHOICE.fullmatch(answer)):
        return None
    choice, ending = found[1].lower(), prompt[-_CHOICES_REACH:]
    if len(choice) > 1:
        posed = _TRUE_OR_FALSE.search(ending)
        return (f"{posed['after'] or posed['before']}.", choice == "true") if posed else None
    options = dict(option.strip("(").split(" ", 1) for option in _OPTION.findall(ending))
    chosen = [text for letter, text in options.items() if letter[0].lower() == choice]
    return (chosen[-1].strip(), True) if chosen and len(options) > 1 else None


def only_repeats(answer: str, question: str) -> bool:
    """Whether an answer to "what" or "who" is made of the question's own words."""
    asked, said = direct_question(question) or "", set(terms(answer))
    is_open = _QUESTION_WORD.search(asked) and not (_CHOICE.search(asked) or _POLAR.match(asked))
    return bool(is_open and said and said.issubset(terms(asked)))


def as_statement(question: str, answer: str) -> str:
    """A bare answer put in the place of the question word, which NLI reads far better than both.

    It need not be grammatical. A question with no such word is simply followed by the answer.
    """
    asked, said = question.rstrip("?？ "), answer.rstrip(".。")
    if said.lower() == "yes" and (found := _POLAR.match(asked)):
        return f"{found['rest']}."
    if found := _FRONTED.match(asked):
        adverbial = found["preposition"] or found["word"].lower() in ("when", "where", "why", "how")
        if adverbial or found["verb"].lower() in ("did", "does", "do"):
            return f"{found['rest']} {found['preposition'] or ''}{said}."
    if not _YES_OR_NO.match(said) and (found := _QUESTION_WORD.search(asked)):
        return f"{asked[: found.start()]}{said}{asked[found.end() :]}."
    return f"{question} {said}."
