"""The GCE scripts' steps in their order, with curl, sha512sum and tar, and with none of their sleeps."""

import sys
import time
from pathlib import Path

from bench import processes
from bench.node import wrong_programs
from bench.processes import Failed
from bench.server import Server
from tests.support.control_plane import ControlPlane

# A name is a download. The rest are waits for Windows, which are modelled.
_START, _NETWORK = "service_start", "network"
_ORDER = [
    *("crictl", "pigz", "containerd", _START),
    *("kubernetes", "node-problem-detector", "csi-proxy", "auth-provider-gcp", _START),
    *(_NETWORK, _NETWORK, "cni", "GetGcePdName", _START),
    *("fluent-bit", "flb-exporter", _START, _START),
]


def join(server: Server, cluster: ControlPlane, directory: Path) -> float:
    """Nothing is in flight during the first network's outage, so that costs its length and no more."""
    profile, began = server.profile, time.perf_counter()
    for step in _ORDER:
        if step in server.archives:
            install(server, step, directory)
        else:
            time.sleep(getattr(profile, step))
    # kubelet starts, and registers while kube-proxy starts.
    time.sleep(profile.service_start + max(profile.registration, profile.service_start))
    cluster.kubectl("get", "nodes")
    time.sleep(profile.image_pull)
    processes.run("sync", "--file-system", directory)
    seconds = time.perf_counter() - began
    for package in server.archives:
        check(server, package, directory)
    return seconds


def install(server: Server, package: str, directory: Path) -> None:
    archive = server.archives[package]
    file = directory / Path(archive.name).name
    trust = ["--cacert", server.ca_file] if server.ca_file else []
    processes.run("curl", "--silent", "--show-error", "--fail", *trust, "--output", file, server.url(package))
    processes.run("sha512sum", "--check", stdin=f"{archive.sha512}  {file}\n")
    if file.suffix == ".gz":
        processes.run("tar", "--extract", "--gzip", "--file", file, "--directory", directory)
    elif file.suffix == ".zip":
        processes.run(sys.executable, "-m", "zipfile", "--extract", file, directory)


def check(server: Server, package: str, directory: Path) -> None:
    if problems := list(wrong_programs(directory, server.archives[package].checksums)):
        raise Failed("; ".join(problems))
