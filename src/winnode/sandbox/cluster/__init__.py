"""The stand-in for a cluster, when the sandbox is offline."""
