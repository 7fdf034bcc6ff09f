"""A simulated Windows Server, kept in a directory."""

from winnode.sandbox.box import Sandbox

__all__ = ["Sandbox"]
