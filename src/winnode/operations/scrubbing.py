"""Takes secrets out of text that others wrote. Those that winnode does not know are told by their place or shape."""

import codecs
import io
import json
import re
from collections.abc import Iterator
from typing import Any, BinaryIO

from winnode.model.redaction import HIDDEN, Redactor
from winnode.resources.diff import hide_sensitive
from winnode.spec.masking import BOOTSTRAP_TOKEN, mask_urls

_LONGEST_LINE = 1 << 14
_BATCH_LINES = 1000
_CUE = re.compile(r"token|secret|passw|pwd|credential|auth|key|bearer|sig=")
_AFTER_A_CUE = re.compile(
    r"(PRIVATE KEY-----|\bbearer\s|\b(?:sig|pwd)=|\bpassword\s|-(?:token|secret|password|key)[\"', ]+(?!-)).*",
    re.IGNORECASE,
)
# A key's body, a token or an encoded file. An id or a hash has no capital letter, or no small one.
_RUN = re.compile(r"[A-Za-z0-9+/]{40,}={0,2}")
_BOOTSTRAP = re.compile(BOOTSTRAP_TOKEN + r"\b")
# Each of these begins with fixed text, which is searched for ten times faster.
_ALONE = re.compile(r"\n[ \t]*[A-Za-z0-9+/]{16,}={0,2}[ \t]*$", re.MULTILINE)
_JWT = re.compile(r"eyJ[\w-]{8}[\w.-]+")
_GOOGLE_TOKEN = re.compile(r"ya29\.[\w.-]+")
_BOOTSTRAP_CUE = re.compile(r"\.\w{16}")


class Scrubber:
    def __init__(self, redact: Redactor) -> None:
        self._redact = redact

    def text(self, text: str) -> str:
        lines = self._redact(text).split("\n")
        text = _ALONE.sub(f"\n{HIDDEN}", "\n" + "\n".join(map(_by_place, lines)))[1:]
        text = _RUN.sub(_unless_plain, _GOOGLE_TOKEN.sub(HIDDEN, _JWT.sub(HIDDEN, text)))
        return _BOOTSTRAP.sub(HIDDEN, text) if _BOOTSTRAP_CUE.search(text) else text

    def document(self, value: Any, key: str = "") -> Any:
        if isinstance(value, dict):
            return {name: self.document(each, name) for name, each in value.items()}
        if isinstance(value, list | tuple):
            return [self.document(each, key) for each in value]
        return self.text(f"{key}: {value}").removeprefix(f"{key}: ") if isinstance(value, str) else value

    def tail(self, file: BinaryIO, size: int, most: int) -> Iterator[str]:
        """The last `most` of the first `size` bytes of a file, which may be growing, in whole lines."""
        encoding: str = json.detect_encoding(head := file.read(4))
        if encoding in ("utf-16", "utf-32"):
            # The mark that gives the byte order is left behind by the seek.
            encoding += "-le" if head.startswith(codecs.BOM_LE) else "-be"
        start = max(size - most, 0) // 4 * 4
        file.seek(0)
        reader = io.TextIOWrapper(file, encoding, errors="replace")
        reader.seek(start)
        batch, starts_a_line = [], not start
        while line := reader.readline(_LONGEST_LINE):
            # Part of a line can hold part of a secret, with nothing to tell it by.
            if starts_a_line:
                is_whole = line.endswith("\n") or len(line) < _LONGEST_LINE
                batch.append(
                    line.replace("\0", "").lstrip("\ufeff") if is_whole else "(a very long line is left out)\n"
                )
            starts_a_line = line.endswith("\n")
            if len(batch) == _BATCH_LINES:
                yield self.text("".join(batch))
                batch = []
                if file.tell() > size + _LONGEST_LINE:
                    return
        yield self.text("".join(batch))


def _by_place(line: str) -> str:
    if _CUE.search(line.lower()):
        line = hide_sensitive(_AFTER_A_CUE.sub(rf"\1{HIDDEN}", line))
    return mask_urls(line) if "://" in line else line


def _unless_plain(run: re.Match[str]) -> str:
    text = run[0]
    is_plain = text == text.lower() or text == text.upper() or text.count("/") > max(len(text) // 16, 4)
    return text if is_plain else HIDDEN
