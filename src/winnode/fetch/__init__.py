"""Verified downloads and their cache."""
