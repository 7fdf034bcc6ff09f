"""What a company network asks of a node."""

from winnode.resources.base import Component

COMPONENTS: list[Component] = []
