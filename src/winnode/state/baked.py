"""What `winnode bake` tells a later join."""

from collections.abc import Callable

from msgspec import Struct

from winnode.host.files import Files
from winnode.state.record import Record


class Baked(Struct):
    kubernetes: str


def baked_record(files: Files, warn: Callable[[str], None]) -> Record[Baked]:
    return Record(files, "baked", Baked, warn)
