"""Runs a graph of resources concurrently. It knows no particular kind."""
