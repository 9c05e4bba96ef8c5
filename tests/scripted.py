"""Models whose replies the test decides."""

from itertools import cycle

import numpy as np

from dubito.generations import Generation
from dubito.protocols import CONTRADICTION, ENTAILMENT, Completion, Cost, Inference


class ScriptedModel:
    """Gives `answer` when greedy, and cycles through `samples` otherwise."""

    name = "scripted"

    def __init__(self, samples, answer=None):
        self._samples = cycle(samples)
        self._answer = answer
        self.requests = []

    @property
    def drawn(self):
        return sum(len(request.seeds) for request in self.requests if request.temperature)

    def generate(self, request):
        self.requests.append(request)
        replies = [
            next(self._samples) if request.temperature else self._answer for _ in request.seeds
        ]
        generations = [Generation.model_validate(reply) for reply in replies]
        return Completion(generations, Cost(1, 10, 5 * len(replies)))


class ScriptedNli:
    """`rule` maps a premise and a hypothesis to a label or to logits. By default, sameness."""

    name = "scripted-nli"

    def __init__(self, rule=lambda a, b: ENTAILMENT if a.lower() == b.lower() else CONTRADICTION):
        self._rule = rule
        self.pairs = []

    def infer(self, pairs):
        self.pairs += pairs
        verdicts = [self._rule(pair.premise, pair.hypothesis) for pair in pairs]
        rows = [8 * np.eye(3)[v] if isinstance(v, int) else v for v in verdicts]
        return Inference(np.array(rows, dtype=float).reshape(-1, 3), Cost(nli_tokens=len(pairs)))


def with_logprobs(text, *logprobs):
    return {"text": text, "logprobs": list(logprobs)}
