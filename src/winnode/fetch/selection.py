"""Which members a package wants. Publishers lay archives out differently, so a name matches at any depth."""

from collections.abc import Collection
from fnmatch import fnmatchcase

from winnode.fetch.members import Members
from winnode.fetch.package import Package


def is_wanted(package: Package, member: str) -> bool:
    return any(_is(member, name) for name in package.required) or _is_optional(package, member)


def chosen(package: Package, members: Collection[str], judge: Members) -> set[str]:
    """Of several members with one required name, the shallowest."""
    kept: set[str] = set()
    rivals: set[str] = set()
    for name in package.required:
        found = sorted((member.count("/"), member) for member in members if _is(member, name))
        if not found:
            raise judge.error("archive-incomplete", "lacks a file", f"it has no {name}")
        if len(found) > 1 and found[0][0] == found[1][0]:
            raise judge.error("archive-ambiguous", f"has {name} twice", f"as {found[0][1]!a} and {found[1][1]!a}")
        kept.add(found[0][1])
        rivals.update(member for _, member in found)
    return kept | (set(members) - rivals)


def _is(member: str, name: str) -> bool:
    return f"/{member}".lower().endswith(f"/{name}".lower())


def _is_optional(package: Package, member: str) -> bool:
    return any(fnmatchcase(f"/{member}".lower(), f"*/{pattern}".lower()) for pattern in package.optional)
