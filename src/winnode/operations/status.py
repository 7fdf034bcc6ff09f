"""How the node is, by what this machine alone can tell. It takes no lock and asks no server."""

from typing import Literal

from msgspec import Struct

from winnode import __version__
from winnode.operations.certificates import CLIENT, Lifetime, lifetimes
from winnode.operations.run import Run
from winnode.operations.site import Site
from winnode.operations.transition import unfinished
from winnode.resources.address import MANAGEMENT
from winnode.resources.fact import POD_CIDR
from winnode.resources.health import Healthy
from winnode.resources.service import Service
from winnode.resources.service_control import state_of
from winnode.state.record import Damaged
from winnode.state.store import LastRun, Pending, Repair

State = Literal["healthy", "degraded", "drifted", "unhealthy", "not-joined"]
_WORST_FIRST: tuple[State, ...] = ("unhealthy", "drifted", "degraded")
_PHASES = {
    "draining": "is draining the node",
    "running": "has not finished",
    "awaiting-reboot": "waits for Windows to restart",
    "rolling-back": "is being undone",
    "failed": "has failed",
}


class Problem(Struct):
    id: str
    detail: str
    effect: State
    repairable: bool = False


class Status(Struct, rename="camel"):
    state: State
    node: str | None = None
    kubernetes: str | None = None
    versions: dict[str, str] = {}
    services: dict[str, str] = {}
    network: dict[str, str] = {}
    certificates: list[Lifetime] = []
    problems: list[Problem] = []  # each comes before whatever depends on it
    drift: list[str] = []
    paused_until: float | None = None
    repairs: list[Repair] = []
    last_run: LastRun | None = None


def status(site: Site) -> Status:
    spec, pending = site.stored_spec(finished=False), unfinished(site)
    if spec is None:
        return Status("not-joined")
    run, store = Run(site, spec, repairing=True), site.store
    context, last_run = run.context(), _last_run(site)
    certificates = list(lifetimes(site.host, spec))
    problems = [*_of_runs(pending, last_run), *_of_resources(run)]
    problems += [
        Problem("certificate", str(each), "unhealthy")
        for each in certificates
        if each.name == CLIENT and not each.is_usable
    ]
    effects = {problem.effect for problem in problems}
    installed = [each.installed(context) for each in run.artifacts]
    network = {
        "plugin": spec.network.plugin,
        "address": MANAGEMENT.stored(context),
        "podCIDR": POD_CIDR.stored(context),
    }
    pause = store.pause.load() if store.is_paused(site.host.clock.now()) else None
    return Status(
        next((state for state in _WORST_FIRST if state in effects), "healthy"),
        spec.node_name,
        spec.kubernetes.version,
        {"winnode": __version__} | {each.package.name: each.package.version for each in installed if each},
        {each.name: state_of(context, each.name) for each in run.resources if isinstance(each, Service)},
        {name: str(value) for name, value in network.items() if value},
        certificates,
        problems,
        [problem.id for problem in problems if problem.repairable],
        pause.until if pause else None,
        store.repairs(),
        last_run,
    )


def _of_resources(run: Run) -> list[Problem]:
    engine, problems = run.engine(run.resources), []
    order = engine.graph.sorter()
    while order.is_active():
        for name in order.get_ready():
            order.done(name)
            resource = engine.graph.resources[name]
            is_kept = resource.role == "state" and resource.watch != "never"
            if not (is_kept or isinstance(resource, Healthy)) or (seen := engine.observe(resource)).is_ok:
                continue
            if seen.state == "unknown":
                problems.append(Problem(name, f"unknown: {seen.detail}", "degraded"))
                continue
            effect: State = "degraded" if resource.optional else "drifted" if is_kept else "unhealthy"
            detail = f"absent ({seen.detail})" if is_kept and seen.state == "absent" and seen.detail else seen.detail
            problems.append(Problem(name, detail or seen.state, effect, is_kept))
    return problems


def _of_runs(pending: Pending | None, last_run: LastRun | None) -> list[Problem]:
    if pending is None:
        return []
    cause = f": {last_run.error}" if pending.phase == "failed" and last_run and last_run.error else ""
    return [Problem(pending.verb, f"it {_PHASES[pending.phase]}{cause}", "unhealthy")]


def _last_run(site: Site) -> LastRun | None:
    try:
        return site.store.last_run.load()
    except Damaged:
        return None
