"""What must hold before a run makes its first change."""

from winnode.model.errors import InputError
from winnode.operations.run import Run
from winnode.spec import NodeSpec


def check(run: Run, stored: NodeSpec | None) -> None:
    if stored and run.site.host.files.stat(stored.paths.kubeconfig):
        _require_same_identity(run.spec, stored)
    run.engine(run.resources).check()


def _require_same_identity(spec: NodeSpec, stored: NodeSpec) -> None:
    """kubelet's certificate is for one name in one cluster."""
    if spec.node_name != stored.node_name:
        cause = f"it is the Node {stored.node_name}, and the input names {spec.node_name}"
    elif spec.cluster.server != stored.cluster.server and _certificates(spec).isdisjoint(_certificates(stored)):
        cause = f"it belongs to the cluster at {stored.cluster.server}, which has another CA"
    else:
        return
    raise InputError("already-joined", "this machine has joined already", cause=cause, fix="run `winnode reset` first")


def _certificates(spec: NodeSpec) -> set[str]:
    return {"".join(block.split()) for block in (spec.cluster.ca or "").split("-----END CERTIFICATE-----")} - {""}
