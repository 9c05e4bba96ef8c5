"""One request's drawing and checking, which start early and stop when the request ends."""

import asyncio
import threading
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import CancelledError, Executor, Future
from dataclasses import replace
from typing import Any, TypeVar

from dubito.backends.endpoint import Reply
from dubito.checker import Checker
from dubito.errors import Abandoned
from dubito.gateway.upstream import Upstream
from dubito.protocols import Completion, Request
from dubito.reports import Report
from dubito.sampling import seed_for

Result = TypeVar("Result")


class Errand:
    """As a context manager, it drops every call still in flight when its block ends.

    `task` holds the caller's parameters that define the task, which samples must share.
    """

    def __init__(
        self,
        checker: Checker,
        upstream: Upstream | None,
        threads: tuple[Executor, Executor],
        key: str | None,
        task: Mapping[str, Any] | None = None,
    ) -> None:
        """The first of `threads` checks and the second draws, so neither waits for itself."""
        self._checker, self._upstream, self._key, self._task = checker, upstream, key, task or {}
        self._checking, self._drawing = threads
        self._lock = threading.Lock()
        self._is_over = False
        self._pending: list[Future[Any]] = []
        self._drawn: list[tuple[Request, Future[Completion]]] = []

    def __enter__(self) -> "Errand":
        return self

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._is_over = True
        for future in self._pending:
            future.cancel()

    def draw_ahead(self, record: Mapping[str, Any]) -> None:
        """Start on the samples that the detectors are sure to ask for."""
        evidence = self._checker.gather(record)
        count, _ = self._checker.samples_to_draw(evidence)
        # Under a budget, the length of the answer decides how many are affordable.
        if count and self._checker.sampling.max_sample_tokens is None:
            seeds = tuple(seed_for(self._checker.sampling.seed, n + 1) for n in range(count))
            request = replace(evidence.request, seeds=seeds)
            self._drawn.append((request, self._start(self._checking.submit, self._draw, request)))

    def generate_soon(self, request: Request) -> "asyncio.Future[Completion]":
        """From the model itself, on a worker thread."""
        return asyncio.wrap_future(self._start(self._checking.submit, self._draw, request))

    async def check(self, record: Any, position: int | None = None, **options: Any) -> Report:
        """The record's report, from whatever was drawn ahead and as much more as it needs."""

        def examine() -> Report:
            return self._checker.examine(record, position, supplier=self, **options)[0]

        return await asyncio.wrap_future(self._start(self._checking.submit, examine))

    def generate(self, request: Request) -> Completion:
        """For `Evidence`. The choices of one reply share their samples."""
        for earlier, future in self._drawn:
            if earlier == request:
                return future.result()
        done: Future[Completion] = Future()
        done.set_result(self._draw(request))
        self._drawn.append((request, done))
        return done.result()

    def require_wanted(self) -> None:
        """For `Evidence`, each time that it has spent something."""
        if self._is_over:
            raise Abandoned("The client left.")

    def post(self, body: Mapping[str, Any]) -> Reply:
        """For `Endpoint`: one call, made on the event loop so that it can be dropped."""
        assert self._upstream is not None
        upstream = self._upstream

        def send() -> Future[Reply]:
            call = upstream.post({**self._task, **body}, self._key)
            return asyncio.run_coroutine_threadsafe(call, upstream.loop)

        try:
            return self._start(send).result()
        except CancelledError:
            raise Abandoned("The client left.") from None

    def map(
        self, call: Callable[[Request], Completion], parts: list[Request]
    ) -> Iterable[Completion]:
        """For `Endpoint`: several calls at once, where a service gives one sample for each."""
        return self._drawing.map(call, parts) if len(parts) > 1 else map(call, parts)

    def _draw(self, request: Request) -> Completion:
        self.require_wanted()
        if self._upstream:
            return self._upstream.endpoint.generate(request, self)
        return self._checker.models.llm().generate(request)

    def _start(self, submit: Callable[..., Future[Result]], *arguments: Any) -> Future[Result]:
        with self._lock:
            self.require_wanted()
            self._pending.append(future := submit(*arguments))
        return future
