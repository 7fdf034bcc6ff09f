"""A file that connections fill in any order while others read it from the start. No byte is written twice."""

import threading
from collections.abc import Callable
from typing import BinaryIO

from winnode.fetch.failures import Abandoned
from winnode.model.progress import Progress

_RECHECK = 0.1


class Spool:
    def __init__(self, stream: BinaryIO, progress: Progress, length: int = 0) -> None:
        self._stream, self._progress = stream, progress
        self._changed = threading.Condition()
        self._spans = {length: 0}  # the start of each stretch of bytes, by its end
        self._writer: object = None
        self._ended = False
        self._failure: BaseException | None = None
        self.length = length  # bytes with no gap before them
        self.received = length

    def hand_to(self, writer: object, check: Callable[[], None]) -> list[tuple[int, int]]:
        """Shuts out earlier writers, unless `check` raises, and lists the stretches that are there."""
        with self._changed:
            check()
            self._writer = writer
            return sorted((start, end) for end, start in self._spans.items())

    def write(self, writer: object, offset: int, data: bytes) -> None:
        with self._changed:
            if writer is not self._writer or self._ended:
                raise Abandoned
            self._stream.seek(offset)
            self._stream.write(data)
            self._spans[offset + len(data)] = self._spans.pop(offset, offset)
            self.received += len(data)
            if offset == self.length:
                ends = {start: end for end, start in self._spans.items()}
                self.length += len(data)
                while self.length in ends:
                    del self._spans[self.length]
                    self.length = ends[self.length]
                self._spans[self.length] = 0
                self._changed.notify_all()

    def end(self, failure: BaseException | None = None) -> None:
        """A reader that reaches the end gets `failure`."""
        with self._changed:
            if not self._ended:
                self._ended, self._failure = True, failure
                self._changed.notify_all()

    def check(self) -> None:
        self._progress.check()
        if self._failure:
            raise Abandoned

    def wait(self, offset: float = float("inf")) -> int:
        """Waits for the byte at `offset`, or for the end. Returns the length."""
        with self._changed:
            self._progress.check()
            while self.length <= offset and not self._ended:
                self._changed.wait(_RECHECK)
                self._progress.check()
            if self.length <= offset and self._failure:
                raise self._failure
            return self.length

    def read(self, offset: int, limit: int) -> bytes:
        available = self.wait(offset) - offset
        with self._changed:
            self._stream.seek(offset)
            return self._stream.read(max(0, min(limit, available)))
