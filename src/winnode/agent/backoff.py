"""Slows down a repair that fails, or does not last."""

import random

_FREE_ATTEMPTS = 5
_LONGEST_SECONDS = 300
_LASTING_SECONDS = 60


class Backoff:
    def __init__(self) -> None:
        self._attempts: dict[str, tuple[int, float]] = {}  # how many in a row, and when the next may begin

    def attempted(self, name: str, began: float, ended: float) -> None:
        count, allowed = self._attempts.get(name, (0, began))
        count = 1 if began > allowed + _LASTING_SECONDS else count + 1
        pause = 0 if count < _FREE_ATTEMPTS else min(2 << (count - _FREE_ATTEMPTS), _LONGEST_SECONDS)
        self._attempts[name] = count, ended + pause * random.uniform(0.8, 1)  # so that a fleet drifts apart

    def held(self, now: float) -> set[str]:
        return {name for name, (_, allowed) in list(self._attempts.items()) if now < allowed}
