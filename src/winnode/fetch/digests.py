"""Hashes, written as `<algorithm>:<hex>`."""

import hashlib
from pathlib import PureWindowsPath

from winnode.host.files import Files

BLOCK = 1 << 20  # a thread queues for the GIL several times with each
DEFAULT_ALGORITHM = "sha512"


class Digest:
    def __init__(self, like: str | None) -> None:
        """Uses the algorithm of the hash `like`."""
        self._state = hashlib.new(like.partition(":")[0] if like else DEFAULT_ALGORITHM)
        self.length = 0

    def update(self, data: bytes) -> None:
        self._state.update(data)
        self.length += len(data)

    def __str__(self) -> str:
        return f"{self._state.name}:{self._state.hexdigest()}"


def matches(files: Files, path: PureWindowsPath, expected: str, length: int) -> bool:
    """Whether the file's first `length` bytes have this hash."""
    digest = Digest(expected)
    with files.open(path, "rb") as stream:
        while block := stream.read(min(BLOCK, length - digest.length)):
            digest.update(block)
    return digest.length == length and str(digest) == expected


def fingerprint(text: str) -> str:
    return hashlib.sha256(ascii(text).encode()).hexdigest()
