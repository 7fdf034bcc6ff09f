"""A join that first makes room: it fetches, drains, switches, and goes back if the new version is unwell."""

from collections.abc import Callable

from winnode.engine.steps import Steps
from winnode.kube.api import Json
from winnode.model.errors import InputError
from winnode.operations import cordon
from winnode.operations.checks import check
from winnode.operations.join import lock_timeout
from winnode.operations.result import Result
from winnode.operations.run import Run
from winnode.operations.site import Site
from winnode.operations.transition import Transition
from winnode.resources.base import Stage
from winnode.resources.service import Service
from winnode.spec import NodeSpec
from winnode.spec.layer import Layer
from winnode.state.store import Pending, stored_form


def upgrade(
    site: Site, layers: list[Layer], confirm: Callable[[str], None], *, drain: bool, may_reboot: bool
) -> Result:
    """`confirm` is shown what will happen, and raises to call it off."""
    _require_joined(site)
    with site.locked(lock_timeout(layers)):
        previous = _require_joined(site)
        spec = site.discover([site.stored_layer(layers), *layers])
        run = Run(site, spec)
        check(run, previous)
        survey = run.whole(lambda resource: resource.role != "condition").survey()
        drains = drain and _disturbs_pods(survey)
        if survey.changes():
            confirm(_question(previous, spec, survey, cordon.pods_to_evict(run) if drains else []))
        run = Run(site, spec)
        pending = Pending("upgrade", stored_form(spec), site.host.system.boot_id(), may_reboot=may_reboot)
        return Transition(run, pending).go((lambda: cordon.cordon_and_drain(run, pending)) if drains else None)


def _require_joined(site: Site) -> NodeSpec:
    if spec := site.stored_spec():
        return spec
    raise InputError("not-joined", "this machine has not joined", fix="run `winnode join SOURCE...`")


def _disturbs_pods(survey: Steps) -> bool:
    services = [step.resource for step in survey.changes() if isinstance(step.resource, Service)]
    return any(service.name == "kubelet" or service.stage == Stage.RUNTIME for service in services)


def _question(previous: NodeSpec, spec: NodeSpec, survey: Steps, pods: list[Json]) -> str:
    lines = [f"Upgrade {spec.node_name}, now on Kubernetes {previous.kubernetes.version}:"]
    lines += [f"  {step.resource.id}: {step.seen.detail or step.seen.state}" for step in survey.changes()]
    if pods:
        lines.append(f"{len(pods)} pods are evicted first.")
    for pod in pods:
        name = f"{pod['metadata']['namespace']}/{pod['metadata']['name']}"
        if not pod["metadata"].get("ownerReferences"):
            lines.append(f"  {name} has no controller, so nothing will replace it")
        if any("emptyDir" in volume for volume in pod["spec"].get("volumes") or ()):
            lines.append(f"  {name} loses its emptyDir data")
    return "\n".join(lines)
