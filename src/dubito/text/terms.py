"""Reduce words to terms that compare equal across case, accents, endings and number spelling."""

import re
import threading
import unicodedata
from functools import lru_cache
from itertools import chain
from typing import Literal, NamedTuple

import Stemmer

from dubito.text.numbers import DIGITS, MONTHS, ROMAN, SPELLED, may_join, spell_number

NEGATION = "¬"
"""The term for every negating word."""

_UNSPACED = "\u3040-\u30ff\u3400-\u9fff\u0e00-\u0e7f"
_LETTER = rf"(?:[^\W\d_{_UNSPACED}]|[\u0300-\u036f\u0900-\u0963])"
_TOKEN = re.compile(
    r"(?<![\w,] )A (?=\w)"  # The article, unlike the letter in "Vitamin A".
    rf"|{SPELLED}|(?:[A-Z]\.){{2,}}|[A-Za-z]++(?![\x80-\u1fff'’+#])|{DIGITS}|[{_UNSPACED}]"
    rf"|{_LETTER}+(?:['’][a-zA-Z]{{1,2}}\b|\+\+|#)?|[%$€£¥<>=+]"
)
_JOINS = " "
_CLITIC = re.compile(r"'(?:s|re|ve|ll|d|m)$")
_KOREAN_PARTICLE = re.compile(
    "(?<=[가-힣])(?:입니다|이었다|였다|이다|에서|으로|에게|[은는이가을를의에로와과도])$"
)
_NEGATIONS = frozenset(
    """not no never neither nor none cannot nobody nothing without nope
    不 没 未 非 无 否 не нет ни никогда 아니 아니요 아니오 안 못
    nicht kein keine nein non pas jamais nunca não nao niet""".split()
)
_SYNONYMS = {"%": "percent", "$": "dollar", "€": "euro", "£": "pound", "¥": "yen", "−": "-"}
_FUNCTION_WORDS = frozenset(
    """a an the and or but so of in on at to for from by with as into onto is are was were be been
    being am has have had having do does did will would shall it its this that these those there
    he she they him her them his hers their theirs me my we our you your who whom whose which
    what when where why how while also then too very such both each well s however
    的 了 在 是 于 和 与 及 他 她 它 们 这 那 其 为 也 就 都 而 之 着 个 年 日 吗 呢
    и в во на с со к у о об от по из за а но же он она оно они его ее их это был была было были
    г году года 그 그는 그녀는 년 년에 일 일에""".split()
)
# Capitals on these show only that a sentence begins.
_OPENERS = frozenset(
    """i after before during since until although though because despite following according
    throughout over under upon through between among around about along besides other some many
    most several all today currently later now additionally finally overall therefore thus born
    known based if once unfortunately initially originally eventually recently prior""".split()
)

_ENGLISH, _RUSSIAN = Stemmer.Stemmer("english", 0), Stemmer.Stemmer("russian", 0)
_stemming = threading.Lock()

Kind = Literal["number", "name", "word"]


class Word(NamedTuple):
    """A content word: its term, its kind, and its offsets in the text it came from."""

    term: str
    kind: Kind
    start: int
    end: int


def terms(text: str) -> list[str]:
    """The terms of a text's content words, in order."""
    # Looking up whole chunks is several times faster than scanning, and gives the same terms
    # unless a token can reach across a space.
    found = list(chain.from_iterable(map(_chunk_terms, text.split())))
    return _scan(text) if _JOINS in found else found


def wording(text: str) -> tuple[str, ...]:
    """Every word, function words too. Texts of equal wording differ only in spelling."""
    return tuple(_term(token) or token.lower().strip() for token in _TOKEN.findall(text))


def words(text: str) -> list[Word]:
    """The same terms as `terms`, with kinds and offsets."""
    found = []
    for token in _TOKEN.finditer(text):
        if term := _term(token[0]):
            found.append(Word(term, _kind(token[0], term), *token.span()))
    return found


def _scan(text: str) -> list[str]:
    return list(filter(None, map(_term, _TOKEN.findall(text))))


@lru_cache(maxsize=1 << 16)
def _chunk_terms(chunk: str) -> tuple[str, ...]:
    may_be_an_article = chunk[-1] == "A" and not chunk[-2:-1].isalpha()
    # Text without spaces comes in long chunks, which are not worth keeping.
    if len(chunk) > 40 or may_be_an_article or may_join(chunk):
        return (_JOINS,)
    word = chunk.lstrip('("').rstrip(',.)";:')
    if word.isascii() and word.isalpha():
        return (term,) if (term := _term(word)) else ()
    if word.isascii() and word.isdigit() and word[0] != "0":
        return (word,)
    return tuple(_scan(chunk))


def _kind(token: str, term: str) -> Kind:
    if term[-1].isdigit() or term in MONTHS:
        return "number"
    ordinary = term == NEGATION or token.lower() in _OPENERS
    return "name" if token[0].isupper() and not ordinary else "word"


@lru_cache(maxsize=1 << 17)
def _term(token: str) -> str:
    """The empty string for a function word."""
    word = (token if token.isascii() else _normalized(token)).casefold()
    word = _CLITIC.sub("", word) if "'" in word else word
    if word in _NEGATIONS or word.endswith("n't") or word.startswith(("않", "없", "아니")):
        return NEGATION
    if (word in _FUNCTION_WORDS and token != "A") or token in ("A ", "may"):
        return ""
    plain = word if word.isascii() else _without_accents(word)
    if number := ROMAN.get(token) or spell_number(word):
        return number
    plain = _SYNONYMS.get(plain, plain.replace(".", ""))
    if plain in MONTHS:
        return plain
    if "가" <= plain[-1:] <= "힣":
        return _KOREAN_PARTICLE.sub("", plain)
    with _stemming:  # A stemmer keeps state.
        return str((_RUSSIAN if "а" <= plain[-1:] <= "я" else _ENGLISH).stemWord(plain))


def _normalized(token: str) -> str:
    return unicodedata.normalize("NFKC", token).replace("’", "'")


def _without_accents(word: str) -> str:
    bare = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", word))
    return unicodedata.normalize("NFC", bare)
