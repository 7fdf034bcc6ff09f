"""What a company network asks of a node."""

from winnode.components.company import registries
from winnode.resources.base import Component

COMPONENTS: list[Component] = [registries.registries]
