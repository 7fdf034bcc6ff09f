"""Hashes a spool on one core while it is unpacked on another."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from winnode.fetch.cache import Entry
from winnode.fetch.digests import BLOCK, Digest
from winnode.fetch.failures import Abandoned
from winnode.fetch.package import Receipt
from winnode.fetch.spool import Spool
from winnode.fetch.threads import Background
from winnode.host.files import Files
from winnode.model.errors import WinnodeError
from winnode.model.progress import Progress

if TYPE_CHECKING:
    from winnode.fetch.staging import Staging


class BadArchive(WinnodeError):
    """Reported only once the hash is known to be right; a wrong hash is the likelier cause."""


def verify(
    spool: Spool,
    digest: Digest,
    expected: str | None,
    staging: "Staging | None",
    hashed: Callable[[], None] = lambda: None,
    give_way: Callable[[], None] = lambda: None,
) -> bool:
    def hash_all() -> bool:
        try:
            while block := spool.read(digest.length, BLOCK):
                digest.update(block)
                hashed()
        except BaseException as failure:
            spool.end(failure)
            raise
        return expected in (None, str(digest))

    if not staging:
        return hash_all()
    hashing = Background(hash_all)
    try:
        staging.fill(spool, give_way)
        return hashing.result()
    except BadArchive:
        if hashing.result():
            raise
        return False
    finally:
        spool.end(Abandoned())
        hashing.join()


def reuse(files: Files, entry: Entry, receipt: Receipt, progress: Progress, staging: "Staging | None") -> bool:
    """Whether the cached archive is intact."""
    with files.open(entry.archive, "rb") as stream:
        spool = Spool(stream, progress, receipt.size)
        spool.end()
        return verify(spool, Digest(receipt.hash), receipt.hash, staging)
