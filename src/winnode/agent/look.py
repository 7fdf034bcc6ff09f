"""Looks at the node without the lock."""

from winnode.agent.mender import Mender
from winnode.model.resource import Observation
from winnode.resources.hns_network import HnsProcess
from winnode.resources.routes import KeptRoutes, OnLinkRoute
from winnode.resources.service import Service
from winnode.resources.system_service import Running

# While no service changes its state or process, and no route changes, these stay as they were between full looks.
_GLANCED = (Service, Running, HnsProcess, KeptRoutes, OnLinkRoute)


class Lookout:
    def __init__(self, mender: Mender) -> None:
        self._mender = mender
        self._resources = resources = mender.graph.resources
        self._fast = [name for name, resource in resources.items() if resource.watch != "slow"]
        self._unglanced = [name for name in self._fast if not isinstance(resources[name], _GLANCED)]
        self._services = [each.name for each in resources.values() if isinstance(each, Service | Running)]
        self._last_glance: object = None
        self._looked: set[str] = set()
        self._usable: dict[str, bool] = {}
        self.faults: dict[str, Observation] = {}  # what was not ok when it was last looked at

    def finds_work(self, *, full: bool) -> bool:
        """Whether a pass would mend something now."""
        before, self._last_glance = self._last_glance, self._glance()
        full |= before != self._last_glance
        self._looked.clear()
        self._usable.clear()
        urgent = self._fast if full or self.faults.keys() & self._fast else self._unglanced
        if self._can_mend([name for name in urgent if self._fault(name)]):
            return True
        # What lacks a requirement is not looked at: asking a runtime that is down can take long.
        return full and self._can_mend(
            [name for name in self._resources if not self._is_usable(name) or self._fault(name)]
        )

    def is_whole(self) -> bool:
        return all(fault.usable or self._resources[name].optional for name, fault in self.faults.items())

    def _can_mend(self, broken: list[str]) -> bool:
        """Whether one of them, or of what holds them up, may be mended now."""
        held, traced = self._mender.held(), set(broken)
        while broken:
            name = broken.pop()
            blockers = {other for other in self._mender.graph.required[name] if not self._is_usable(other)}
            if not blockers and name not in held and (fault := self._fault(name)) and fault.state != "unknown":
                return True
            broken += blockers - traced
            traced |= blockers
        return False

    def _glance(self) -> object:
        """Cheap, and it changes with most faults: a lost network or endpoint takes its routes along."""
        host = self._mender.run.site.host
        try:
            return [host.services.status(name) for name in self._services], host.net.routes()
        except OSError as error:
            return str(error)

    def _fault(self, name: str) -> Observation | None:
        if name not in self._looked:
            self._looked.add(name)
            if (seen := self._mender.observe(self._resources[name])).is_ok:
                self.faults.pop(name, None)
            else:
                self.faults[name] = seen
        return self.faults.get(name)

    def _is_usable(self, name: str) -> bool:
        if name not in self._usable:
            reached = all(map(self._is_usable, self._mender.graph.required[name]))
            self._usable[name] = reached and ((fault := self._fault(name)) is None or fault.usable)
        return self._usable[name]
