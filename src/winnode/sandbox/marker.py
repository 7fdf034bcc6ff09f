"""The line by which a file on the simulated drive says how its stand-in is to behave."""

import re
from pathlib import Path
from typing import NamedTuple

_SPAN = 4096
_MARKER = re.compile(rb"winnode-sandbox-placeholder version=v?([!-~]*)( crash)?")


class Marker(NamedTuple):
    version: str = ""
    crashes: bool = False


def placeholder(version: str, *, crash: bool = False) -> bytes:
    """A whole file, or the first or last line of one."""
    return f"winnode-sandbox-placeholder version={version}{' crash' * crash}\n".encode()


def read_marker(path: Path) -> Marker | None:
    """None for a file that has lost its content."""
    with path.open("rb") as stream:
        ends = stream.read(_SPAN)
        stream.seek(max(len(ends), stream.seek(0, 2) - _SPAN))
        ends += stream.read()
    if found := _MARKER.search(ends):
        return Marker(found[1].decode(), bool(found[2]))
    return None if len(ends) < _SPAN and not ends.strip(b"\0") else Marker()
