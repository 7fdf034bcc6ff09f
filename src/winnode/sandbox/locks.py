"""A lock that dies with its holder. The filelock package alone would double the time to power a machine on."""

import sys
from pathlib import Path
from typing import BinaryIO


def try_lock(stream: BinaryIO) -> bool:
    """Closing the stream releases the lock."""
    try:
        if sys.platform == "win32":
            import msvcrt

            msvcrt.locking(stream.fileno(), msvcrt.LK_NBLCK, 1)
        else:
            import fcntl

            fcntl.flock(stream, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except (BlockingIOError, PermissionError):
        stream.close()
        return False
    return True


def lock_file(path: Path) -> BinaryIO | None:
    stream = path.open("ab")
    return stream if try_lock(stream) else None
