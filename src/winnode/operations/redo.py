"""`join --redo`: does again even what looks right."""

from msgspec.structs import replace

from winnode.operations.run import Run
from winnode.resources.foreign_service import ForeignService
from winnode.resources.hns_network import Network, Switch, remove_network
from winnode.resources.service import OWN_SERVICE, Service


def distrust(run: Run) -> None:
    """Makes each fetched program count as damaged, and each service as due for a restart."""
    fetched = [(each, found) for each in run.artifacts if (found := each.installed(run.context(each))) and found.hash]
    # If a package cannot be had, nothing has changed yet.
    for artifact, _ in fetched:
        if not artifact.optional:
            run.fetcher.stage(artifact.wanted(run.context(artifact)), run.progress)
    for artifact, installed in fetched:
        run.journal.set_note(artifact.id, replace(installed, files=dict.fromkeys(installed.files, (-1, -1))))
    services = [each for each in run.resources if isinstance(each, Service | ForeignService)]
    run.journal.mark_stale([service.id for service in services if service.name != OWN_SERVICE], "--redo")


def remove_pod_network(run: Run) -> None:
    """The switch stays, since losing it would cut off whoever asked."""
    for network in run.resources:
        if isinstance(network, Network) and not isinstance(network, Switch):
            remove_network(run.context(network), network.name, network.used_by, network.client)
