"""What only a node on Azure has."""

from winnode.resources.base import Component

COMPONENTS: list[Component] = []
