"""One marked line of the hosts file. Every other byte stays as it is."""

import codecs
import re
from pathlib import PureWindowsPath

from winnode.host.files import Files

HOSTS = PureWindowsPath(r"C:\Windows\System32\drivers\etc\hosts")
_MARK = "# kept by winnode"
# Latin-1 maps each byte to one character and back, whatever the bytes mean.
_CODECS = {
    codecs.BOM_UTF8: "latin-1",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
    b"": "latin-1",
}
_LINE = re.compile(r"([^\r\n]*)(\r\n|\r|\n|\Z)")


class HostsFile:
    def __init__(self, data: bytes) -> None:
        self._bom = next(bom for bom in _CODECS if data.startswith(bom))
        try:
            text = data[len(self._bom) :].decode(_CODECS[self._bom], "surrogatepass")
        except UnicodeError:
            raise OSError(f"{HOSTS} is half UTF-16; save it as UTF-8") from None
        # Each is its text and its end.
        self._lines = [(body, end) for body, end in _LINE.findall(text) if body or end]

    def __bytes__(self) -> bytes:
        return self._bom + "".join(map("".join, self._lines)).encode(_CODECS[self._bom], "surrogatepass")

    def adoptable(self, name: str) -> str | None:
        """The line that the scripts' agent wrote, while there is none of ours."""
        pattern = re.compile(rf"[0-9a-f.:]+ {re.escape(name)}", re.IGNORECASE | re.ASCII)
        return None if self._ours() else next((body for body, _ in self._lines if pattern.fullmatch(body)), None)

    def address(self, name: str) -> str | None:
        lines = [self._lines[at][0] for at in self._ours()] or [self.adoptable(name) or ""]
        return next((line.split()[0] for line in lines if _names(line, name)), None)

    def is_named_by_others(self, name: str) -> bool:
        return any(_names(body, name) for body, _ in self._lines if _MARK not in body)

    def put(self, address: str, name: str) -> None:
        line, adopted = f"{address} {name} {_MARK}", self.adoptable(name)
        places = self._ours() or [at for at, (body, _) in enumerate(self._lines) if body == adopted]
        if places:
            self._replace(places, line)
            return
        end = next((end for _, end in self._lines if end), "\r\n")
        if self._lines and not self._lines[-1][1]:
            self._lines[-1:] = [(self._lines[-1][0], end), (line, "")]
        else:
            self._lines.append((line, end))

    def release(self, original: str | None) -> None:
        self._replace(self._ours(), original)

    def _ours(self) -> list[int]:
        return [at for at, (body, _) in enumerate(self._lines) if body.rstrip().endswith(_MARK)]

    def _replace(self, places: list[int], line: str | None) -> None:
        for at in reversed(places):
            end = self._lines[at][1]
            if line is not None and at == places[0]:
                self._lines[at] = (line, end)
            elif at and not end:  # the end of the line before came with ours
                self._lines[at - 1 :] = [(self._lines[at - 1][0], "")]
            else:
                del self._lines[at]


def write(files: Files, data: bytes) -> None:
    descriptor = files.security(HOSTS).descriptor if files.stat(HOSTS) else None
    files.write(HOSTS, data)
    if descriptor is not None:
        files.restore_security(HOSTS, descriptor)


def _names(line: str, name: str) -> bool:
    return name.lower() in line.partition("#")[0].lower().split()[1:]
