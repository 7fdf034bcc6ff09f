"""Owners and DACLs, with inheritance. Each is kept in an extended attribute, so it moves and dies with its file."""

import errno
import os
import re

from winnode.host.errors import HostError

ATTRIBUTE = "user.sddl"
# As on a new Windows Server: users read everywhere, and add files to any folder that inherits from the drive.
SYSTEM_FOLDER = "O:SYD:P(A;OICI;FA;;;SY)(A;OICI;FA;;;BA)(A;OICIIO;GA;;;CO)(A;OICI;0x1200a9;;;BU)"
DRIVE = SYSTEM_FOLDER + "(A;CI;0x6;;;BU)"
SYSTEM_FOLDERS = ("windows", "Program Files")


def _parts(sddl):
    """The owner, whether the DACL is protected (None without a DACL), and its own entries."""
    owner, dacl, flags = re.match(r"(?:O:(S-[\d-]+|\w\w))?(D:(\w*))?", sddl).groups()
    entries = [entry.split(";") for entry in re.findall(r"\((.*?)\)", sddl)]
    return owner, dacl and "P" in flags, entries


def _stored(path):
    try:
        return os.getxattr(path, ATTRIBUTE).decode()
    except OSError as error:
        if error.errno != errno.ENODATA:
            raise
    if path.name == "drive_c" or path == path.parent:
        return DRIVE
    return SYSTEM_FOLDER if path.parent.name == "drive_c" and path.name in SYSTEM_FOLDERS else _completed(path, "")


def _completed(path, sddl):
    owner, protected, entries = _parts(sddl)
    entries = [entry for entry in entries if "ID" not in re.findall("..", entry[1])]
    for kind, flags, *rest in [] if protected else _parts(_stored(path.parent))[2]:
        passed_on = [flag for flag in re.findall("..", flags) if flag in ("OI", "CI")]
        if path.is_dir() and passed_on:
            entries.append([kind, "".join(passed_on) + "ID", *rest])
        elif "OI" in passed_on:
            entries.append([kind, "ID", *rest])
    return f"O:{owner or 'BA'}D:{'P' if protected else ''}" + "".join(f"({';'.join(entry)})" for entry in entries)


def _store(path, sddl):
    os.setxattr(path, ATTRIBUTE, _completed(path, sddl).encode())


class Dacls:
    def __init__(self, locate):
        self._locate = locate

    def _existing(self, name):
        if not (path := self._locate(name)).exists():
            raise HostError("GetNamedSecurityInfo", 2)
        return path

    def security(self, name):
        return [_stored(self._existing(name))]

    def created(self, name, sddl):
        _store(self._existing(name), sddl)

    def set_security(self, name, sddl):
        path = self._existing(name)
        old_owner, old_dacl = re.match(r"(O:.*?)(D:.*)", _stored(path)).groups()
        owner, protected, _ = _parts(sddl)
        _store(path, ("" if owner else old_owner) + sddl + (old_dacl if protected is None else ""))
        for child in sorted(path.rglob("*")):
            _store(child, _stored(child))
