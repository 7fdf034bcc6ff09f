"""Command-line arguments and `k=v,k=v` lists, as maps."""

import re
from collections.abc import Iterable

from winnode.model import command_line

# Given twice, these add up. For any other flag the last one counts.
_CUMULATIVE = frozenset(
    [
        "allowed-unsafe-sysctls",
        "cluster-dns",
        "eviction-hard",
        "eviction-minimum-reclaim",
        "eviction-soft",
        "eviction-soft-grace-period",
        "feature-gates",
        "kube-reserved",
        "node-labels",
        "nodeport-addresses",
        "register-with-taints",
        "system-reserved",
        "tls-cipher-suites",
    ]
)


def split_arguments(text: str) -> list[str]:
    """By Windows rules, in which a backslash is part of a path."""
    if len(text) > command_line.MAX_LENGTH:
        raise ValueError(f"longer than the {command_line.MAX_LENGTH} characters of a Windows command line")
    line = re.sub(r"(?<!\s)\s++(?=-|$)|[\r\n]", _spaces, text)  # a pasted no-break space parts flags too
    return command_line.split(f"program {line}")[1:]


def parse_flags(arguments: Iterable[str]) -> dict[str, str]:
    """Takes `--name=value`, `--name value` and a bare `--name`, which is true."""
    flags: list[tuple[str, str]] = []
    open_flag = False
    for position, argument in enumerate(arguments, 1):
        if argument.startswith("-") and not argument[1:2].isdigit():
            name, equals, value = argument.lstrip("-").partition("=")
            flags.append((name, value if equals else "true"))
            open_flag = not equals
        elif open_flag:
            flags[-1] = (flags[-1][0], argument)
            open_flag = False
        else:
            raise ValueError(f"argument {position} is not a flag; write --name=value, and quote a value with spaces")
    return flag_map(flags)


def flag_map(flags: Iterable[tuple[str, str]]) -> dict[str, str]:
    values: dict[str, list[str]] = {}
    for name, value in flags:
        values.setdefault(name.lower(), []).append(value)
    return {name: ",".join(filter(None, each)) if name in _CUMULATIVE else each[-1] for name, each in values.items()}


def comma_list(text: str) -> list[str]:
    return [item for part in text.split(",") if (item := part.strip())]


def parse_pairs(items: Iterable[str]) -> dict[str, str]:
    return {key.strip(): value.strip() for key, _, value in (item.partition("=") for item in items)}


def without_quotes(argument: str) -> str:
    """Azure's lists hold the quotes that a command line would have taken off."""
    name, equals, value = argument.partition("=")
    return name + equals + value[1:-1] if value.startswith('"') and value.endswith('"') else argument


def _spaces(match: re.Match[str]) -> str:
    return " " * len(match[0])
