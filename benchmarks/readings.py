"""A proxy whose passes are kept on disk, so that a run resumes and a formula changes for free."""

import hashlib
import json

import numpy as np

from dubito import Config
from dubito.models.cache import default_cache_path
from dubito.models.loading import Models
from dubito.protocols import Candidate, Reading
from dubito.schema.generations import Token


class RememberedProxy:
    """The model is loaded only if a text has not been read."""

    def __init__(self, name, dtype=None):
        self.name = f"{name} in {dtype}" if dtype else name
        self._models = Models(Config(proxy_model=name, dtype=dtype))
        self._folder = default_cache_path().with_name("benchmark-readings")
        self._folder.mkdir(parents=True, exist_ok=True)

    def score(self, messages, text):
        reading = self.read(messages, text, attention=True)
        return reading.tokens, reading.cost

    def read(self, messages, text, *, attention):
        key = hashlib.sha256(json.dumps([self.name, messages, text]).encode()).hexdigest()
        path = self._folder / f"{key}.npz"
        if not path.exists():
            fresh = self._models.reader().read(messages, text, attention=True)
            fields = json.dumps([[token.model_dump() for token in fresh.tokens], fresh.candidates])
            partial = path.with_suffix(".partial.npz")
            np.savez(partial, attention=fresh.attention, fields=fields)
            partial.replace(path)
        with np.load(path) as stored:
            tokens, candidates = json.loads(stored["fields"].item())
            return Reading(
                [Token(**token) for token in tokens],
                [[Candidate(*each) for each in own] for own in candidates],
                stored["attention"],
            )
