"""Whether a directory that is already there may hold programs or secrets of SYSTEM."""

from contextlib import suppress
from pathlib import PureWindowsPath

from winnode.host.files import Access, Files
from winnode.model.errors import InputError


def require_trusted(files: Files, path: PureWindowsPath, *, contents: bool) -> None:
    """With `contents`, looks inside wherever ordinary users could have put something."""
    info = files.stat(path)
    if info is None:
        return
    if info.is_link:
        raise _untrusted(path, "it is a link to another place")
    security = files.security(path)
    if not security.owner_trusted:
        raise _untrusted(path, "it belongs to an ordinary user, who could change what SYSTEM runs")
    if contents and info.is_directory and security.others_write:
        for name in files.names(path):
            require_trusted(files, path / name, contents=True)


def make_private_directory(files: Files, path: PureWindowsPath) -> None:
    with suppress(FileExistsError):
        if files.stat(path) is None:
            files.make_directory(path, Access.PRIVATE)
    require_trusted(files, path, contents=True)
    if not files.security(path).satisfies(Access.PRIVATE):
        files.set_access(path, Access.PRIVATE)


def _untrusted(path: PureWindowsPath, cause: str) -> InputError:
    return InputError("untrusted-path", f"{path} cannot be trusted", cause=cause, fix="look at it, then remove it")
