from pathlib import PureWindowsPath

import yaml

from tests.support.machine import GCE, GCE_JOIN

REFERENCE_ENV = yaml.safe_load((GCE / "inputs" / "kube-env").read_text())
LOGS = PureWindowsPath(r"C:\etc\kubernetes\logs")
PROFILE = PureWindowsPath(r"C:\Windows\System32\WindowsPowerShell\v1.0\profile.ps1")
AUTHORIZED_KEYS = r"C:\ProgramData\ssh\administrators_authorized_keys"


def join_with(directory, **changes):
    """The arguments of the reference join, with other kube-env values."""
    (directory / "kube-env").write_text(yaml.safe_dump(REFERENCE_ENV | changes))
    return [directory / "kube-env", *GCE_JOIN[1:]]


def put(machine, path, data):
    files = machine.host.files
    for parent in reversed(PureWindowsPath(path).parents):
        if not files.stat(parent):
            files.make_directory(parent)
    files.write(PureWindowsPath(path), data)
