from collections.abc import Callable
from dataclasses import dataclass, field

from winnode.spec.machine import Timeouts
from winnode.spec.scalars import seconds


@dataclass(frozen=True)
class FetchSettings:
    proxy: str | None = field(default=None, repr=False)
    exempt: tuple[str, ...] = ()  # NO_PROXY rules
    extra_ca: str | None = None
    stall: float = seconds(Timeouts().stall)  # before a silent connection is dropped
    deadline: float = seconds(Timeouts().download)  # for one package
    # The Authorization value for one of a package's own addresses. It never follows a redirect.
    authorize: Callable[[str], str | None] | None = None
    archive: str | None = None  # the path of an offline archive, which is tried before the network
