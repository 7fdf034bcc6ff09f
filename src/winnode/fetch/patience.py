"""The deadlines of one download. Their clock stands still while the network is being changed."""

from winnode.fetch.settings import FetchSettings
from winnode.host.clock import Clock
from winnode.model.progress import Progress

STALLS = 4  # a download ends after this many stall times of failing with no new byte
_CUT = 0.25  # a connection that is silent for this long across a network change is taken for cut


class Patience:
    def __init__(self, clock: Clock, settings: FetchSettings, progress: Progress) -> None:
        self._clock, self._settings, self._progress = clock, settings, progress
        self._ticked = clock.monotonic()
        self._changed = float("-inf")
        self._best = 0
        self.changing = False
        self.spent = 0.0
        self._failing_since: float | None = None

    def tick(self) -> None:
        self._progress.check()
        now, was_changing = self._clock.monotonic(), self.changing
        self.changing = self._progress.network_changing.is_set()
        if self.changing or was_changing:
            self._changed = now
        else:
            self.spent += now - self._ticked
        self._ticked = now

    @property
    def left(self) -> float:
        return self._settings.deadline - self.spent

    def disturbed(self, since: float) -> bool:
        return since <= self._changed

    def hung(self, silent_since: float | None) -> bool:
        if silent_since is None:
            return False
        cut = self.disturbed(silent_since) and not self.changing
        return self._ticked - silent_since > (_CUT if cut else self._settings.stall)

    def advanced(self, received: int) -> bool:
        """Whether the download has come further than ever before."""
        if received <= self._best:
            return False
        self._best = received
        self.renew()
        return True

    def renew(self) -> None:
        self._failing_since = None

    def failed(self, began: float) -> None:
        if self._failing_since is None:
            self._failing_since = max(began, self.spent - self._settings.stall)  # it may have queued for long

    @property
    def hopeless(self) -> bool:
        return self._failing_since is not None and self.spent - self._failing_since >= STALLS * self._settings.stall
