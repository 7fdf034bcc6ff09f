"""Each way to a working node, beside its floor."""

from collections.abc import Iterator

from bench import floors, inputs, processes, sequential
from bench.lab import Lab, Times
from bench.node import Kind, Node, new_node
from bench.profile import SCRIPTS_SLEEP_SECONDS, VARIATIONS, Profile
from bench.table import Line

_MOST_OVER_FLOOR, _SLACK_SECONDS = 1.2, 0.5


def cold(lab: Lab) -> Iterator[Line]:
    ours, floor = _joins(lab, "cold", lab.profile, inputs.gce), floors.cold(lab.profile)
    yield _beside_floor("vs_floor", "Cold GCE join", ours, floor, slack=0)
    with lab.server(lab.profile) as server, lab.scratch() as directory:
        theirs = sequential.join(server, lab.cluster, directory)
    for key, name, seconds, least in (
        ("vs_sequential", "sequential", theirs, 3),
        ("vs_scripts", f"sequential + {SCRIPTS_SLEEP_SECONDS} s", theirs + SCRIPTS_SLEEP_SECONDS, 10),
    ):
        yield Line(key, "", "", f"{name}: {seconds:.1f} s", seconds / ours.median, "x faster", least, at_least=True)


def varied(name: str, lab: Lab) -> Iterator[Line]:
    times = _joins(lab, name, VARIATIONS[name], inputs.gce)
    yield _beside_floor(
        f"{name.replace('-', '_')}_vs_floor", f"Cold join, {name}", times, floors.cold(VARIATIONS[name])
    )


def baked(lab: Lab) -> Iterator[Line]:
    def measure() -> float:
        with new_node(lab, server, inputs.gce) as node:
            node.run("bake")
            processes.run(*processes.WINNODE, "sandbox", "reboot", node.directory)
            return _join(lab, "baked", node)

    with lab.server(lab.profile) as server:
        yield _beside_floor("baked_vs_floor", "Join on a baked image", lab.repeat(measure), floors.baked(lab.profile))


def reboot(lab: Lab) -> Iterator[Line]:
    def measure() -> float:
        seconds = node.reboot()
        node.check()
        return seconds

    with lab.server(lab.profile) as server, new_node(lab, server, inputs.gce) as node:
        node.run("join")
        yield _beside_floor("reboot_vs_floor", "Reboot to Ready", lab.repeat(measure), floors.reboot(lab.profile))


def kubenet(lab: Lab) -> Iterator[Line]:
    times = _joins(lab, "kubenet", lab.profile, inputs.kubenet)
    yield _beside_floor("kubenet_vs_floor", "Azure kubenet join", times, floors.kubenet(lab.profile))


def kubeadm(lab: Lab) -> Iterator[Line]:
    times = _joins(lab, "kubeadm", lab.profile, inputs.kubeadm)
    yield _beside_floor("kubeadm_vs_floor", "kubeadm join", times, floors.kubeadm(lab.profile))


def _joins(lab: Lab, row: str, profile: Profile, kind: Kind) -> Times:
    def measure() -> float:
        with new_node(lab, server, kind) as node:
            return _join(lab, row, node)

    with lab.server(profile) as server:
        return lab.repeat(measure)


def _join(lab: Lab, row: str, node: Node) -> float:
    seconds = node.run("join", *(["--timeline", lab.timelines / f"{row}.html"] if lab.timelines else [])).seconds
    node.check()
    return seconds


def _beside_floor(key: str, measure: str, times: Times, floor: float, slack: float = _SLACK_SECONDS) -> Line:
    limit = max(_MOST_OVER_FLOOR, 1 + slack / floor)
    return Line(key, measure, str(times), f"floor: {floor:.1f} s", times.median / floor, "x", limit)
