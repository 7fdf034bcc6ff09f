"""One run at a time."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

from winnode.host import Host
from winnode.model.errors import WinnodeError
from winnode.model.progress import Progress
from winnode.spec.paths import STATE
from winnode.state.trust import make_private_directory

LOCK = STATE / "run.lock"
_RETRY_SECONDS = 0.05


def try_lock(host: Host) -> AbstractContextManager[object] | None:
    make_private_directory(host.files, STATE)
    return host.files.try_lock(LOCK)


@contextmanager
def run_lock(host: Host, timeout: float, progress: Progress) -> Iterator[None]:
    deadline = host.clock.monotonic() + timeout
    lock = try_lock(host)
    if lock is None:
        progress.report("waiting for another winnode run to finish")
    while lock is None:
        if host.clock.monotonic() > deadline:
            raise WinnodeError(
                "busy",
                "another winnode run is under way",
                cause=f"it still holds {LOCK} after {timeout:g}s",
                fix="see what it is doing in winnode.log, and run the command again when it has ended",
            )
        progress.pause(_RETRY_SECONDS)
        lock = host.files.try_lock(LOCK)
    with lock:
        yield
