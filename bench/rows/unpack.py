"""Download, verify and unpack the Kubernetes archive, with nothing throttled."""

import sys
import time
from collections.abc import Iterator

from bench import processes, sequential
from bench.lab import Lab
from bench.table import Line

_PACKAGE = "kubernetes"


def unpack(lab: Lab) -> Iterator[Line]:
    def ours() -> float:
        with lab.scratch() as directory:
            source = server.url(_PACKAGE), server.archives[_PACKAGE].sha512
            seconds = processes.run(sys.executable, "-m", "bench.probes.fetch", directory, *source).seconds
            sequential.check(server, _PACKAGE, directory)
        return seconds

    def theirs() -> float:
        with lab.scratch() as directory:
            began = time.perf_counter()
            sequential.install(server, _PACKAGE, directory)
            seconds = time.perf_counter() - began
            sequential.check(server, _PACKAGE, directory)
        return seconds

    with lab.server(lab.profile.unhindered()) as server:
        mine, tar = lab.repeat(ours, each_round=3), lab.repeat(theirs)
    measure = f"Fetch and unpack {lab.profile.megabytes[_PACKAGE]:g} MB"
    beside = f"curl, sha512sum, tar: {tar.median:.2f} s"
    yield Line("unpack_vs_tar", measure, str(mine), beside, tar.median / mine.median, "x faster", 2.5, at_least=True)
