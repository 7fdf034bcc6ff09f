import threading
from collections.abc import Callable
from typing import Generic, TypeVar

_T = TypeVar("_T")


class Background(Generic[_T]):
    """One call on its own thread. Unlike an executor's, a thread stuck on a dead socket never delays exit."""

    _value: _T

    def __init__(self, work: Callable[[], _T], finished: Callable[[], None] = lambda: None) -> None:
        self.done = False
        self.failure: BaseException | None = None
        self._thread = threading.Thread(target=self._run, args=(work, finished), name="fetch", daemon=True)
        self._thread.start()

    def _run(self, work: Callable[[], _T], finished: Callable[[], None]) -> None:
        try:
            self._value = work()
        except BaseException as failure:
            self.failure = failure
        self.done = True
        finished()

    def join(self) -> None:
        self._thread.join()

    def result(self) -> _T:
        self.join()
        if self.failure:
            raise self.failure
        return self._value
