from contextlib import ExitStack

from winnode.operations.checks import check
from winnode.operations.redo import distrust, remove_pod_network
from winnode.operations.result import Result
from winnode.operations.run import Run
from winnode.operations.site import Site
from winnode.operations.transition import Transition, previous_spec
from winnode.sources.timeouts import timeouts_in
from winnode.spec.layer import Layer
from winnode.spec.scalars import seconds
from winnode.state.store import Pending, stored_form


def lock_timeout(layers: list[Layer]) -> float:
    """The lock is taken before the stored spec can be trusted to stay as it is."""
    return seconds(timeouts_in(layers).lock)


def join(
    site: Site, layers: list[Layer], *, over_stored: bool = False, may_reboot: bool = False, redo: bool = False
) -> Result:
    with ExitStack() as held:
        # On a new machine the lock would be the first change, so bad input must be found before it is taken.
        is_new = not (site.store and site.has_state())
        if not is_new:
            held.enter_context(site.locked(lock_timeout(layers)))
        spec = site.discover([site.stored_layer(layers), *layers] if over_stored else layers)
        run = Run(site, spec)
        check(run, previous_spec(site, finished=False))
        if is_new:
            held.enter_context(site.locked(seconds(spec.timeouts.lock)))
            run = Run(site, spec)
        pending = Pending("join", stored_form(spec), site.host.system.boot_id(), may_reboot=may_reboot)
        if redo and previous_spec(site):
            distrust(run)
            return Transition(run, pending).go(lambda: remove_pod_network(run))
        return Transition(run, pending).go()
