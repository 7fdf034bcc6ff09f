"""Frees the disk space that a finished run no longer needs. What cannot go now goes after the next run."""

from contextlib import suppress

from winnode.operations.run import Run
from winnode.resources.replacing import sweep


def delete_replaced_programs(run: Run) -> None:
    with suppress(OSError):
        for directory in {place for artifact in run.artifacts for place, _ in artifact.places()}:
            sweep(run.context(), directory)


def prune_cache(run: Run) -> None:
    with suppress(OSError):
        run.fetcher.prune([artifact.wanted(run.context(artifact)) for artifact in run.artifacts])
