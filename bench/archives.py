"""Builds each download once, at its size, from the bytes of a real Go executable."""

import functools
import hashlib
import itertools
import json
import struct
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from bench.packages import PACKAGES
from bench.profile import MB
from tests.support import conda
from tests.support.control_plane import VERSION

STORE = conda.LAB / "bench" / "archives"
_BLOCK = 1 << 18
_STRIDE = 37  # so that even a small file samples code, data and symbols alike
_GZIP_HEADER = b"\x1f\x8b\x08" + bytes(6) + b"\xff"


class Archive(NamedTuple):
    name: str  # under STORE, and on the server
    sha512: str
    checksums: dict[str, int]  # the CRC-32 of each program, by its file name


class _Block(NamedTuple):
    plain: bytes
    deflated: bytes


def archive(package: str, megabytes: float) -> Archive:
    path = STORE / f"{megabytes:g}" / PACKAGES[package].file
    record = path.with_name(f"{path.name}.json")
    if not record.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        checksums = _build(path, package, megabytes * MB)
        with path.open("rb") as stream:
            record.write_text(json.dumps([hashlib.file_digest(stream, "sha512").hexdigest(), checksums]))
    return Archive(path.relative_to(STORE).as_posix(), *json.loads(record.read_text()))


def _build(path: Path, package: str, size: float) -> dict[str, int]:
    shares, packed = PACKAGES[package].programs, path.suffix in (".gz", ".zip")
    blocks = itertools.cycle(_pool())
    programs = {
        name: list(_take(blocks, size * share / sum(shares.values()), packed)) for name, share in shares.items()
    }
    members = programs | {name: [_block(b"{}\n")] for name in PACKAGES[package].texts}
    if path.suffix == ".gz":
        _write_tar_gz(path, members)
    elif path.suffix == ".zip":
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as zipped:
            for name, content in members.items():
                zipped.writestr(name, b"".join(block.plain for block in content))
    else:
        path.write_bytes(b"".join(block.plain for block in members[path.name])[: int(size)])
        return {path.name: zlib.crc32(path.read_bytes())}
    return {name.rpartition("/")[2]: _crc(content) for name, content in programs.items()}


def _take(blocks: Iterator[_Block], size: float, packed: bool) -> Iterator[_Block]:
    while size > 0:
        yield (block := next(blocks))
        size -= len(block.deflated if packed else block.plain)


def _write_tar_gz(path: Path, members: dict[str, list[_Block]]) -> None:
    """One gzip stream, joined from blocks that were each compressed once, so a gigabyte takes seconds."""
    blocks = []
    for name, content in members.items():
        entry = tarfile.TarInfo(name)
        entry.size = _length(content)
        blocks += [_block(entry.tobuf()), *content, _block(bytes(-entry.size % tarfile.BLOCKSIZE))]
    blocks.append(_block(bytes(2 * tarfile.BLOCKSIZE), zlib.Z_FINISH))
    with path.open("wb") as stream:
        stream.write(_GZIP_HEADER)
        stream.writelines(block.deflated for block in blocks)
        stream.write(struct.pack("<II", _crc(blocks), _length(blocks) % 2**32))


@functools.cache
def _pool() -> list[_Block]:
    program = (conda.install(f"kubernetes-client={VERSION}") / "kubectl").read_bytes()
    blocks = [_block(program[start : start + _BLOCK]) for start in range(0, len(program), _BLOCK)]
    return [block for first in range(_STRIDE) for block in blocks[first::_STRIDE]]


def _block(plain: bytes, flush: int = zlib.Z_FULL_FLUSH) -> _Block:
    deflater = zlib.compressobj(wbits=-zlib.MAX_WBITS)
    return _Block(plain, deflater.compress(plain) + deflater.flush(flush))


def _crc(blocks: list[_Block]) -> int:
    return functools.reduce(lambda crc, block: zlib.crc32(block.plain, crc), blocks, 0)


def _length(blocks: list[_Block]) -> int:
    return sum(len(block.plain) for block in blocks)
