"""Looks without the lock, and takes it only to change something."""

import random
import threading
import traceback
from collections.abc import Callable
from contextlib import ExitStack, closing

from winnode.agent.backoff import Backoff
from winnode.agent.look import Lookout
from winnode.agent.mender import Mender
from winnode.agent.metrics import Metrics
from winnode.agent.reporting import Reporter
from winnode.host.files import FileInfo
from winnode.model.errors import WinnodeError
from winnode.model.progress import Progress
from winnode.operations.run import Run
from winnode.operations.site import Site
from winnode.operations.transition import resume, unfinished
from winnode.resources.boot import BOOT_NOTE, is_booting
from winnode.spec.paths import STATE
from winnode.state.lock import is_awaited, try_lock
from winnode.state.store import Pending
from winnode.state.trust import require_trusted

TICK_SECONDS = 1.0
_FULL_LOOK_SECONDS = (20.0, 25.0)  # a range, so that a fleet that booted together drifts apart
_BOOT_SECONDS = 120
_STOP_SECONDS = 10
_RESUME = "resume"
_STATE_FILES = [STATE / name for name in ("spec.json", "pending.json", "journal.json", "pause.json")]


class Agent:
    def __init__(self, site: Site, *, metrics: bool = False) -> None:
        self._site, self._clock, self._serves_metrics = site, site.host.clock, metrics
        self._backoff, self._metrics = Backoff(), Metrics(site.warn)
        self._report = Reporter(self._metrics)
        self._lock: ExitStack | None = None
        self._stamp: list[FileInfo | None] | None = None
        self._directory: FileInfo | None = None
        self._has_pause = False
        self._pending: Pending | None = None
        self._mender: Mender | None = None
        self._next_full_look = 0.0
        self._boot_deadline = self._clock.monotonic() + _BOOT_SECONDS
        self._last_problem = ""
        self._failure: WinnodeError | None = None

    def serve(self, stop: threading.Event, is_alive: Callable[[], bool] = lambda: True) -> None:
        with closing(self):
            while is_alive() and not stop.is_set():
                due = self._clock.monotonic() + TICK_SECONDS
                self.tick()
                stop.wait(max(due - self._clock.monotonic(), 0))

    def boot(self) -> WinnodeError | None:
        """Does only what the service does first, and says what went wrong."""
        with closing(self):
            while self._clock.monotonic() < self._boot_deadline:
                self.tick()
                if self._failure or not (self._lock or self._last_problem or self._has_boot_work()):
                    return self._failure
                self._site.progress.pause(TICK_SECONDS / 20)
        faults = self._lookout.faults.items() if self._mender else ()
        cause = self._last_problem or "\n".join(f"{name}: {seen.detail or seen.state}" for name, seen in faults)
        return WinnodeError("timeout", "the node was not built after the boot", cause=cause, fix="run `winnode doctor`")

    def tick(self, patience: float = TICK_SECONDS) -> None:
        """Waits that long for the repairs under way. Nothing that it meets ends the service."""
        try:
            self._tick()
            self._last_problem = ""
        except Exception as error:
            problem = str(error) if isinstance(error, OSError | WinnodeError) else traceback.format_exc()
            if problem != self._last_problem:
                self._site.warn(problem)
            self._last_problem, self._stamp = problem, None
        if self._lock and (self._mender is None or self._mender.is_idle(within=patience)):
            self._failure = self._failure or (self._mender.failure if self._mender else None)
            self._next_full_look = 0
            self._unlock()

    def close(self) -> None:
        if self._mender:
            self._mender.progress.cancelled.set()
            self._mender.is_idle(within=_STOP_SECONDS)
        self._unlock()
        self._metrics.listen(0)

    def _tick(self) -> None:
        host = self._site.host
        if self._lock is None:
            self._refresh()
        elif self._mender and (is_awaited(host) or not self._may_repair() or self._mender.progress.cancelled.is_set()):
            self._mender.progress.cancelled.set()
            self._stamp = None
            return
        if self._lock is None and self._must_resume() and _RESUME not in self._backoff.held(self._clock.monotonic()):
            self._resume()
        elif self._mender and self._may_repair():
            self._watch(self._mender)

    def _watch(self, mender: Mender) -> None:
        now = self._clock.monotonic()
        if full := mender.booting or now >= self._next_full_look:
            self._next_full_look = now + random.uniform(*_FULL_LOOK_SECONDS)
        has_work = self._lookout.finds_work(full=full)
        self._metrics.looked(self._clock.now(), self._lookout.faults)
        booted = mender.booting and (now > self._boot_deadline or (not has_work and self._lookout.is_whole()))
        if not (has_work or booted):
            return
        if not self._take_lock():
            self._next_full_look = min(self._next_full_look, now + 5 * TICK_SECONDS)
            return
        if booted:
            mender.booting = False
            mender.journal.set_note(BOOT_NOTE, self._site.host.system.boot_id())
        mender.start_pass()

    def _resume(self) -> None:
        began, site = self._clock.monotonic(), self._site
        if site.host.system.is_shutting_down() or not self._take_lock():
            return
        try:
            result = resume(site)
        finally:
            self._backoff.attempted(_RESUME, began, self._clock.monotonic())
        if result:
            self._failure = result.steps.failure()
            site.say(
                "; ".join(str(part) for part in (result.error, result.summary) if part), warning=bool(result.error)
            )
        self._refresh()

    def _take_lock(self) -> bool:
        """False also if a run has ended since the stored state was read, since that is then out of date."""
        if self._lock is None and (lock := try_lock(self._site.host)):
            self._lock = ExitStack()
            self._lock.enter_context(lock)
            if self._stamp != self._state_stamp() or is_awaited(self._site.host):
                self._stamp = None
                self._unlock()
        return self._lock is not None

    def _unlock(self) -> None:
        lock, self._lock = self._lock, None
        if lock:
            lock.close()

    def _state_stamp(self) -> list[FileInfo | None]:
        return [self._site.host.files.stat(path) for path in _STATE_FILES]

    def _refresh(self) -> None:
        site = self._site
        # Records are renamed into place, so between full looks their directory's time tells of a change.
        before, self._directory = self._directory, site.host.files.stat(STATE)
        if self._stamp and before == self._directory and self._clock.monotonic() < self._next_full_look:
            return
        if (stamp := self._state_stamp()) == self._stamp:
            return
        self._mender, self._pending, self._has_pause = None, None, stamp[-1] is not None
        # An ordinary user can make the directory anew once it has been deleted.
        require_trusted(site.host.files, STATE, contents=True)
        self._pending, spec = unfinished(site), site.stored_spec()
        if spec or self._pending:
            site.log.open()
        if spec:
            run = Run(site, spec, repairing=True, progress=Progress())
            mender = Mender(run, self._backoff, self._report, booting=is_booting(run.context()))
            self._mender, self._lookout = mender, Lookout(mender)
        self._metrics.listen(spec.agent.metrics_port if spec and self._serves_metrics else 0)
        self._stamp = stamp

    def _must_resume(self) -> bool:
        pending = self._pending
        if pending is None or pending.verb == "reset" or pending.phase == "failed":
            return False
        if pending.phase == "rolling-back":
            return self._may_repair()
        return pending.phase != "awaiting-reboot" or pending.boot_id != self._site.host.system.boot_id()

    def _has_boot_work(self) -> bool:
        return self._must_resume() or bool(self._mender and self._mender.booting and self._may_repair())

    def _may_repair(self) -> bool:
        site = self._site
        self._metrics.paused = paused = bool(self._has_pause or self._lock) and site.store.is_paused(self._clock.now())
        if site.host.system.is_shutting_down() or (self._pending and self._pending.phase != "rolling-back"):
            return False
        # A pause must not leave the node down after a reboot.
        return not paused or bool(self._mender and self._mender.booting)
