"""One line in the profile that Windows PowerShell runs for all users. The rest of that file is other people's."""

import codecs
import re
from pathlib import PureWindowsPath

from winnode.model.resource import OK, Observation, absent
from winnode.resources.base import Context, NodeResource, Undo

PROFILE = PureWindowsPath(r"C:\Windows\System32\WindowsPowerShell\v1.0\profile.ps1")
_MARKS = {codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}


class ProfileImport(NodeResource):
    kind = "profile entry"

    module: PureWindowsPath

    @property
    def subject(self) -> str:
        return str(self.module)

    def observe(self, context: Context) -> Observation:
        found = context.host.files.read(PROFILE) or b""
        mentions = (_encoded(text, found).lower() for text in (str(self.module), _entry(str(self.module)).strip()))
        return OK if any(mention in found.lower() for mention in mentions) else absent()

    def apply(self, context: Context, seen: Observation) -> None:
        files = context.host.files
        found = files.read(PROFILE)
        context.claim(ProfileImportUndo(str(self.module), found is not None))
        with files.open(PROFILE, "ab") as file:
            file.write(_encoded(_entry(str(self.module)), found or b""))
            files.flush(file)


class ProfileImportUndo(Undo, tag="profile-import"):
    module: str
    had_profile: bool

    @property
    def key(self) -> str:
        return f"profile entry {self.module}"

    def undo(self, context: Context) -> None:
        files = context.host.files
        found = files.read(PROFILE) or b""
        rest = found.replace(_encoded(_entry(self.module), found), b"")
        if not rest and not self.had_profile:
            files.remove(PROFILE)
        elif rest != found:
            descriptor = files.security(PROFILE).descriptor
            files.write(PROFILE, rest)
            files.restore_security(PROFILE, descriptor)


def _entry(module: str) -> str:
    """In ASCII, since a profile with no byte order mark is read in the machine's own code page."""
    path = re.sub(r"[^ -~]", lambda letter: f"' + [char]::ConvertFromUtf32({ord(letter[0])}) + '", _quoted(module))
    return f"\r\nImport-Module -Name ({path})\r\n"


def _quoted(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def _encoded(text: str, profile: bytes) -> bytes:
    return text.encode(_MARKS.get(profile[:2], "utf-8"))
