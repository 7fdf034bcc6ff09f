"""A Wine prefix: one Windows installation, with a server of its own."""

import os
import subprocess
from pathlib import Path, PureWindowsPath

from tools.bundle.toolchain import debian_packages

WINE, SERVER = "/usr/lib/wine/wine64", "/usr/lib/wine/wineserver64"
NEVER_LOADED = "mscoree,mshtml=;winemenubuilder.exe,winedbg.exe=d"
SECONDS = 300
# If the tests are killed, the server ends by itself this long after their last command.
IDLE_SECONDS = 900


def install_wine():
    debian_packages(WINE, "wine", "wine64")


def windows_path(path):
    """A Linux path, as programs under Wine see it."""
    return PureWindowsPath("Z:", Path(path).resolve())


class Prefix:
    def __init__(self, directory, overrides=""):
        self.directory = Path(directory)
        self.drive = self.directory / "drive_c"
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
        self._detached(SERVER, f"-p{IDLE_SECONDS}")
        self._detached(WINE, "wineboot")

    def power_off(self):
        """Ends the processes of this prefix, and no others."""
        self._detached(SERVER, "-k", check=False)
        self._detached(SERVER, "-w")

    def _detached(self, *argv, check=True):
        # Apart from our pipes, which Wine's background processes would hold open.
        nowhere = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
        subprocess.run(argv, env=self.environment, check=check, timeout=SECONDS, **nowhere)
