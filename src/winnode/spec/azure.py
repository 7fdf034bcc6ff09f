"""What only a node on Azure has."""

from winnode.spec.base import Section


class Azure(Section):
    """The Azure cloud provider's settings."""
