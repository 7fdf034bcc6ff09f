"""The `winnode` service: it finishes runs that were cut off, builds the node at boot, and repairs it."""
