"""Where a failed run leaves the machine."""

from contextlib import suppress

from winnode.model.errors import WinnodeError
from winnode.model.progress import Progress
from winnode.operations import cordon
from winnode.operations.run import Run, in_order
from winnode.resources import service_control as control
from winnode.resources.base import Stage
from winnode.resources.leftover import leftovers
from winnode.resources.own_program import BundleUndo
from winnode.resources.service import ResumeUndo, ServiceUndo
from winnode.spec import NodeSpec
from winnode.state.store import Pending


def is_foreign_node(run: Run) -> bool:
    """Whether a kubelet that we did not install was running when we came."""
    context = run.context()
    if context.has_claim(ServiceUndo("kubelet")):
        return context.has_claim(ResumeUndo("kubelet"))
    return control.state_of(context, "kubelet") == "running"


def retreat(failed: Run, previous: NodeSpec | None, pending: Pending) -> str:
    """Says what it did. It is not cancelled along with the run."""
    site = failed.site
    with suppress(OSError):
        pending.phase = "rolling-back"
        site.store.pending.save(pending)
    run = Run(site, previous or failed.spec, repairing=True, progress=Progress(site.progress.report))
    try:
        if previous:
            site.say("returning to the last spec that worked")
            steps = run.whole(
                lambda resource: resource.role in ("state", "fact") and resource.kind != "image"
            ).converge(repairing=True)
            error, outcome = (
                steps.failure() or cordon.finish(run, pending),
                "the node is back on the last spec that worked",
            )
        elif is_foreign_node(run):
            site.say("giving the node back to what ran it before")
            error, outcome = _give_back(run), "the node runs as it did before"
            site.store.pending.delete()
        else:
            error, outcome = None, "kubelet and kube-proxy are stopped; run the command again to go on from here"
            _stop_daemons(run)
            pending.phase = "failed"
            site.store.pending.save(pending)
        run.journal.close()
    except (OSError, WinnodeError) as problem:
        return f"the winnode service will try to undo this, since that failed too: {problem}"
    return f"the winnode service will try to undo this, since that failed too: {error}" if error else outcome


def _give_back(run: Run) -> WinnodeError | None:
    unwanted = leftovers(run.journal, ())
    if run.site.in_service:
        unwanted = (
            each for each in unwanted if each.undo.stage != Stage.WATCHER and not isinstance(each.undo, BundleUndo)
        )
    return run.engine(in_order(unwanted)).converge(repairing=True).failure()


def _stop_daemons(run: Run) -> None:
    context = run.context()
    for name in (run.spec.kube_proxy.service_name, "kubelet"):
        if context.has_claim(ServiceUndo(name)):
            # Disabled, or a recovery action would start one that has crashed.
            control.set_start_type(context, name, "disabled")
            control.stop(context, name)
