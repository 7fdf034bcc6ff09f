"""A Wine prefix: one Windows installation, with a server of its own."""

import os
import subprocess
import sys
from pathlib import Path, PureWindowsPath

from tools.bundle.toolchain import debian_packages

WINE, SERVER = "/usr/lib/wine/wine64", "/usr/lib/wine/wineserver64"
NEVER_LOADED = "mscoree,mshtml=;winemenubuilder.exe,winedbg.exe=d"
SECONDS = 300
# Waits for its standard input to close, as it does if the tests are killed, and then ends the prefix's server.
WATCHDOG = "import os, sys; sys.stdin.read(); os.execv(sys.argv[1], sys.argv[1:])"


def install_wine():
    debian_packages(WINE, "wine", "wine64")


def windows_path(path):
    """A Linux path, as programs under Wine see it."""
    return PureWindowsPath("Z:", Path(path).resolve())


class Prefix:
    def __init__(self, directory, overrides=""):
        self.directory = Path(directory)
        self.drive = self.directory / "drive_c"
        self._watchdog = None
        self.environment = {
            "PATH": "/usr/bin:/bin",
            "HOME": str(self.directory),
            "LANG": "C.UTF-8",
            "WINEPREFIX": str(self.directory),
            "WINEDEBUG": os.environ.get("WINEDEBUG", "-all"),
            "WINEDLLOVERRIDES": f"{NEVER_LOADED};{overrides}",
        }

    def path(self, name):
        """The Linux path of a Windows one, whose case does not matter."""
        name = PureWindowsPath(str(name).removeprefix("\\\\?\\"))
        found = Path("/") if name.drive.upper() == "Z:" else self.drive
        for part in name.parts[1:]:
            known = os.listdir(found) if found.is_dir() else []
            found /= next((each for each in known if each.lower() == part.lower()), part)
        return found

    def run(self, *argv, environment=None, directory="C:\\", stdin="", timeout=SECONDS):
        """Only the low byte of an exit code reaches Linux."""
        return subprocess.run(
            [WINE, *map(str, argv)],
            env=self.environment | (environment or {}),
            cwd=self.path(directory),
            input=stdin,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=timeout,
        )

    def boot(self):
        """Returns once the automatic services have been started."""
        self._detached(SERVER, "-p")
        self._watchdog = subprocess.Popen(
            [sys.executable, "-IS", "-c", WATCHDOG, SERVER, "-k"],
            env=self.environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        self._detached(WINE, "wineboot")

    def power_off(self):
        """Ends the processes of this prefix, and no others."""
        if self._watchdog:
            self._watchdog.communicate(timeout=SECONDS)
            self._watchdog = None
        self._detached(SERVER, "-w")

    def _detached(self, *argv):
        # Apart from our pipes, which Wine's background processes would hold open.
        nowhere = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
        subprocess.run(argv, env=self.environment, check=True, timeout=SECONDS, **nowhere)
