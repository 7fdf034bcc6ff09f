"""Archives built from a dict of names to contents. The same dict always gives the same bytes."""

import gzip
import hashlib
import io
import stat
import tarfile
import zipfile
from typing import NamedTuple


class Link(NamedTuple):
    target: str
    hard: bool = False


def tar_gz(members, level=1):
    """A value is bytes, text, a `Link`, or None for a directory."""
    packed = io.BytesIO()
    with (
        gzip.GzipFile(fileobj=packed, mode="wb", compresslevel=level, mtime=0) as stream,
        tarfile.TarFile(fileobj=stream, mode="w") as archive,
    ):
        for name, content in members.items():
            entry, data = tarfile.TarInfo(name), b""
            entry.mode = 0o755
            if content is None:
                entry.type = tarfile.DIRTYPE
            elif isinstance(content, Link):
                entry.type, entry.linkname = tarfile.LNKTYPE if content.hard else tarfile.SYMTYPE, content.target
            else:
                data = content.encode() if isinstance(content, str) else content
            entry.size = len(data)
            archive.addfile(entry, io.BytesIO(data))
    return packed.getvalue()


def zip_file(members, level=1):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, content in members.items():
            entry = zipfile.ZipInfo()
            entry.filename = f"{name}/" if content is None else name
            if isinstance(content, Link):
                entry.external_attr, content = (stat.S_IFLNK | 0o777) << 16, content.target
            archive.writestr(entry, content or b"", zipfile.ZIP_DEFLATED, level)
    return packed.getvalue()


def digest(data, algorithm="sha512"):
    """As a spec writes it: sha512:<hex>."""
    return f"{algorithm}:{hashlib.new(algorithm, data).hexdigest()}"
