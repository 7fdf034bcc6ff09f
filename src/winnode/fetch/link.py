"""Shares the network among all downloads: the most urgent few connections run, and the others wait."""

import itertools
import math
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from winnode.host.clock import Clock

CONNECTIONS = 6
_IDLE = 0.5  # seconds without a block of data, after which a connection holds nobody up
_RECHECK = 0.1
_BUSY = 0.03  # an unpacker with longer pauses between blocks is waiting for the network, and leaves the cores free


@dataclass(eq=False)
class _Claim:
    rank: tuple[int, ...]
    active: float
    reserved: bool = False

    def weight(self, other: "_Claim") -> int:
        """How many connections this claim puts ahead of the other."""
        if self.reserved:
            return CONNECTIONS - 1 if self.rank[0] < other.rank[0] else 0
        return self.rank < other.rank


class Link:
    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._changed = threading.Condition()
        self._claims: list[_Claim] = []
        self._unpacked: dict[int, float] = {}  # when a block of each priority last was
        self._arrivals = itertools.count()

    @contextmanager
    def enter(self, priority: int) -> Iterator["Share"]:
        """Briefly keeps room for a new download, since a piece that others have asked for cannot be called back."""
        with self.holding((priority, next(self._arrivals)), reserved=True) as reservation:
            yield Share(self, reservation)

    @contextmanager
    def holding(self, rank: tuple[int, ...], reserved: bool = False) -> Iterator[_Claim]:
        claim = _Claim((*rank, next(self._arrivals)), self._clock.monotonic(), reserved)
        with self._changed:
            self._claims.append(claim)
        try:
            yield claim
        finally:
            self.drop(claim)

    def drop(self, claim: _Claim) -> None:
        with self._changed:
            if claim in self._claims:
                self._claims.remove(claim)
                self._changed.notify_all()

    def wait(self, claim: _Claim, check: Callable[[], None]) -> None:
        with self._changed:
            while True:
                check()
                claim.active = now = self._clock.monotonic()
                if sum(other.weight(claim) for other in self._claims if now - other.active < _IDLE) < CONNECTIONS:
                    return
                self._changed.wait(_RECHECK)

    def give_way(self, priority: int, pause: Callable[[float], None]) -> None:
        def is_busy(other: int) -> bool:
            return self._clock.monotonic() - self._unpacked.get(other, -math.inf) < _BUSY

        while any(map(is_busy, range(priority))):
            pause(_BUSY)
        self._unpacked[priority] = self._clock.monotonic()


class Share:
    """One download's place in the queue."""

    def __init__(self, link: Link, reservation: _Claim) -> None:
        self._link, self._reservation = link, reservation

    def settle(self) -> None:
        """The download now has the connections that it needs."""
        self._link.drop(self._reservation)

    @contextmanager
    def connection(self, check: Callable[[], None]) -> Iterator[Callable[[], None]]:
        """Gives a function that waits for this connection's turn. Call it before each request and each block."""
        with self._link.holding(self._reservation.rank) as claim:
            yield lambda: self._link.wait(claim, check)

    def give_way(self, pause: Callable[[float], None]) -> None:
        """Call it before unpacking each block. It waits while a more urgent package keeps a core busy."""
        self._link.give_way(self._reservation.rank[0], pause)
