from pathlib import PureWindowsPath
from typing import ClassVar

from winnode.model.resource import OK, Observation, Role, Watch, absent
from winnode.resources.base import Context, NodeResource


class Flush(NodeResource):
    """Writes a volume's cache to its disk, once."""

    kind = "flush"
    role: ClassVar[Role] = "action"
    watch: ClassVar[Watch] = "never"

    path: PureWindowsPath

    @property
    def subject(self) -> str:
        return self.path.drive

    def observe(self, context: Context) -> Observation:
        return OK if context.journal.note(self.id, bool) else absent()

    def apply(self, context: Context, seen: Observation) -> None:
        context.host.files.flush_volume(self.path)
        context.journal.set_note(self.id, True)
