"""The programs that build for Windows. Each is installed once, on first use."""

import hashlib
import os
import shutil
import subprocess
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock

ROOT = Path(__file__).resolve().parents[2]
CACHE = ROOT / ".lab" / "windows"
SERIES = "3.12"
PYTHON = f"{SERIES}.14"
MINGW = "x86_64-w64-mingw32"
STEP_SECONDS = 900


def run(*argv: object, cwd: Path | None = None) -> str:
    environment = {**os.environ, "DEBIAN_FRONTEND": "noninteractive"}
    command = [str(argument) for argument in argv]
    done = subprocess.run(
        command,
        cwd=cwd,
        env=environment,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=STEP_SECONDS,
    )
    if done.returncode:
        raise RuntimeError(f"{' '.join(command)} failed:\n{done.stdout}{done.stderr}")
    return done.stdout


def cached(name: str, inputs: list[str | Path], make: Callable[[Path], object]) -> Path:
    """A directory that `make` fills, anew whenever one of `inputs` (texts, or the content of files) changes."""
    parts = [each.read_bytes() if isinstance(each, Path) else each.encode() for each in inputs]
    key = hashlib.sha256(b"\0".join(parts)).hexdigest()
    directory, stamp = CACHE / name, CACHE / f"{name}.key"
    CACHE.mkdir(parents=True, exist_ok=True)
    with FileLock(CACHE / f"{name}.lock", timeout=STEP_SECONDS):
        if not (directory.exists() and stamp.exists() and stamp.read_text() == key):
            stamp.unlink(missing_ok=True)
            shutil.rmtree(directory, ignore_errors=True)
            directory.mkdir()
            make(directory)
            stamp.write_text(key)
    return directory


def debian_packages(proof: str, *packages: str) -> None:
    """Installs `packages` unless the program `proof` is there."""
    if shutil.which(proof):
        return
    if os.geteuid() != 0 or not shutil.which("apt-get"):
        raise RuntimeError(f"{proof} is missing: install Debian's {' '.join(packages)}, or your system's equivalent")
    run("apt-get", "update", "-qq")
    run("apt-get", "install", "-y", "-qq", "-o", "DPkg::Lock::Timeout=600", "--no-install-recommends", *packages)


def mingw(tool: str, *arguments: object, cwd: Path | None = None) -> str:
    debian_packages(f"{MINGW}-gcc", "gcc-mingw-w64-x86-64-win32")
    return run(f"{MINGW}-{tool}", *arguments, cwd=cwd)


def _conda_python(name: str, version: str, *options: str) -> Path:
    def make(directory: Path) -> None:
        if not shutil.which("micromamba"):
            raise RuntimeError("CPython comes from conda-forge: install micromamba, then run this again")
        places = "--root-prefix", directory / "packages", "--prefix", directory / "prefix"
        channel = "--override-channels", "--channel", "conda-forge"
        run("micromamba", "create", "--yes", "--quiet", *places, *channel, *options, f"python={version}")

    return cached(name, [version], make) / "prefix"


def windows_python() -> Path:
    return _conda_python("cpython-windows", PYTHON, "--platform", "win-64")


def local_python() -> Path:
    """Of the same series as the Windows one, so that it writes the same bytecode."""
    return _conda_python("cpython-local", SERIES) / "bin" / "python"
