from collections.abc import Iterator

from winnode.components import tags
from winnode.components.kubernetes import kubernetes
from winnode.resources.artifact import Artifact
from winnode.resources.base import NodeResource
from winnode.resources.licenses import Licenses
from winnode.spec import NodeSpec


def licenses(spec: NodeSpec) -> Iterator[NodeResource]:
    if spec.paths.licenses:
        release = next(resource for resource in kubernetes(spec) if isinstance(resource, Artifact))
        path = spec.paths.licenses / "LICENSES_kubernetes"
        # It reads the whole archive again, which can go on while kubelet starts, but not before.
        yield Licenses(release, path, needs=[release], after=[tags.WISHED_BY_KUBELET], optional=True, bakeable=True)
