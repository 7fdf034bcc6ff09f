"""Looks without the lock, and takes it only to change something."""

import random
import threading
from collections.abc import Callable
from contextlib import suppress

from winnode.agent.backoff import Backoff
from winnode.agent.reporting import report_repairs
from winnode.engine.engine import Engine
from winnode.engine.steps import Steps
from winnode.model.errors import WinnodeError
from winnode.operations.run import Run
from winnode.operations.site import Site
from winnode.operations.transition import BOOT_NOTE, resume, unfinished
from winnode.resources.base import Context
from winnode.spec.paths import STATE
from winnode.state.lock import try_lock
from winnode.state.store import Pending

TICK_SECONDS = 1.0
_FULL_LOOK_SECONDS = (20.0, 25.0)  # a range, so that a fleet that booted together drifts apart
_EAGER_PASSES = 60
_BOOT_SECONDS = 60
_RESUME = "resume"
_STATE_FILES = [STATE / name for name in ("spec.json", "pending.json", "journal.json", "pause.json")]


class Agent:
    def __init__(self, site: Site) -> None:
        self._site = site
        self._backoff = Backoff()
        self._stamp: object = None
        self._pending: Pending | None = None
        self._run: Run | None = None
        self._engine: Engine[Context] | None = None
        self._next_full_look = 0.0
        self._unsettled: set[str] = set()  # what the last pass could not act on
        self._unsettled_passes = 0
        self._last_problem = ""
        self._has_pause = False

    def serve(self, stop: threading.Event, is_alive: Callable[[], bool] = lambda: True) -> None:
        while is_alive() and not stop.is_set():
            self.tick()
            stop.wait(TICK_SECONDS)

    def boot(self) -> WinnodeError | None:
        """Does only what the service does first, and says what went wrong."""
        deadline = self._site.host.clock.monotonic() + _BOOT_SECONDS
        while True:
            self._next_full_look = 0
            if (steps := self.tick()) and steps.failure():
                return steps.failure()
            self._refresh()
            resetting = self._pending and self._pending.verb == "reset"
            if resetting or not (self._must_resume() or self._is_booting()):
                return None
            if self._site.host.clock.monotonic() > deadline:
                cause = self._last_problem or f"still unsettled: {', '.join(sorted(self._unsettled))}"
                return WinnodeError("timeout", "the node was not built after the boot", cause=cause)
            self._site.progress.pause(TICK_SECONDS / 10)

    def tick(self) -> Steps | None:
        """Returns the steps of a pass, if it made one. Nothing that it meets ends the service."""
        try:
            steps = self._tick()
        except (OSError, WinnodeError) as error:
            if str(error) != self._last_problem:
                self._site.warn(str(error))
            self._last_problem, self._stamp = str(error), None
            return None
        self._last_problem = ""
        return steps

    def _tick(self) -> Steps | None:
        site = self._site
        self._refresh()
        now = site.host.clock.monotonic()
        if site.host.system.is_shutting_down() or (self._pending and self._pending.verb == "reset"):
            return None
        resuming = self._must_resume() and _RESUME not in self._backoff.held(now)
        if not resuming and not self._needs_repair(now):
            return None
        if (lock := try_lock(site.host)) is None:
            self._next_full_look = min(self._next_full_look, now + 5 * TICK_SECONDS)
            return None
        with lock:
            self._refresh()
            if self._pending and self._pending.verb == "reset":
                return None
            if resuming and (result := resume(site)):
                self._backoff.attempted(_RESUME, now)
                site.say(
                    f"{result.error}; {result.summary}" if result.error else result.summary, warning=bool(result.error)
                )
                return result.steps
            return self._repair()

    def _refresh(self) -> None:
        site = self._site
        stamp = [site.host.files.stat(path) for path in _STATE_FILES]
        if stamp == self._stamp:
            return
        self._pending, spec = unfinished(site), site.stored_spec()
        if spec or self._pending:
            site.log.open()
        self._run = Run(site, spec, repairing=True) if spec else None
        self._engine = self._run.watched() if self._run else None
        self._has_pause = stamp[-1] is not None
        self._stamp = stamp

    def _must_resume(self) -> bool:
        pending = self._pending
        if pending is None or pending.phase == "failed":
            return False
        return pending.phase != "awaiting-reboot" or pending.boot_id != self._site.host.system.boot_id()

    def _is_booting(self) -> bool:
        return self._run is not None and self._run.journal.note(BOOT_NOTE, str) != self._site.host.system.boot_id()

    def _needs_repair(self, now: float) -> bool:
        site, engine = self._site, self._engine
        if engine is None or (self._pending and self._pending.phase != "rolling-back"):
            return False
        # A pause must not leave the node down after a reboot.
        if self._has_pause and site.store.is_paused(site.host.clock.now()) and not self._is_booting():
            return False
        full = now >= self._next_full_look
        if full:
            self._next_full_look = now + random.uniform(*_FULL_LOOK_SECONDS)
            if self._unsettled or self._is_booting():
                return True
        left_alone = self._backoff.held(now) | self._unsettled
        return any(
            engine.observe(resource).state in ("absent", "different")
            for name, resource in engine.graph.resources.items()
            if (full or resource.watch != "slow") and name not in left_alone
        )

    def _repair(self) -> Steps | None:
        run, engine, clock = self._run, self._engine, self._site.host.clock
        if run is None or engine is None:
            return None
        booting = self._is_booting()
        with engine.guarding():
            steps = engine.converge(repairing=True, held=self._backoff.held(clock.monotonic()))
        acted = [step for step in steps.values() if step.outcome in ("applied", "failed")]
        for step in acted:
            if step.resource.watch != "guard":
                self._backoff.attempted(step.resource.id, clock.monotonic())
        self._unsettled = {name for name, step in steps.items() if step.outcome in ("skipped", "unknown")}
        self._unsettled_passes = self._unsettled_passes + 1 if self._unsettled else 0
        if self._unsettled and self._unsettled_passes < _EAGER_PASSES:
            self._next_full_look = 0
        if booting and all(steps[name].resource.optional for name in self._unsettled):
            with suppress(OSError):
                run.journal.set_note(BOOT_NOTE, self._site.host.system.boot_id())
        # Building the node at boot is no repair.
        if repairs := [step for step in acted if step.error or (step.is_change and not booting)]:
            report_repairs(run, repairs)
        with suppress(OSError):
            run.journal.close()
        return steps
