from collections.abc import Iterator

from winnode.components import tags
from winnode.model.resource import Edge
from winnode.resources.base import NodeResource
from winnode.resources.hook import Hook
from winnode.spec import NodeSpec
from winnode.spec.scalars import seconds


def hooks(spec: NodeSpec) -> Iterator[NodeResource]:
    for phase, listed in (("before", spec.hooks.before), ("after", spec.hooks.after)):
        needs: list[Edge] = [tags.JOINED] if phase == "after" else []
        for index, hook in enumerate(listed):
            marks = [tags.BEFORE_HOOKS] if phase == "before" else []
            needs = [
                resource := Hook(f"{phase}[{index}]", hook.command, seconds(hook.timeout), needs=needs, tags=marks)
            ]
            yield resource
