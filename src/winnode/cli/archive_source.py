"""An offline archive as a SOURCE."""

import os

from winnode import sources
from winnode.spec.layer import Layer

ZIP_MAGIC = b"PK\x03\x04"


def read_archive(shown: str, name: str) -> list[Layer]:
    """Its lock file, and where its packages are. Raises ValueError if it is no such archive."""
    from winnode.fetch.offline import read_lock

    if not os.path.isfile(name):
        raise ValueError("an archive must be a file")
    place = Layer(shown, {"kubernetes": {"archive": os.path.abspath(name)}})
    return [*sources.read(shown, read_lock(name, sources.MAX_BYTES + 1)), place]
