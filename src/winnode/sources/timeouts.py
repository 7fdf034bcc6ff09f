from winnode.sources.assembly import assemble
from winnode.spec.layer import Layer
from winnode.spec.machine import Timeouts


def timeouts_in(layers: list[Layer]) -> Timeouts:
    """For the waits that come before the spec is whole."""
    given = [
        Layer(layer.origin, {"timeouts": layer.values["timeouts"]}) for layer in layers if "timeouts" in layer.values
    ]
    return assemble(given).timeouts if given else Timeouts()
