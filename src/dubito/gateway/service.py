"""What all of a gateway's requests share."""

from collections.abc import AsyncIterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from typing import Any

from dubito.backends.endpoint import Endpoint
from dubito.checker import Checker
from dubito.gateway.errand import Errand
from dubito.gateway.metrics import Metrics
from dubito.gateway.settings import Settings
from dubito.gateway.upstream import Upstream

_SHORTEST_KEY = 6


class Service:
    """Loads the models at once, so that a fault of the set-up shows before any request."""

    def __init__(self, checker: Checker, settings: Settings) -> None:
        if settings.mode == "hedge":
            checker = checker.with_settings(hedge=checker.rewriter or "rules")
        self.checker, self.settings, self.metrics = checker, settings, Metrics()
        self.model = checker.models.llm_name
        self.upstream: Upstream | None = None
        self._llm = checker.models.llm() if self.model else None
        needs = {need for detector in checker.detectors.values() for need in detector.needs}
        self.needs_logprobs = "logprobs" in needs and not checker.models.scorer_name
        if "nli" in needs or checker.rewriter:
            checker.models.nli(english=True)
        # A request can be drawing ahead, and be answered or checked, at one time.
        self._threads = (
            ThreadPoolExecutor(2 * settings.capacity, thread_name_prefix="dubito-request"),
            ThreadPoolExecutor(2 * settings.capacity, thread_name_prefix="dubito-sample"),
        )

    @asynccontextmanager
    async def connected(self, _app: object) -> AsyncIterator[None]:
        """The application's lifespan."""
        if isinstance(self._llm, Endpoint):
            self.upstream = Upstream(self._llm, self.settings.timeout)
        yield
        if self.upstream:
            await self.upstream.close()

    def errand(
        self, key: str | None, checker: Checker | None = None, task: Mapping[str, Any] | None = None
    ) -> Errand:
        """The work for one record or one chat."""
        return Errand(checker or self.checker, self.upstream, self._threads, key, task)

    def redact(self, body: bytes | memoryview, key: str | None) -> bytes:
        """An upstream's error, without any key that it repeats."""
        text = bytes(body).decode(errors="replace")
        if key and len(secret := key.rpartition(" ")[2]) >= _SHORTEST_KEY:
            text = text.replace(secret, "[redacted]")
        return (self.upstream.endpoint.redact(text) if self.upstream else text).encode()
