from collections.abc import Callable
from dataclasses import dataclass, field


@dataclass(frozen=True)
class FetchSettings:
    proxy: str | None = field(default=None, repr=False)
    exempt: tuple[str, ...] = ()  # NO_PROXY rules
    extra_ca: str | None = None
    stall: float = 30.0  # seconds before a silent connection is dropped
    deadline: float = 1800.0  # seconds for one package
    # The Authorization value for one of a package's own addresses. It never follows a redirect.
    authorize: Callable[[str], str | None] | None = None
    archive: str | None = None  # the path of an offline archive, which is tried before the network
