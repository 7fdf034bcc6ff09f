"""The host protocols, on the simulated machine."""
