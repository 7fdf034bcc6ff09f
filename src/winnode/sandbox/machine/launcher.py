"""Finds the program that a command line names, as CreateProcess does."""

import errno
import ntpath
import re
import time
from collections.abc import Sequence
from pathlib import PureWindowsPath

from winnode.host.errors import HostError
from winnode.sandbox.machine.drive import SYSTEM32, key_of, real_path
from winnode.sandbox.machine.registry import SimulatedRegistry
from winnode.sandbox.marker import read_marker
from winnode.sandbox.state import DEFAULT_KUBERNETES, Process, State

_BAD_EXE_FORMAT = 193


def describe(state: State, argv: Sequence[str], service: str = "", parent: int = 0) -> Process:
    """The process that `argv` would be. It has no pid yet."""
    path = _locate(state, argv[0])
    marker = read_marker(real_path(state.directory, path))
    if marker is None:
        raise HostError(f"starting {path}", _BAD_EXE_FORMAT, "it is not a valid Win32 application")
    setup, name = state.setup.get(), path.stem.lower()
    version = marker.version or setup.versions.get(name) or setup.versions.get("kubelet", DEFAULT_KUBERNETES)
    crashes = marker.crashes or setup.description.crashing.get(name) == re.split("[-+]", version)[0]
    return Process(0, parent, service, list(argv), key_of(path), version, crashes, started_at=time.time())


def launch(state: State, process: Process) -> Process:
    with state.transaction():
        process.pid = 1000 + 4 * state.next("pid")
        state.processes.put(str(process.pid), process)
    return process


def _locate(state: State, program: str) -> PureWindowsPath:
    directories = [str(SYSTEM32)]
    if not ntpath.dirname(program):
        directories += SimulatedRegistry(state).environment().get("PATH", "").split(";")
    for directory in filter(None, directories):
        for name in (program, program + ".exe"):
            path = PureWindowsPath(re.sub("(?i)%SystemRoot%", r"C:\\Windows", ntpath.join(directory, name)))
            if real_path(state.directory, path).is_file():
                return path
    raise FileNotFoundError(errno.ENOENT, "The system cannot find the file specified", program)
