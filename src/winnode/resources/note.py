from typing import ClassVar

from winnode.model.resource import Observation, Role, Watch
from winnode.resources.base import Context, NodeResource


class Note(NodeResource):
    """Something that the user should know about the spec, such as a flag that was dropped."""

    kind = "note"
    role: ClassVar[Role] = "fact"
    watch: ClassVar[Watch] = "never"

    text: str

    @property
    def subject(self) -> str:
        return self.text

    def observe(self, context: Context) -> Observation:
        return Observation("ok", note=self.text)
