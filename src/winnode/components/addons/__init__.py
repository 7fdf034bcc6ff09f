"""What a node can do without. One that fails leaves the node Ready, and degraded."""

from winnode.components.addons.csi_proxy import csi_proxy
from winnode.components.addons.fluent_bit import fluent_bit
from winnode.components.addons.gce import exec_auth_plugin, pd_tools
from winnode.components.addons.host_settings import defender, host_settings
from winnode.components.addons.licenses import licenses
from winnode.components.addons.log_rotation import log_rotation
from winnode.components.addons.pigz import pigz
from winnode.components.addons.problem_detector import problem_detector
from winnode.components.addons.ssh import open_ssh
from winnode.components.addons.stackdriver import stackdriver
from winnode.resources.base import Component

COMPONENTS: list[Component] = [
    exec_auth_plugin,
    host_settings,
    defender,
    csi_proxy,
    pigz,
    problem_detector,
    fluent_bit,
    stackdriver,
    open_ssh,
    pd_tools,
    licenses,
    log_rotation,
]
