"""The cache on disk: a directory for each package. An archive counts only once its record is written."""

import hashlib
import re
from collections.abc import Collection
from contextlib import suppress
from pathlib import PureWindowsPath
from typing import Annotated, Literal, TypeVar

import msgspec
from msgspec import Meta, Struct

from winnode.fetch.package import Package, Receipt, Verification
from winnode.host.files import Files
from winnode.host.proxy import without_credential

_T = TypeVar("_T")
_Hash = Annotated[str, Meta(pattern=r"^sha(1|256|512):[0-9a-f]+\Z")]
_Size = Annotated[int, Meta(ge=0)]


class _Record(Struct):
    format: Literal[1]
    hash: _Hash
    size: _Size
    verification: Verification


class Checkpoint(Struct):
    """How far an unfinished download came."""

    format: Literal[1]
    length: _Size
    hash: _Hash  # of the first `length` bytes, which may not have reached the disk
    size: _Size  # of the whole file
    edition: str | None


class Entry:
    def __init__(self, files: Files, directory: PureWindowsPath) -> None:
        self._files, self.directory = files, directory
        self.archive = directory / "archive"
        self.partial = directory / "partial"
        self._record = directory / "record.json"
        self._checkpoint = directory / "partial.json"

    def receipt(self) -> Receipt | None:
        record = self._load(self._record, _Record)
        info = self._files.stat(self.archive) if record else None
        if not record or not info or info.size != record.size:
            return None
        return Receipt(record.hash, record.size, record.verification)

    def checkpoint(self) -> Checkpoint | None:
        return self._load(self._checkpoint, Checkpoint) if self._files.stat(self.partial) else None

    def save(self, checkpoint: Checkpoint) -> None:
        self._files.write(self._checkpoint, msgspec.json.encode(checkpoint))

    def commit(self, receipt: Receipt) -> None:
        """Makes the verified and flushed partial file the archive."""
        self._files.remove(self._record)
        self._files.move(self.partial, self.archive)
        record = _Record(1, receipt.hash, receipt.size, receipt.verification)
        self._files.write(self._record, msgspec.json.encode(record))
        self._files.remove(self._checkpoint)

    def make(self) -> None:
        make_directories(self._files, self.directory.parent, self.directory)

    def drop_partial(self) -> None:
        self._files.remove(self._checkpoint)
        self._files.remove(self.partial)

    def drop(self) -> None:
        self._files.remove_tree(self.directory)

    def _load(self, path: PureWindowsPath, kind: type[_T]) -> _T | None:
        try:
            return msgspec.json.decode(self._files.read(path) or b"", type=kind)
        except (msgspec.DecodeError, UnicodeDecodeError):
            return None


class Cache:
    def __init__(self, files: Files, directory: PureWindowsPath) -> None:
        self._files, self._directory = files, directory

    def entry(self, package: Package) -> Entry:
        return Entry(self._files, self._directory / key(package))

    def find(self, package: Package) -> tuple[Entry, Receipt] | None:
        own = self.entry(package)
        if not package.hash:
            return (own, receipt) if (receipt := own.receipt()) else None
        # A hash may be pinned after the download, as by a lock file.
        others = (name for name in self._files.names(self._directory) if name.startswith(_prefix(package)))
        for entry in (own, *(Entry(self._files, self._directory / name) for name in others)):
            if (receipt := entry.receipt()) and receipt.hash == package.hash:
                return entry, Receipt(receipt.hash, receipt.size, "pinned")
        return None

    def prune(self, keep: Collection[Package]) -> None:
        kept = {key(package) for package in keep}
        kept |= {found[0].directory.name for package in keep if (found := self.find(package))}
        for name in self._files.names(self._directory):
            if name not in kept:
                self._files.remove_tree(self._directory / name)


def key(package: Package) -> str:
    """A pinned package is its hash, wherever it comes from. Any other is its first address."""
    identity = package.hash or ([*map(without_credential, package.urls[:1])], package.checksum_suffix, package.version)
    return _prefix(package) + hashlib.sha256(msgspec.json.encode(identity)).hexdigest()[:24]


def make_directories(files: Files, *paths: PureWindowsPath) -> None:
    for path in paths:
        with suppress(FileExistsError):
            files.make_directory(path)


def _prefix(package: Package) -> str:
    return re.sub(r"[^a-z0-9]", "-", package.name.lower())[:40] + "_"
