from typing import NamedTuple

from winnode.spec.layer import Key


class Finding(NamedTuple):
    """What a rule has against a spec."""

    key: str | Key
    reason: str
    others: tuple[str, ...] = ()  # the other keys that it rests on
