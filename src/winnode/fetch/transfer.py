"""Fills a spool from a mirror: the first missing piece, then the others over several connections."""

from collections import deque
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from itertools import pairwise

from winnode.fetch.attempt import Attempt
from winnode.fetch.failures import Refused, StartOver, Transient, storing
from winnode.fetch.link import CONNECTIONS, Share
from winnode.fetch.replies import Reply, describe, is_chunked
from winnode.fetch.requests import Place, Requests
from winnode.fetch.spool import Spool
from winnode.host.http import Response

MAX_SIZE = 8 << 30
_BLOCK = 1 << 18  # small, so that a connection soon gives up its turn
_SMALLEST_PIECE, _LARGEST_PIECE = 2 << 20, 8 << 20

_Span = tuple[int, int]
_Turn = Callable[[], None]


@dataclass
class Transfer:
    name: str
    requests: Requests
    share: Share
    spool: Spool
    has_hash: bool  # then pieces may come from anywhere, because a bad mix is found in the end
    split: bool
    size: int | None = None
    edition: str | None = None
    mixed: bool = False  # the pieces may be of different files
    mirror: str = ""
    _connections: int = CONNECTIONS

    def work(self, attempt: Attempt) -> None:
        spans = self.spool.hand_to(attempt, attempt.check)
        self.mirror = attempt.url
        if not self.spool.received:
            self.size = self.edition = None
        gaps = self._gaps(spans)
        if not gaps:
            return
        start, end = gaps[0]
        asked = (start, min(end, start + _SMALLEST_PIECE) if self.split else end)
        with self.share.connection(attempt.check) as turn:
            turn()
            ranged = self.split or self.spool.received > 0
            response, place = self.requests.get(attempt, self.requests.origin(attempt), _range(asked) if ranged else {})
            with closing(response):
                reply = self._accept(attempt, response, asked, first=not self.spool.received)
                pieces = _divide(self._gaps([*spans, (reply.start, reply.end or MAX_SIZE)]))
                for _ in range(min(len(pieces), self._connections - 1) if self.split else 0):
                    attempt.spawn(partial(self._help, attempt, place, pieces))
                self.share.settle()
                self._copy(attempt, response, reply, turn)
            self._take(attempt, place, pieces, turn)

    def _gaps(self, spans: list[_Span]) -> list[_Span]:
        size = MAX_SIZE if self.size is None else self.size
        return [(a[1], b[0]) for a, b in pairwise([*sorted(spans), (size, size)]) if a[1] < b[0]]

    def _help(self, attempt: Attempt, place: Place, pieces: deque[_Span]) -> None:
        with self.share.connection(attempt.check) as turn:
            self._take(attempt, place, pieces, turn)

    def _take(self, attempt: Attempt, place: Place, pieces: deque[_Span], turn: _Turn) -> None:
        while pieces:
            turn()
            try:
                piece = pieces.popleft()
            except IndexError:
                return
            try:
                response, _ = self.requests.get(attempt, place, _range(piece))
            except (Refused, Transient) as failure:
                # The first piece came, so the server limits connections, or a redirect's signature has run out.
                self._connections = max(1, self._connections // 2)
                raise failure if isinstance(failure, Transient) else Transient(str(failure)) from None
            with closing(response):
                reply = self._accept(attempt, response, piece, first=False)
                if reply.end and reply.end < piece[1]:
                    pieces.appendleft((reply.end, piece[1]))
                self._copy(attempt, response, reply, turn)

    def _accept(self, attempt: Attempt, response: Response, asked: _Span, first: bool) -> Reply:
        attempt.check()
        reply = describe(response, attempt.url)
        if response.status == 200 and not first:
            raise StartOver
        if response.status != 200 and (reply.start != asked[0] or (reply.end or 0) > asked[1]):
            raise StartOver
        if (reply.size or 0) > MAX_SIZE:
            raise _too_large()
        if reply.size is None and not self.has_hash and not is_chunked(response):
            cause = "the server does not say where the file ends, and there is no hash"
            raise Refused("download-unverifiable", cause, "give the download's hash in the spec")
        if first:
            self.size, self.edition = reply.size, reply.edition
        elif reply.size != self.size:
            raise StartOver
        whole = reply.start == 0 and reply.end == reply.size
        if not whole and (reply.edition is None or reply.edition != self.edition):
            if not self.has_hash:
                raise StartOver
            self.mixed = True
        return reply

    def _copy(self, attempt: Attempt, response: Response, reply: Reply, turn: _Turn) -> None:
        offset, end = reply.start, MAX_SIZE if reply.end is None else reply.end
        while offset < end:
            turn()
            wanted = min(_BLOCK, end - offset)
            chunks: list[bytes] = []
            try:
                attempt.gather(response, wanted, chunks)
            finally:
                if block := b"".join(chunks):
                    with storing(self.name):
                        self.spool.write(attempt, offset, block)
            offset += len(block)
            if len(block) < wanted:
                if reply.end is None:
                    return
                raise Transient("the reply ended early")
        if reply.end is None:
            raise _too_large()


def _range(span: _Span) -> dict[str, str]:
    return {"Range": f"bytes={span[0]}-{span[1] - 1}"}


def _divide(gaps: list[_Span]) -> deque[_Span]:
    even = -(-sum(end - start for start, end in gaps) // (2 * CONNECTIONS - 1))  # two rounds, with the first piece
    step = max(_SMALLEST_PIECE, min(even, _LARGEST_PIECE))
    return deque((offset, min(offset + step, end)) for start, end in gaps for offset in range(start, end, step))


def _too_large() -> Refused:
    return Refused("download-too-large", f"the file is over the limit of {MAX_SIZE >> 30} GiB", "check the address")
