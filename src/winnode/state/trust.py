"""Whether a directory that is already there may hold programs or secrets of SYSTEM."""

from contextlib import suppress
from pathlib import PureWindowsPath

from winnode.host.files import Access, Files, Security
from winnode.model.errors import InputError


def require_trusted(files: Files, path: PureWindowsPath, *, contents: bool) -> list[PureWindowsPath]:
    """With `contents`, looks inside wherever ordinary users could have put something, and returns those places."""
    info = files.stat(path)
    if info is None:
        return []
    if info.is_link:
        raise _untrusted(path, "it is a link to another place")
    if require_trusted_owner(files, path).others_write and contents and info.is_directory:
        return [path, *_require_trusted_entries(files, path)]
    return []


def require_trusted_owner(files: Files, path: PureWindowsPath) -> Security:
    security = files.security(path)
    if not security.owner_trusted:
        raise _untrusted(path, "it belongs to an ordinary user, who could change what SYSTEM runs")
    return security


def close_to_others(files: Files, path: PureWindowsPath, access: Access) -> None:
    """Looks again once nobody can add to it. If it then fails, it is reopened, so that the next run looks too."""
    were_open, before = require_trusted(files, path, contents=True), files.security(path).descriptor
    files.set_access(path, access)
    try:
        for directory in were_open:
            _require_trusted_entries(files, directory)
    except InputError:
        files.restore_security(path, before)
        raise


def make_private_directory(files: Files, path: PureWindowsPath) -> None:
    with suppress(FileExistsError):
        if files.stat(path) is None:
            files.make_directory(path, Access.PRIVATE)
    require_trusted(files, path, contents=False)
    if not files.security(path).satisfies(Access.PRIVATE):
        close_to_others(files, path, Access.PRIVATE)


def _require_trusted_entries(files: Files, path: PureWindowsPath) -> list[PureWindowsPath]:
    return [place for name in files.names(path) for place in require_trusted(files, path / name, contents=True)]


def _untrusted(path: PureWindowsPath, cause: str) -> InputError:
    return InputError("untrusted-path", f"{path} cannot be trusted", cause=cause, fix="look at it, then remove it")
