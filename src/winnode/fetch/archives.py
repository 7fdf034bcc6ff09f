"""Reads the files of a tar.gz or a zip from a spool, each as its name and its blocks."""

import io
import stat
import struct
import zlib
from collections.abc import Iterator
from typing import Any

from winnode.fetch.digests import BLOCK
from winnode.fetch.failures import storing
from winnode.fetch.members import Members
from winnode.fetch.spool import Spool

Contents = Iterator[tuple[str, Iterator[bytes]]]

_MAX_GLOBAL_HEADERS = 32  # tarfile copies them to every entry

# What the standard library's readers raise, beside their own errors, for bytes that make no sense.
_NONSENSE = (EOFError, ValueError, IndexError, OverflowError, RecursionError, NotImplementedError, struct.error)


class _Packed(io.RawIOBase):
    def __init__(self, spool: Spool, members: Members) -> None:
        self._spool, self._members = spool, members
        self._position = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        base = self._spool.wait() if whence == io.SEEK_END else self._position if whence == io.SEEK_CUR else 0
        if base + offset < 0:
            raise io.UnsupportedOperation  # zipfile expects an OSError, and this is also a ValueError
        self._position = base + offset
        return self._position

    def read(self, size: int = -1) -> bytes:
        self._members.check_index(max(size, 0))  # only a zip's directory is read in one large piece
        with storing("an archive"):
            data = self._spool.read(self._position, BLOCK if size < 0 else size)
        self._position += len(data)
        return data

    def readinto(self, buffer: Any) -> int:
        data = self.read(len(buffer))
        buffer[: len(data)] = data
        return len(data)


class _Expanded:
    """The tar stream. tarfile reads only its headers, which keeps the files' bytes from being copied about."""

    def __init__(self, spool: Spool, members: Members) -> None:
        from isal import igzip

        self._packed, self._members = _Packed(spool, members), members
        self._gzip: Any = igzip.IGzipFile(fileobj=self._packed, mode="rb")  # type: ignore[no-untyped-call]
        self._position = self._headers = 0

    def tell(self) -> int:
        return self._position

    def seek(self, position: int) -> None:
        for _ in self.blocks(position - self._position):
            pass

    def read(self, size: int) -> bytes:
        if size > 512:  # an extended header
            self._headers += size
            self._members.check_index(self._headers)
        if not 0 <= size <= 1 << 16:
            raise self._members.too_large("an entry's header takes more than 64 KiB")
        return self.take(size)

    def take(self, size: int) -> bytes:
        data: bytes = self._gzip.read(size)
        self._position += len(data)
        self._members.check_expansion(self._packed.tell(), self._position)
        return data

    def blocks(self, size: int) -> Iterator[bytes]:
        while size > 0:
            if not (block := self.take(min(size, BLOCK))):
                raise EOFError
            size -= len(block)
            yield block


def tar_contents(spool: Spool, members: Members) -> Contents:
    import tarfile

    stream: Any = _Expanded(spool, members)
    with tarfile.TarFile(fileobj=stream, encoding="utf-8") as archive:
        while entry := archive.next():
            archive.members.clear()  # type: ignore[attr-defined]  # tarfile would keep every header
            if len(archive.pax_headers) > _MAX_GLOBAL_HEADERS:
                raise members.too_large(f"it has more than {_MAX_GLOBAL_HEADERS} global headers")
            special = not (entry.isreg() or entry.isdir()) or entry.issparse()
            name = members.admit(entry.name, entry.size, directory=entry.isdir(), special=special)
            if entry.isreg():
                yield name, stream.blocks(entry.size)
    while rest := stream.take(BLOCK):  # this also reaches gzip's checksum
        if rest.strip(b"\0"):
            raise tarfile.ReadError


def zip_contents(spool: Spool, members: Members) -> Contents:
    """A zip's directory is at its end, so this waits for the whole file."""
    import zipfile

    def blocks(entry: zipfile.ZipInfo) -> Iterator[bytes]:
        if entry.flag_bits & 1 or entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise members.error("archive-invalid", "cannot be read", f"{entry.filename!a} is encrypted or not deflated")
        with archive.open(entry) as stream:
            while block := stream.read(BLOCK):
                yield block

    with zipfile.ZipFile(_Packed(spool, members)) as archive:
        files = []
        for entry in archive.infolist():
            directory = entry.orig_filename.endswith(("/", "\\"))
            special = stat.S_IFMT(entry.external_attr >> 16 & 0xFFFF) not in (0, stat.S_IFREG, stat.S_IFDIR)
            name = members.admit(entry.orig_filename, entry.file_size, directory=directory, special=special)
            if not directory:
                files.append((name, blocks(entry)))
        members.check_expansion(spool.length, sum(entry.file_size for entry in archive.infolist()))
        yield from files


def plain_blocks(spool: Spool) -> Iterator[bytes]:
    offset = 0
    while block := spool.read(offset, BLOCK):
        offset += len(block)
        yield block


def damage() -> tuple[type[Exception], ...]:
    """The exceptions that mean a damaged archive."""
    from gzip import BadGzipFile
    from tarfile import TarError
    from zipfile import BadZipFile

    from isal.isal_zlib import IsalError

    return (*_NONSENSE, BadGzipFile, TarError, BadZipFile, IsalError, zlib.error)  # type: ignore[return-value]
