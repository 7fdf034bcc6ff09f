"""Thin commands. Only this package knows whether the host is Windows or the sandbox."""
