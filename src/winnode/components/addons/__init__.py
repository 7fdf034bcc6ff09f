"""What a node can do without. One that fails leaves the node Ready, and degraded."""

from winnode.components.addons.csi_proxy import csi_proxy
from winnode.resources.base import Component

COMPONENTS: list[Component] = [csi_proxy]
