"""Windows wheels, installed from Linux."""

import sys
import tomllib
from importlib.metadata import distributions
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tools.bundle.toolchain import PYTHON, ROOT, SERIES, cached, run

_CONSTRAINTS = ROOT / "constraints.txt"
_WINDOWS = {
    "sys_platform": "win32",
    "platform_system": "Windows",
    "os_name": "nt",
    "platform_machine": "AMD64",
    "python_version": SERIES,
    "python_full_version": PYTHON,
    "extra": "",
}


def dependencies() -> Path:
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    return install("wheels", project["dependencies"])


def install(name: str, requirements: list[str]) -> Path:
    def make(target: Path) -> None:
        platform = "--platform", "win_amd64", "--python-version", SERIES, "--only-binary", ":all:"
        pip = sys.executable, "-m", "pip", "install", "--quiet", "--no-compile", "--constraint", _CONSTRAINTS
        # pip judges markers by the machine that it runs on, so each round adds what only Windows needs.
        wanted = requirements
        while missing := _missing(wanted, target):
            run(*pip, *platform, "--target", target, *missing)
            wanted = [each for installed in distributions(path=[str(target)]) for each in installed.requires or []]

    return cached(name, [PYTHON, *requirements, _CONSTRAINTS], make)


def _missing(requirements: list[str], target: Path) -> list[str]:
    present = {canonicalize_name(installed.name) for installed in distributions(path=[str(target)])}
    return [
        f"{each.name}{each.specifier}"
        for each in map(Requirement, requirements)
        if canonicalize_name(each.name) not in present and (not each.marker or each.marker.evaluate(_WINDOWS))
    ]
