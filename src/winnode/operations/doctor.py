"""Finds what is wrong with a node. It changes nothing."""

from collections.abc import Callable, Iterable, Iterator

from winnode.model.errors import WinnodeError
from winnode.model.finding import Finding, Severity
from winnode.operations import preflight
from winnode.operations.certificates import CLIENT, lifetimes
from winnode.operations.doctor_network import hns_findings, port_findings
from winnode.operations.run import Run
from winnode.operations.site import Site
from winnode.operations.status import status
from winnode.resources import hns
from winnode.resources.node_object import Joined
from winnode.resources.service_control import state_of
from winnode.resources.upkeep import Upkeep, listed

_FIX = "run `winnode doctor --fix`"
_FEW_DAYS = 30  # kubelet renews a year's certificate with more than this left
_CERTIFICATE_FIXES = {
    CLIENT: "see `kubectl get csr` for its renewal; once it has expired, run `winnode join` with a new token",
    "kubelet server": "approve this node's request in `kubectl get csr`",
    "cluster CA": "rotate the cluster's CA, then run `winnode join` with the new one",
}


def diagnose(site: Site) -> list[Finding]:
    spec = site.stored_spec(finished=False)
    if spec is None:
        return [Finding("joined", "error", "this machine has not joined", "run `winnode join SOURCE...`")]
    run = Run(site, spec, repairing=True)
    checks: dict[str, Callable[[Run], Iterable[Finding]]] = {
        "state": _state,
        "preflight": preflight.findings,
        "node": _node,
        "certificates": _certificates,
        "hns": hns_findings,
        "leftovers": _leftovers,
        "ports": port_findings,
    }
    findings: list[Finding] = []
    for name, check in checks.items():
        site.progress.check()
        try:
            findings += check(run)
        except (OSError, WinnodeError) as error:
            findings.append(_unchecked(name, error))
    return findings


def _state(run: Run) -> Iterator[Finding]:
    found = status(run.site)
    for problem in found.problems:
        fix = _FIX if problem.repairable else f"see the logs in {run.spec.paths.logs}, then run `winnode join`"
        severity: Severity = "warning" if problem.effect == "degraded" else "error"
        yield Finding("drift" if problem.repairable else "health", severity, f"{problem.id}: {problem.detail}", fix)
    if not found.problems:
        yield Finding("health", "ok", "files, services and the network are as specified")
    if found.paused_until:
        yield Finding("pause", "warning", "repairs are paused", "run `winnode agent --resume`")


def _node(run: Run) -> Iterator[Finding]:
    for joined in run.resources:
        if isinstance(joined, Joined):
            if (seen := joined.observe(run.context(joined))).is_ok:
                yield Finding("node", "ok", f"the Node is {joined.subject}, and its heartbeat is fresh")
            else:
                yield Finding(
                    "node", "error", seen.detail, f"check the way to the API server, and {joined.node.logs[0]}"
                )


def _certificates(run: Run) -> Iterator[Finding]:
    for each in lifetimes(run.site.host, run.spec):
        if (each.days_left or 0) >= _FEW_DAYS:
            yield Finding("certificates", "ok", str(each))
        else:
            severity: Severity = "warning" if each.is_usable else "error"
            yield Finding("certificates", severity, str(each), _CERTIFICATE_FIXES[each.name])


def _leftovers(run: Run) -> Iterator[Finding]:
    if state_of(run.context(), hns.SERVICE) != "running":
        return
    for duty in run.resources:
        if isinstance(duty, Upkeep):
            check = duty.kind.replace(" ", "-")
            try:
                found = duty.find(run.context(duty))
            except OSError as error:
                yield _unchecked(check, error)
                continue
            if found:
                yield Finding(check, "error", f"{duty.kind}: {listed(found)}", f"{_FIX} to {duty.remedy}")
            else:
                yield Finding(check, "ok", f"no {duty.kind}")


def _unchecked(check: str, error: Exception) -> Finding:
    return Finding(check, "error", f"could not be checked: {error}", "mend the other findings, and run this again")
