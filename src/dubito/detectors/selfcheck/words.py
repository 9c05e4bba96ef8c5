"""Tokens as SelfCheckGPT counts them, by rules close to spaCy's for English."""

import re

_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"
_CLITIC = r"(?:n['’]t|['’](?:s|re|ve|ll|d|m))\b"
_ABBREVIATION = (
    r"(?:(?:[a-z]\.)+|(?:jr|st|dr|mrs?|ms|co|inc|ltd|corp|bros|prof|gen|gov|rev|mt|vs|ph\.d)\.)"
    r"(?!\w)"
)
_PART = rf"(?:(?!{_CLITIC})[^\W{_UNSPACED}])+"
# An apostrophe in a name, a mark before a digit, or a hyphen between a letter and a digit.
_JOINT = rf"(?:(?!{_CLITIC})['’&]|[/–×.](?=\d)|(?<=\d)[,:](?=\d)|(?<=[a-z])-(?=\d))"
_TOKEN = re.compile(rf"{_CLITIC}|{_ABBREVIATION}|{_PART}(?:{_JOINT}{_PART})*|\.{{2,}}|--+|\S")


def tokenise(sentence: str) -> list[str]:
    """Words, clitics and punctuation marks, in lower case. Each Chinese character is a token."""
    return _TOKEN.findall(sentence.lower())
