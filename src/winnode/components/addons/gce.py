"""Programs that only a GCE node has a use for."""

from collections.abc import Iterator

from winnode.components import tags
from winnode.components.programs import NEEDED, program
from winnode.model.errors import InvalidInput
from winnode.resources.base import NodeResource
from winnode.resources.profile import ProfileImport
from winnode.spec import NodeSpec
from winnode.spec.addons import GKE_RELEASES
from winnode.spec.base import Program

_PLUGIN = "gke-exec-auth-plugin"


def pd_tools(spec: NodeSpec) -> Iterator[NodeResource]:
    settings = spec.addons.gce_pd_tools
    if not settings.enabled:
        return
    url = f"{GKE_RELEASES}/config/gce-tools/master/GetGcePdName/GetGcePdName.dll"
    given = Program(download=settings.download)
    module = program("GetGcePdName", given, spec.paths.root, ["GetGcePdName.dll"], version="", url=url, optional=True)
    yield module
    yield ProfileImport(module.programs[0], needs=[module], optional=True)


def exec_auth_plugin(spec: NodeSpec) -> Iterator[NodeResource]:
    settings = spec.addons.exec_auth_plugin
    if not settings.enabled:
        return
    if not settings.download.urls:
        raise InvalidInput(["addons.execAuthPlugin.download.urls: missing; the plugin has no usual address"])
    yield program(
        _PLUGIN,
        Program(download=settings.download),
        spec.paths.bin,
        [f"{_PLUGIN}.exe"],
        version="",
        url="",
        priority=NEEDED,
        tags=[tags.BEFORE_KUBELET],
    )
    if settings.license.urls and spec.paths.licenses:
        given, name = Program(download=settings.license), f"LICENSE_{_PLUGIN}.txt"
        yield program(f"{_PLUGIN}'s licence", given, spec.paths.licenses, [name], version="", url="", optional=True)
