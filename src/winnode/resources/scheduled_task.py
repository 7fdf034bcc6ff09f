from typing import ClassVar

from winnode.model.resource import OK, Observation, Watch, different
from winnode.resources.base import Context, NodeResource, Undo


class DisabledTask(NodeResource):
    """Disabled, where it exists."""

    kind = "disabled task"
    watch: ClassVar[Watch] = "never"

    name: str

    @property
    def subject(self) -> str:
        return self.name

    def observe(self, context: Context) -> Observation:
        return different("enabled") if context.host.tasks.is_enabled(self.name) else OK

    def apply(self, context: Context, seen: Observation) -> None:
        context.claim(TaskUndo(self.name))
        context.host.tasks.set_enabled(self.name, False)


class TaskUndo(Undo, tag="disabled-task"):
    name: str

    @property
    def key(self) -> str:
        return f"task {self.name}"

    def undo(self, context: Context) -> None:
        if context.host.tasks.is_enabled(self.name) is False:
            context.host.tasks.set_enabled(self.name, True)
