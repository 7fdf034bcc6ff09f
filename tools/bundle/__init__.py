"""Builds, on Linux, the self-contained winnode for a Windows Server that has no Python."""
