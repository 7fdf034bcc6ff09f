"""Frees the disk space that a finished run no longer needs. What cannot go now goes after the next run."""

from contextlib import suppress

from winnode.operations.run import Run
from winnode.resources.artifact import Artifact
from winnode.resources.replacing import sweep


def delete_replaced_programs(run: Run) -> None:
    with suppress(OSError):
        for directory in {place for artifact in _artifacts(run) for place, _ in artifact.places()}:
            sweep(run.context(), directory)


def prune_cache(run: Run) -> None:
    with suppress(OSError):
        run.fetcher.prune([artifact.wanted(run.context(artifact)) for artifact in _artifacts(run)])


def _artifacts(run: Run) -> list[Artifact]:
    return [resource for resource in run.resources if isinstance(resource, Artifact)]
