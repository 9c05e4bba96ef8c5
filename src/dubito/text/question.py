"""Find the question in a prompt, so that background never crowds an answer out of NLI."""

from dubito.text.sentences import split_sentences

MAX_QUESTION_CHARACTERS = 300


def find_question(prompt: str) -> str:
    """A short prompt whole; of a long one, the last question, or else the last sentence."""
    prompt = prompt.strip()
    if len(prompt) <= MAX_QUESTION_CHARACTERS:
        return prompt
    sentences = [span.text for span in split_sentences(prompt)] or [prompt]
    questions = [sentence for sentence in sentences if sentence.endswith(("?", "？"))]
    return (questions or sentences)[-1][-MAX_QUESTION_CHARACTERS:]
