"""Tokens as SelfCheckGPT counts them."""

import re

# Close to spaCy's English tokens: clitics and punctuation stand alone.
_TOKEN = re.compile(
    r"[\u3040-\u30ff\u3400-\u9fff]|(?:[a-z]\.){2,}|\d+(?:[.,:]\d+)+|\w+(?=n['’]t\b)|n['’]t\b"
    r"|['’](?:s|re|ve|ll|d|m)\b|[^\W\u3040-\u30ff\u3400-\u9fff]+|\S"
)


def tokenise(sentence: str) -> list[str]:
    """Words and punctuation marks, in lower case."""
    return _TOKEN.findall(sentence.lower())
