"""Puts a package from an offline archive into the cache."""

import re
from contextlib import suppress
from typing import IO

from winnode.fetch.cache import Entry
from winnode.fetch.digests import BLOCK, Digest
from winnode.fetch.package import Package, Receipt
from winnode.host.files import Files
from winnode.model.errors import WinnodeError


def copy_in(files: Files, entry: Entry, package: Package, stream: IO[bytes], receipt: Receipt) -> Receipt:
    if not re.fullmatch(r"sha(1|256|512):[0-9a-f]+", receipt.hash):
        raise _mismatch(package, "its recorded hash is not a SHA-512, SHA-256 or SHA-1 hash")
    digests = {expected: Digest(expected) for expected in (receipt.hash, package.hash) if expected}
    entry.make()
    try:
        with files.open(entry.partial, "wb") as target:
            left = receipt.size
            while left > 0 and (block := stream.read(min(BLOCK, left))):
                left -= len(block)
                target.write(block)
                for digest in digests.values():
                    digest.update(block)
            if left or stream.read(1):
                raise _mismatch(package, f"it is not {receipt.size} bytes long")
            for expected, digest in digests.items():
                if str(digest) != expected:
                    raise _mismatch(package, f"expected {expected}, found {digest}")
            files.flush(target)
    except Exception:
        with suppress(OSError):
            entry.drop_partial()
        raise
    stored = Receipt(package.hash, receipt.size, "pinned") if package.hash else receipt
    entry.commit(stored)
    return stored


def _mismatch(package: Package, cause: str) -> WinnodeError:
    return WinnodeError(
        "hash-mismatch",
        f"the offline copy of {package.name} is not the expected file",
        cause=cause,
        fix="copy the offline archive again, or make a new one with `winnode bake --out`",
    )
