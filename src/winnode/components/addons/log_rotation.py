from collections.abc import Iterator

from winnode.components import tags
from winnode.components.addons.problem_detector import detector_logs
from winnode.resources.base import NodeResource
from winnode.resources.log_rotation import LogRotation
from winnode.spec import NodeSpec
from winnode.spec.paths import OWN_LOGS
from winnode.spec.scalars import seconds


def log_rotation(spec: NodeSpec) -> Iterator[NodeResource]:
    """kubelet rotates containers' logs itself."""
    logs = spec.logs
    yield LogRotation(
        [OWN_LOGS, spec.paths.logs, detector_logs(spec)],
        logs.rotate_megabytes << 20,
        seconds(logs.rotate_age),
        logs.keep,
        logs.total_megabytes << 20,
        after=[tags.JOINED],  # until then a failure is explained by a log's last lines
        optional=True,
    )
