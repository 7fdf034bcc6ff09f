"""The typed NodeSpec, its validation and its JSON Schema."""

from winnode.spec.node import NodeSpec

__all__ = ["NodeSpec"]
