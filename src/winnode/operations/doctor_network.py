"""What HNS and the machine's ports can tell."""

from collections.abc import Iterator
from ipaddress import ip_address, ip_network

from winnode.model.finding import Finding, Severity
from winnode.operations.run import Run
from winnode.resources import hns
from winnode.resources.fact import POD_CIDR
from winnode.resources.reservations import reservations
from winnode.resources.service_control import state_of

_DYNAMIC_PORTS = range(49152, 65536)  # Windows' default
_NEARLY_FULL, _FULL = 0.8, 0.99
_KEPT_BACK = 3  # the network's own address, its gateway and its broadcast address


def hns_findings(run: Run) -> Iterator[Finding]:
    host = run.site.host
    # A query would start the service.
    if (state := state_of(run.context(), hns.SERVICE)) != "running":
        yield Finding("hns", "error", f"the Host Network Service is {state}", "run `winnode doctor --fix`")
        return
    networks, endpoints = hns.networks(host), hns.endpoints(host)
    counts = f"networks {len(networks)}, endpoints {len(endpoints)}, load balancers {len(hns.policy_lists(host))}"
    yield Finding("hns", "ok", f"HNS answers: {counts}")
    cidr = POD_CIDR.stored(run.context())
    if cidr is None:
        return
    pool = ip_network(cidr)
    addresses = {each.get("IPAddress") or "" for each in endpoints} | {path.name for path in reservations(host)}
    used = sum(ip_address(address) in pool for address in addresses if address.count(".") == 3)
    size = max(pool.num_addresses - _KEPT_BACK, 1)
    fix = "run `winnode doctor --fix` for leaked ones; otherwise lower maxPods, or give the node a larger range"
    yield _usage("pod-addresses", used, size, f"addresses in {cidr}", fix)


def port_findings(run: Run) -> Iterator[Finding]:
    used = sum(port in _DYNAMIC_PORTS for port in set(run.site.host.net.ports_in_use()))
    fix = "find the program that holds them with `netstat -anoq` and restart it, or restart Windows"
    yield _usage("ports", used, len(_DYNAMIC_PORTS), "dynamic TCP ports", fix)


def _usage(check: str, used: int, size: int, what: str, fix: str) -> Finding:
    severity: Severity = "error" if used >= size * _FULL else "warning" if used >= size * _NEARLY_FULL else "ok"
    return Finding(check, severity, f"{used} of {size} {what} are in use", "" if severity == "ok" else fix)
