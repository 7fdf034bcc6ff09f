from collections.abc import Collection

from winnode.sources.fields import Fields
from winnode.spec.layer import nearest, shown, spelt

_MOST_KEYS = 1000


def refuse_near_misses(fields: Fields, known: Collection[str], likeness: float = 0.9) -> None:
    """For a map that may hold others' keys too: only a known key given twice, or a near miss of an absent one."""
    absent, seen = [name for name in known if name not in fields], set()
    for key in [*fields.values][:_MOST_KEYS]:
        if name := spelt(key, known):
            if name in seen:
                fields.refuse(name, "given twice")
            seen.add(name)
        elif (near := nearest(key, absent, likeness)) and abs(len(near) - len(key)) < 2:
            fields.refuse(shown(key), f"unknown key; did you mean {near}?")
