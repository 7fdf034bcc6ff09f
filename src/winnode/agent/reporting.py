"""Tells of repairs: in the status, the Windows event log and, if it is in reach, the cluster."""

import threading
from contextlib import suppress

from winnode.components.kubelet import own_node
from winnode.engine.steps import Step
from winnode.operations.run import Run
from winnode.state.store import Repair

_MOST_EVENTS = 5
_posting = threading.BoundedSemaphore(4)


def report_repairs(run: Run, steps: list[Step]) -> None:
    site = run.site
    repairs = [
        Repair(
            site.host.clock.now(),
            site.redact(step.resource.id),
            site.redact(step.seen.detail or step.seen.state),
            site.redact(str(step.error)) if step.error else None,
        )
        for step in steps
    ]
    with suppress(OSError):
        site.store.add_repairs(repairs)
    for repair in repairs:
        site.say(_sentence(repair), warning=repair.error is not None)
        with suppress(OSError):
            site.host.system.log_event("error" if repair.error else "warning", _sentence(repair))
    # A silent API server must not hold up the next repair.
    if _posting.acquire(blocking=False):
        threading.Thread(target=_post, args=(run, repairs[:_MOST_EVENTS]), name="events", daemon=True).start()


def _post(run: Run, repairs: list[Repair]) -> None:
    from winnode.kube.events import post_event

    try:
        if api := own_node(run.spec).api(run.context()):
            for repair in repairs:
                reason = "RepairFailed" if repair.error else "Repaired"
                post_event(
                    api, run.spec.node_name, reason, _sentence(repair), warning=bool(repair.error), now=repair.time
                )
    except OSError as error:
        run.site.log.write(f"no Event was posted: {error}")
    finally:
        _posting.release()


def _sentence(repair: Repair) -> str:
    if repair.error:
        return f"could not repair {repair.resource} ({repair.detail}): {repair.error}"
    return f"repaired {repair.resource} ({repair.detail})"
