"""Starts and stops services, and waits for that."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import PureWindowsPath

from msgspec.structs import replace

from winnode.host import errors
from winnode.host.errors import HostError
from winnode.host.services import ServiceStatus, StartType
from winnode.model import command_line
from winnode.model.errors import WinnodeError
from winnode.resources.base import Context
from winnode.resources.diff import hide_sensitive

_TAIL_BYTES = 4096
_TAIL_LINES = 5


@contextmanager
def tolerating(*codes: int) -> Iterator[None]:
    try:
        yield
    except HostError as error:
        if error.code not in codes:
            raise


def state_of(context: Context, name: str) -> str:
    return (context.host.services.status(name) or ServiceStatus("stopped")).state


def request_start(context: Context, name: str, logs: Sequence[PureWindowsPath] = ()) -> None:
    if state_of(context, name) in ("stopping", "paused"):
        stop(context, name)
    try:
        with tolerating(errors.SERVICE_ALREADY_RUNNING):
            context.host.services.start(name)
    except HostError as error:
        raise stopped_error(context, name, logs, str(error)) from error


def await_running(context: Context, name: str, logs: Sequence[PureWindowsPath] = ()) -> None:
    context.wait_for(f"{name} to start", lambda: is_running(context, name, logs), pause=0.02)


def is_running(context: Context, name: str, logs: Sequence[PureWindowsPath] = ()) -> bool:
    """False while it starts. Raises if it has stopped."""
    status = context.host.services.status(name) or ServiceStatus("stopped")
    if status.state == "stopped":
        raise stopped_error(context, name, logs, f"it ended with code {status.exit_code}")
    return status.state == "running"


def start(context: Context, name: str) -> None:
    request_start(context, name)
    await_running(context, name)


def stop(context: Context, name: str) -> list[str]:
    """Ends the process of a service that will not stop. Returns the dependents that had to stop first."""
    if state_of(context, name) == "stopped":
        return []
    dependents = context.host.services.dependents(name)
    for dependent in dependents:
        stop(context, dependent)

    def has_stopped() -> bool:
        if state_of(context, name) in ("running", "paused"):
            with tolerating(errors.SERVICE_NOT_ACTIVE, errors.SERVICE_CANNOT_ACCEPT_CONTROL):
                context.host.services.stop(name)
        return state_of(context, name) == "stopped"

    try:
        context.wait_for(f"{name} to stop", has_stopped, share=min(0.4, 30 / context.timeout), pause=0.02)
    except WinnodeError as error:
        if error.name != "timeout":
            raise
        _end_processes(context, name)
        context.wait_for(f"{name} to end", lambda: state_of(context, name) == "stopped", share=0.2)
    return dependents


def set_start_type(context: Context, name: str, start: StartType) -> None:
    config = context.host.services.config(name)
    if config and config.start != start:
        context.host.services.update(name, replace(config, start=start))


def stopped_error(context: Context, name: str, logs: Sequence[PureWindowsPath], how: str) -> WinnodeError:
    tail = [line for log in logs for line in log_tail(context, log)]
    return WinnodeError(
        "service-stopped",
        f"{name} does not stay running",
        cause="\n".join([how, *tail]),
        fix=f"see {logs[0]}" if logs else "see the System event log",
    )


def log_tail(context: Context, log: PureWindowsPath) -> list[str]:
    with suppress(OSError):
        if info := context.host.files.stat(log):
            with context.host.files.open(log, "rb") as file:
                file.seek(max(0, info.size - _TAIL_BYTES))
                lines = file.read(_TAIL_BYTES).decode(errors="replace").splitlines()
            return [hide_sensitive(line) for line in lines[info.size > _TAIL_BYTES :][-_TAIL_LINES:]]
    return []


def _end_processes(context: Context, name: str) -> None:
    """Spares children that its command line does not name: containerd's are the pods."""
    host = context.host
    status, config = host.services.status(name), host.services.config(name)
    if not status or not status.pid or not config:
        return
    programs = {PureWindowsPath(word).name.lower() for word in command_line.split(config.command_line)}
    if "svchost.exe" in programs:
        raise WinnodeError(
            "service-stuck", f"{name} will not stop", cause="its process is shared", fix="restart Windows"
        )
    for process in host.processes.running():
        if process.parent == status.pid and process.name.lower() in programs:
            host.processes.kill(process.pid)
    host.processes.kill(status.pid)
