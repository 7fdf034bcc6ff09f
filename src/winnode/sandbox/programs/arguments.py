"""Command lines in the style of Go programs."""

from collections.abc import Collection, Sequence

from winnode.sandbox.programs.context import Fatal

_REPEATABLE = ("feature-gates", "node-labels", "register-with-taints")


def parse(words: Sequence[str], switches: Collection[str] = ()) -> tuple[dict[str, str], list[str]]:
    """Flags by name, and the other words. A flag with no `=` takes the next word, unless it is one of `switches`."""
    flags: dict[str, str] = {}
    others = []
    rest = list(words)
    while rest:
        word = rest.pop(0)
        if not word.startswith("-"):
            others.append(word)
            continue
        name, equals, value = word.lstrip("-").partition("=")
        name = name.replace("_", "-")
        if not equals:
            value = "true" if name in switches or not rest or rest[0].startswith("-") else rest.pop(0)
        flags[name] = f"{flags[name]},{value}" if name in flags and name in _REPEATABLE else value
    return flags, others


def is_on(flags: dict[str, str], name: str, default: bool = False) -> bool:
    value = flags.get(name, str(default)).lower()
    if value not in ("1", "t", "true", "0", "f", "false"):
        raise Fatal(f"invalid argument {value!r} for --{name}")
    return value in ("1", "t", "true")


def pairs(text: str) -> dict[str, str]:
    return {name.strip(): value.strip() for name, _, value in (each.partition("=") for each in text.split(",") if each)}
