"""Fills in what metadata, the cluster and the machine know."""

from winnode.discovery.cluster import from_cluster
from winnode.discovery.completeness import require_complete
from winnode.discovery.machine import from_machine
from winnode.discovery.surroundings import Surroundings
from winnode.sources import assemble
from winnode.spec import NodeSpec
from winnode.spec.addons import STACKDRIVER_SERVICE
from winnode.spec.layer import Layer


def discover(layers: list[Layer], around: Surroundings) -> NodeSpec:
    """What the layers say always stands. The result leaves open only the late facts."""
    spec = assemble(layers)
    around.met(spec)
    require_complete(spec, around, before_discovery=True)
    from_cluster(spec, around)
    around.met(spec)
    from_machine(spec, around)
    _choose_logging_agent(spec, around)
    require_complete(spec, around, before_discovery=False)
    return spec


def _choose_logging_agent(spec: NodeSpec, around: Surroundings) -> None:
    logging = spec.addons.logging
    if logging.enabled and not (logging.agent or logging.output) and around.host.services.config(STACKDRIVER_SERVICE):
        logging.agent = "stackdriver"
