"""When the node's certificates end."""

import base64
import re
from collections.abc import Callable, Iterator
from contextlib import suppress

from msgspec import Struct

from winnode.host import Host
from winnode.kube.certificates import expiry
from winnode.spec import NodeSpec

CLIENT = "kubelet client"
_EMBEDDED = re.compile(rb"""client-certificate-data["']?:\s*["']?([A-Za-z0-9+/=]+)""")
_DAY_SECONDS = 86400


class Lifetime(Struct, rename="camel"):
    name: str
    days_left: int | None  # negative once it has ended; None if it cannot be read

    @property
    def is_usable(self) -> bool:
        return self.days_left is not None and self.days_left >= 0

    def __str__(self) -> str:
        if self.days_left is None:
            return f"{self.name} is damaged"
        return f"{self.name} has {self.days_left} days left" if self.is_usable else f"{self.name} has expired"


def lifetimes(host: Host, spec: NodeSpec) -> Iterator[Lifetime]:
    """Of those that exist. The kubeconfig is not loaded, since that can run a credential plugin."""
    read, pki = host.files.read, spec.paths.pki
    found: dict[str, Callable[[], bytes | None]] = {
        CLIENT: lambda: read(pki / "kubelet-client-current.pem") or _embedded(read(spec.paths.kubeconfig) or b""),
        "kubelet server": lambda: read(pki / "kubelet-server-current.pem"),
        "cluster CA": lambda: read(spec.paths.ca),
    }
    for name, load in found.items():
        days = None
        with suppress(OSError, ValueError):
            if (pem := load()) is None:
                continue
            days = int((expiry(pem) - host.clock.now()) // _DAY_SECONDS)
        yield Lifetime(name, days)


def _embedded(kubeconfig: bytes) -> bytes | None:
    found = _EMBEDDED.search(kubeconfig)
    return base64.b64decode(found[1]) if found else None
