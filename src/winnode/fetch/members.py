"""Which entries an archive may hold. Every entry is judged, wanted or not."""

import re

from winnode.fetch.verifying import BadArchive

MAX_ENTRIES = 50_000
MAX_NAME = 512
MAX_INDEX = 4 << 20  # bytes of names and other headers
MAX_EXPANDED = 16 << 30
MAX_RATIO, RATIO_FROM = 100, 256 << 20

_DEVICE = re.compile(r"(con|conin\$|conout\$|prn|aux|nul|(com|lpt)[0-9¹²³]) *(\.|$)", re.IGNORECASE)
_UNWRITABLE = re.compile(r'[<>"|?*\x00-\x1f\ud800-\udfff]|[. ]$')


class Members:
    def __init__(self, package: str) -> None:
        self._package = package
        self._entries = self._declared = 0
        self._files: set[int] = set()  # hashes, so that deep names cost little memory
        self._directories: set[int] = set()

    def admit(self, entry: str, size: int, *, directory: bool, special: bool) -> str:
        """The entry's name, with `/` between its parts."""
        self._entries += 1
        self._declared += size
        parts = [part for part in entry.replace("\\", "/").split("/") if part not in ("", ".")]
        if problem := _problem(entry, parts) or ("is a link or a special file" if special else ""):
            raise self._unsafe(entry, problem)
        if size < 0 or not (parts or directory):
            raise self._unsafe(entry, "has no name or no size")
        paths = [0]
        for part in parts:
            paths.append(hash((paths[-1], part.upper())))
        above = paths if directory else paths[:-1]
        if self._files.intersection(paths) or (not directory and paths[-1] in self._directories):
            raise self._unsafe(entry, "collides with another entry on Windows, which ignores letter case")
        self._directories.update(above)
        if not directory:
            self._files.add(paths[-1])
        if max(self._entries, len(self._directories)) > MAX_ENTRIES:
            raise self.too_large(f"it has more than {MAX_ENTRIES} entries")
        if self._declared > MAX_EXPANDED:
            raise self.too_large(f"with {entry!a} it expands to more than {MAX_EXPANDED >> 30} GiB")
        return "/".join(parts)

    def check_expansion(self, packed: int, expanded: int) -> None:
        if expanded > min(MAX_EXPANDED, max(RATIO_FROM, packed * MAX_RATIO)):
            raise self.too_large(f"{packed} bytes of it expand to {expanded}")

    def check_index(self, size: int) -> None:
        if not 0 <= size <= MAX_INDEX:
            raise self.too_large(f"its headers take more than {MAX_INDEX >> 20} MiB")

    def too_large(self, cause: str) -> BadArchive:
        return self.error("archive-too-large", "is over a limit", cause)

    def error(self, name: str, what: str, cause: str) -> BadArchive:
        fix = "check that the address is that of the publisher's Windows release"
        return BadArchive(name, f"the archive of {self._package} {what}", cause=cause, fix=fix)

    def _unsafe(self, entry: str, problem: str) -> BadArchive:
        return self.error("archive-unsafe", "is refused", f"the entry {entry[:200]!a} {problem}")


def _problem(entry: str, parts: list[str]) -> str:
    if len(entry) > MAX_NAME:
        return f"has a name of more than {MAX_NAME} characters"
    if entry.startswith(("/", "\\")):
        return "has an absolute or UNC path"
    if ".." in parts:
        return "leads out of its directory"
    if ":" in entry:
        return "names a drive or an alternate data stream"
    if any(_DEVICE.match(part) for part in parts):
        return "names a device"
    if any(_UNWRITABLE.search(part) for part in parts):
        return "has a name that Windows does not allow"
    return ""
