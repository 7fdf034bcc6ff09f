"""What both container runtimes share: the client, and the images."""

from collections.abc import Iterator

from winnode.components import tags
from winnode.resources.base import NodeResource
from winnode.resources.image import Image
from winnode.resources.pods import Pods
from winnode.resources.runtime_client import RuntimeClient
from winnode.spec import NodeSpec

CLIENT = "the runtime's client"


def runtime_client(spec: NodeSpec) -> RuntimeClient:
    return RuntimeClient(str(spec.paths.bin / "crictl.exe"), spec.runtime_endpoint)


def images(spec: NodeSpec) -> Iterator[NodeResource]:
    client = runtime_client(spec)
    # The first switch would cut a pull.
    needs, after = [tags.RUNTIME, CLIENT], [tags.SWITCH]
    pause = Image(spec.runtime.pause_image or "", client, needs=needs, after=after, bakeable=True)
    yield pause
    for name in dict.fromkeys(spec.runtime.images):
        if name != pause.name:
            yield Image(name, client, needs=needs, after=[*after, pause], optional=True, bakeable=True)
    yield Pods(client, spec.runtime.name, tags=[tags.BEFORE_KUBELET])
