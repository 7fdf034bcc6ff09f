"""One try at one mirror. Its connections run on threads that can be left behind when they hang."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from winnode.fetch.failures import Abandoned
from winnode.fetch.threads import Background
from winnode.host.clock import Clock
from winnode.host.http import Response

_T = TypeVar("_T")
_SIGN_OF_LIFE = 4096  # bytes; fewer are a drip


class Attempt:
    def __init__(self, url: str, clock: Clock) -> None:
        self.url, self._clock = url, clock
        self.over = False
        self._threads: list[Background[object]] = []
        self._waiting: dict[int, float] = {}
        self._thread_ended = threading.Event()

    def spawn(self, work: Callable[[], _T]) -> Background[_T]:
        thread = Background(work, self._thread_ended.set)
        self._threads.append(thread)  # type: ignore[arg-type]
        return thread

    def finished(self, timeout: float) -> bool:
        """Raises the first failure of any thread."""
        self._thread_ended.wait(timeout)
        self._thread_ended.clear()
        done = all(thread.done for thread in self._threads)
        for thread in self._threads:
            if thread.failure:
                raise thread.failure
        return done

    def silent_since(self) -> float | None:
        return min(self._waiting.copy().values(), default=None)

    def check(self) -> None:
        if self.over:
            raise Abandoned

    @contextmanager
    def on_network(self) -> Iterator[None]:
        self.check()
        self._heard()
        try:
            yield
        finally:
            del self._waiting[threading.get_ident()]

    def gather(self, response: Response, limit: int, into: list[bytes]) -> None:
        """Reads `limit` bytes, or up to the end. What came before a failure is in `into`."""
        unnoticed = 0
        with self.on_network():
            while limit and (chunk := response.read(limit)):
                into.append(chunk)
                self.check()
                limit -= len(chunk)
                unnoticed += len(chunk)
                if unnoticed >= _SIGN_OF_LIFE:
                    unnoticed = 0
                    self._heard()

    def _heard(self) -> None:
        self._waiting[threading.get_ident()] = self._clock.monotonic()
