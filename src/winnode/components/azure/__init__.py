"""What only a node on Azure has, and Docker, which only Azure's scripts install."""

from winnode.components.azure.azure_cni import azure_cni
from winnode.components.azure.cloud_config import cloud_config
from winnode.components.azure.hosts import hosts_line
from winnode.components.azure.kubenet import kubenet
from winnode.components.azure.takeover import takeover
from winnode.components.docker import docker
from winnode.resources.base import Component

COMPONENTS: list[Component] = [takeover, docker, cloud_config, hosts_line, azure_cni, kubenet]
