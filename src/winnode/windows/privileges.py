"""Administrators hold their privileges switched off."""

import win32api
import win32security

from winnode.windows.errors import host_errors


def enable_privileges(*names: str) -> None:
    """One that we do not hold is passed over, and the call that needs it fails."""
    with host_errors(", ".join(names)):
        access = win32security.TOKEN_ADJUST_PRIVILEGES | win32security.TOKEN_QUERY
        token = win32security.OpenProcessToken(win32api.GetCurrentProcess(), access)
        wanted = [(win32security.LookupPrivilegeValue("", name), win32security.SE_PRIVILEGE_ENABLED) for name in names]
        win32security.AdjustTokenPrivileges(token, False, wanted)  # type: ignore[arg-type]
