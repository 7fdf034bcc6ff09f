"""Windows gives a batch file's command line to cmd.exe, for which no quoting is safe."""

from collections.abc import Sequence
from pathlib import PureWindowsPath

_SHELL_SYNTAX = set('"%!^&|<>\r\n')


def is_misread_by_cmd(argv: Sequence[str]) -> bool:
    is_batch = PureWindowsPath(argv[0].rstrip(". ")).suffix.lower() in (".bat", ".cmd")
    return is_batch and not _SHELL_SYNTAX.isdisjoint("".join(argv))
