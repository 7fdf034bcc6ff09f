"""Shares the network among all downloads: the most urgent few connections run, and the others wait."""

import itertools
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from winnode.host.clock import Clock

CONNECTIONS = 6
_IDLE = 0.5  # seconds without a block of data, after which a connection holds nobody up
_RECHECK = 0.1


@dataclass(eq=False)
class _Claim:
    rank: tuple[int, ...]
    active: float


class Link:
    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._changed = threading.Condition()
        self._claims: list[_Claim] = []
        self._arrivals = itertools.count()

    def rank(self, priority: int) -> tuple[int, int]:
        return priority, next(self._arrivals)

    @contextmanager
    def claim(self, rank: tuple[int, int], check: Callable[[], None]) -> Iterator[Callable[[], None]]:
        """Gives a function that waits for this connection's turn. Call it before each request and each block."""
        claim = _Claim((*rank, next(self._arrivals)), self._clock.monotonic())

        def take_turn() -> None:
            with self._changed:
                while True:
                    check()
                    claim.active = now = self._clock.monotonic()
                    if sum(c.rank < claim.rank and now - c.active < _IDLE for c in self._claims) < CONNECTIONS:
                        return
                    self._changed.wait(_RECHECK)

        with self._changed:
            self._claims.append(claim)
        try:
            yield take_turn
        finally:
            with self._changed:
                self._claims.remove(claim)
                self._changed.notify_all()
