from typing import ClassVar

from winnode.model.resource import OK, Observation, Role, Watch, different
from winnode.resources.base import Context, NodeResource


class WindowsVersion(NodeResource):
    """Puts the version and hotfixes in the log, whenever the version is new. Listing hotfixes takes seconds."""

    kind = "Windows version"
    role: ClassVar[Role] = "fact"
    watch: ClassVar[Watch] = "never"

    def observe(self, context: Context) -> Observation:
        version = _version(context)
        if context.journal.note(self.id, str) == version:
            return OK
        try:
            hotfixes = ", ".join(context.host.system.hotfixes()) or "none"
        except OSError as error:
            hotfixes = f"not known ({error})"
        return different(f"{version}; hotfixes: {hotfixes}")

    def apply(self, context: Context, seen: Observation) -> None:
        context.journal.set_note(self.id, _version(context))


def _version(context: Context) -> str:
    machine = context.host.system.machine()
    return f"{machine.product}, build {machine.build}.{machine.revision}"
