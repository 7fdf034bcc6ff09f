"""A profile's downloads, served on loopback by a process of its own."""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from bench import processes
from bench.archives import STORE, Archive, archive
from bench.profile import MB, Profile


@dataclass(frozen=True)
class Server:
    profile: Profile
    address: str
    archives: dict[str, Archive]
    ca_file: Path | None

    def url(self, package: str) -> str:
        return self.address + self.archives[package].name


@contextmanager
def serving(profile: Profile, scratch: Path) -> Iterator[Server]:
    archives = {package: archive(package, megabytes) for package, megabytes in profile.megabytes.items()}
    ca_file = scratch / "server-ca.pem" if profile.tls else None
    options = [
        f"--rate={profile.connection_rate * MB}",
        f"--total-rate={profile.link_rate * MB}",
        f"--latency={profile.request}",
        *([] if profile.ranges else ["--no-ranges"]),
        *([f"--ca-file={ca_file}"] if ca_file else []),
    ]
    command = [sys.executable, "-m", "tests.support.file_server", STORE, *options]
    with processes.started(*command, stdout=subprocess.PIPE, text=True) as process:
        yield Server(profile, process.stdout.readline().strip(), archives, ca_file)
