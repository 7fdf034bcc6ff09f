"""The most memory that a join holds, with the server as fast as it goes."""

from collections.abc import Iterator

from bench import inputs, processes
from bench.lab import Lab
from bench.node import new_node
from bench.profile import MB
from bench.table import Line


def memory(lab: Lab) -> Iterator[Line]:
    usual = lab.profile.unhindered()
    large = usual.resized(kubernetes=10 * usual.megabytes["kubernetes"])
    for key, profile in (("peak_mb", usual), ("large_peak_mb", large)):
        with lab.server(profile) as server, new_node(lab, server, inputs.gce) as node:
            peak = processes.peak_bytes(*node.command("join"))
            node.check()
        yield Line(key, f"Peak memory, {profile.megabytes['kubernetes']:g} MB archive", "", "", peak / MB, " MB", 150)
