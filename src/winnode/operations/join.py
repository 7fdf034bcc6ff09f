from contextlib import ExitStack

from winnode.operations.checks import check
from winnode.operations.result import Result
from winnode.operations.run import Run
from winnode.operations.site import Site
from winnode.operations.transition import Transition, previous_spec
from winnode.sources import assemble
from winnode.spec.layer import Layer
from winnode.spec.machine import Timeouts
from winnode.spec.scalars import seconds
from winnode.state.store import Pending, stored_form


def lock_timeout(layers: list[Layer]) -> float:
    """The lock is taken before the stored spec can be trusted to stay as it is."""
    given = [
        Layer(layer.origin, {"timeouts": layer.values["timeouts"]}) for layer in layers if "timeouts" in layer.values
    ]
    return seconds((assemble(given).timeouts if given else Timeouts()).lock)


def join(site: Site, layers: list[Layer], *, over_stored: bool = False, may_reboot: bool = False) -> Result:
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
        return Transition(run, pending).go()
