"""Slows down a repair that does not last."""

_FREE_ATTEMPTS = 3
_LONGEST_SECONDS = 300.0
_FORGET_SECONDS = 600.0


class Backoff:
    def __init__(self) -> None:
        self._attempts: dict[str, tuple[int, float]] = {}

    def attempted(self, name: str, now: float) -> None:
        count, last = self._attempts.get(name, (0, now))
        self._attempts[name] = (1 if now - last > _FORGET_SECONDS else count + 1, now)

    def held(self, now: float) -> set[str]:
        return {
            name
            for name, (count, last) in self._attempts.items()
            if count >= _FREE_ATTEMPTS and now < last + min(2.0 ** min(count - _FREE_ATTEMPTS, 20), _LONGEST_SECONDS)
        }
