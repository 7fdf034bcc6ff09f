"""Keeps pods off the node during an upgrade. Only a cordon of ours is lifted."""

from winnode.components.kubelet import own_node
from winnode.kube.api import Api, Json
from winnode.model.errors import WinnodeError
from winnode.operations.run import Run
from winnode.spec.scalars import seconds
from winnode.state.store import Pending


def pods_to_evict(run: Run) -> list[Json]:
    from winnode.kube.drain import evictable_pods

    return run.context().wait_for(
        "the node's pods", lambda: [evictable_pods(_api(run), run.spec.node_name, _spare)], pause=1, shared=True
    )[0]


def cordon_and_drain(run: Run, pending: Pending) -> None:
    from winnode.kube.drain import drain, set_schedulable

    site, name, context = run.site, run.spec.node_name, run.context()
    node = context.wait_for("the Node", lambda: own_node(run.spec).get(context), pause=1, shared=True)
    pending.phase = "draining"
    pending.cordoned |= not node["spec"].get("unschedulable")
    site.store.pending.save(pending)
    site.say(f"cordoning and draining {name}")
    set_schedulable(_api(run), name, False)
    timeout = seconds(run.spec.timeouts.drain)
    drain(_api(run), name, timeout=timeout, clock=site.host.clock, progress=run.progress, spare=_spare)
    pending.phase = "running"


def finish(run: Run, pending: Pending) -> WinnodeError | None:
    """Ends the run. While the cordon stays, so does the record of it, and the service tries again."""
    if pending.cordoned:
        from winnode.kube.drain import set_schedulable

        def lift() -> bool:
            set_schedulable(_api(run), run.spec.node_name, True)
            return True

        try:
            # The service has repairs to get on with, and comes back to this.
            share = 0 if run.site.in_service else 1
            run.context().wait_for("the API server to uncordon the Node", lift, share=share, pause=1, shared=True)
        except WinnodeError as error:
            pending.phase = "rolling-back"  # to the stored spec, whichever that is by now
            pending.notes_before = {}
            run.site.store.pending.save(pending)
            return error
        run.site.say(f"uncordoned {run.spec.node_name}")
    run.site.store.pending.delete()
    return None


def _api(run: Run) -> Api:
    if api := own_node(run.spec).api(run.context()):
        return api
    raise OSError("kubelet has no credential")


def _spare(pod: Json) -> bool:
    """Only a HostProcess pod can be the one that runs this upgrade."""
    spec = pod.get("spec", {})
    holders = (spec, *spec.get("containers", ()))
    return any(((each.get("securityContext") or {}).get("windowsOptions") or {}).get("hostProcess") for each in holders)
