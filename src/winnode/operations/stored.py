"""The stored spec as a source, under a user's changes."""

from winnode.model.errors import InputError
from winnode.spec import NodeSpec
from winnode.spec.conform import conform
from winnode.spec.document import to_document
from winnode.spec.layer import Layer

_PROGRAMS = ("kubernetes", "runtime", "runtime.crictl", "runtime.criDockerd", "network.cni")
_UNSET = object()


def beneath(spec: NodeSpec, above: list[Layer]) -> Layer:
    """An old download never passes for a new version, nor an old hash for a new download."""
    stored = Layer("the stored spec", to_document(spec, secrets=True))
    changes = [conform(layer, set()) for layer in above]

    def asked(key: str) -> object:
        return next((value for layer in reversed(changes) if (value := layer.get(key, _UNSET)) is not _UNSET), _UNSET)

    for program in (*_PROGRAMS, *(f"addons.{name}" for name in stored.get("addons", {}))):
        download, version = f"{program}.download", f"{program}.version"
        urls = asked(f"{download}.urls")
        if urls is not _UNSET and urls != stored.get(f"{download}.urls"):
            stored.set(download, None)
        elif asked(version) not in (_UNSET, stored.get(version)) and asked(download) is _UNSET:
            if stored.get(f"{download}.urls"):
                raise InputError(
                    "download-needed",
                    f"{version} changes, but {download} is still the old release",
                    fix=f"also set {download}.urls, or --set {download}=null for the publisher's own address",
                )
            if stored.get(download):
                stored.set(download, None)
    return stored
