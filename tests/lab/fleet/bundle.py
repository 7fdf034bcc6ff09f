"""A zip like the bundle, whose winnode.exe runs on Linux."""

import hashlib
import io
import shlex
import zipfile
from dataclasses import dataclass

from tests.support.machine import WINNODE


@dataclass
class Bundle:
    url: str
    sha256: str

    @property
    def options(self):
        return ["-Url", self.url, "-Sha256", self.sha256]


def serve_bundle(server, script, member="winnode.exe"):
    content, entry = io.BytesIO(), zipfile.ZipInfo(member)
    entry.external_attr = 0o100755 << 16
    with zipfile.ZipFile(content, "w") as archive:
        archive.writestr(entry, f"#!/bin/sh\n{script}\n")
    url = server.add("winnode.zip", content.getvalue())
    return Bundle(f"{url}?signature=s3cret&expires=1", hashlib.sha256(content.getvalue()).hexdigest())


def on_sandbox(machine):
    """The script of a winnode.exe for which that sandbox is the machine."""
    return f'exec {shlex.join(WINNODE)} "$@" --sandbox {shlex.quote(str(machine.directory))}'
