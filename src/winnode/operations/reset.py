"""Removes what winnode made, and restores what it overwrote."""

from collections.abc import Callable
from contextlib import suppress

from winnode.operations.result import Result
from winnode.operations.run import Run, in_order
from winnode.operations.site import Site
from winnode.operations.transition import previous_spec
from winnode.resources.base import Stage
from winnode.resources.leftover import leftovers
from winnode.spec import NodeSpec
from winnode.spec.paths import OWN_LOGS, OWN_PROGRAMS, STATE
from winnode.spec.scalars import seconds
from winnode.state.lock import LOCK, QUEUE
from winnode.state.store import Pending


def reset(site: Site, confirm: Callable[[str], None]) -> Result:
    spec = previous_spec(site, finished=False)
    if not site.has_state():
        return Result(None, summary="winnode has made nothing here")
    with site.locked(seconds((spec or NodeSpec()).timeouts.lock)):
        run = Run(site, spec or NodeSpec())
        undoing = in_order(leftovers(run.journal, ()))
        if undoing:
            confirm(f"Reset {spec.node_name if spec else 'this machine'}: its pods end, and {len(undoing)} changes go.")
        site.store.pending.save(Pending("reset", None, site.host.system.boot_id()))
        for leftover in undoing:
            # One pod that will not end must not keep the node from being reset.
            leftover.optional = leftover.undo.stage == Stage.PODS
        steps = run.engine(undoing).converge()
        if error := steps.failure():
            run.journal.close()
            return Result(spec, steps, error, "run the command again to go on from here")
        site.log.write("reset done")
        _remove_state(site)
    for lock in (LOCK, QUEUE):
        with suppress(OSError):  # another run may have opened it
            site.host.files.remove(lock)
    awaited = [f"delete the Node with `kubectl delete node {spec.node_name}`"] if spec else []
    own = [directory for directory in site.host.system.program().directories if directory.parent == OWN_PROGRAMS]
    awaited += [f"delete {directory.parent}, which holds the winnode that ran this" for directory in own]
    return Result(spec, steps, summary="the machine is reset; logs and Windows features stay", awaited=awaited)


def _remove_state(site: Site) -> None:
    """The record of the reset goes last, so that a stored spec is never found without it."""
    files, pending = site.host.files, site.store.pending
    for name in files.names(STATE):
        if STATE / name not in (OWN_LOGS, LOCK, QUEUE, pending.path) and (info := files.stat(STATE / name)):
            (files.remove_tree if info.is_directory else files.remove)(STATE / name)
    pending.delete()
