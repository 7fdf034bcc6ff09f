"""Has the real Linux kubelet and kube-proxy judge flags and config files, without ever running.

Each call is unprivileged, has no network, and carries a last flag that ends the program while it reads its settings.
kubelet's is an invalid value: it reports all validation errors together, so good settings have that error alone.
Only `--name=value` arguments are taken, so that nothing can swallow or undo that flag.
"""

import os
import re
import subprocess
import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path

import yaml

from tests.support import conda

# The newest patch of each minor version that conda-forge has.
RELEASES = {
    release.rpartition(".")[0]: release
    for release in (
        *("1.17.5", "1.18.8", "1.20.3", "1.21.2", "1.22.4", "1.23.6", "1.24.3", "1.25.3"),
        *("1.29.4", "1.30.3", "1.31.4", "1.32.3", "1.33.4", "1.34.3"),
    )
}
# Only the Windows builds have these, so they are not shown to the Linux ones.
WINDOWS_FLAGS = {
    "kubelet": {"windows-service", "windows-priorityclass"},
    "kube-proxy": {
        "windows-service",
        "enable-dsr",
        "network-name",
        "source-vip",
        "forward-healthcheck-vip",
        "root-hnsendpoint-name",
    },
}
_RESERVED = {"version", "help", "max-open-files", "write-config-to", "cleanup", "init-only"}
# These would have the program read or write outside its folder before it ends. Each is judged with a local value.
_LOCAL = {"log-file": "log", "log-dir": ".", "config-dir": ".", "dynamic-config-dir": "", "root-dir": "."}
_ARGUMENT = re.compile(r"--([a-z][a-z0-9_-]*)=(.*)", re.DOTALL)
_OWN_ERROR = re.compile(r"invalid configuration: (maxOpenFiles|MaxOpenFiles) \(--max-open-files\) -1 must not be a n")
_SECONDS = 60


class Judge:
    """Each method gives the program's complaints: `[]` means that it accepts the settings.

    `args` leave out the program's name. `config` is a file's text or a mapping, and replaces any `--config` in `args`.
    """

    def __init__(self, version: str) -> None:
        """`version` is `1.34` or `1.34.3`. Only its minor version counts."""
        self.version = RELEASES[".".join(version.split(".")[:2])]
        self._bin = conda.install(f"kubernetes-node={self.version}")

    def flags(self, program: str, args: Iterable[str]) -> list[str]:
        """Judges only the flags' names and the form of their values."""
        code, output, _ = self._run(program, args, None, "--version")
        return [] if code == 0 and output.rstrip().endswith(self.version) else [_gist(output)]

    def kubelet(self, config: str | Mapping | None = None, args: Iterable[str] = ()) -> list[str]:
        _, output, _ = self._run("kubelet", args, config, "--max-open-files=-1")
        errors = [line for line in output.splitlines() if _OWN_ERROR.search(line)]
        if not errors:
            return [_gist(output)]
        several = re.search(r"\[invalid configuration|negative number(\]|, (?!path: ))", errors[0])
        return _lenient(output) + ([_gist(errors[0])] if several else [])

    def kube_proxy(self, config: str | Mapping | None = None, args: Iterable[str] = ()) -> list[str]:
        if config is not None:
            config = dict(yaml.safe_load(config) if isinstance(config, str) else config)
            if config.get("mode") == "kernelspace":
                del config["mode"]
        args = [argument for argument in args if argument != "--proxy-mode=kernelspace"]
        code, output, written = self._run("kube-proxy", args, config, "--write-config-to=written")
        return _lenient(output) + ([] if code == 0 and written else [_gist(output)])

    def help(self, program: str) -> str:
        return self._run(program, (), None, "--help")[1]

    def _run(self, program, args, config, last):
        argv = _arguments(program, args, config is not None)
        # The program is run by descriptor, as `nobody` may be unable to enter the folders above it.
        with tempfile.TemporaryDirectory(prefix="judge-") as folder, open(self._bin / program, "rb") as binary:
            if config is not None:
                file = Path(folder, "config.yaml")
                file.write_text(config if isinstance(config, str) else yaml.safe_dump(dict(config)), encoding="utf-8")
                file.chmod(0o644)
                argv.append(f"--config={file}")
            if os.geteuid() == 0:
                os.chown(folder, 65534, 65534)
                jail = ["unshare", "--net", "setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]
            else:
                jail = ["unshare", "--user", "--map-current-user", "--net"]
            result = subprocess.run(
                [*jail, f"/proc/self/fd/{binary.fileno()}", *argv, last],
                cwd=folder,
                env={"PATH": "/usr/bin:/bin"},
                pass_fds=[binary.fileno()],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                text=True,
                errors="replace",
                timeout=_SECONDS,
            )
            return result.returncode, result.stdout, Path(folder, "written").exists()


def _arguments(program: str, args: Iterable[str], has_config: bool) -> list[str]:
    argv = []
    for argument in args:
        if argument == "--windows-service":
            continue
        match = _ARGUMENT.fullmatch(argument)
        name = match[1].replace("_", "-") if match else ""
        if not match or name in _RESERVED:
            raise ValueError(f"the judge takes only --name=value, and none that changes how a program ends: {argument}")
        if name == "config" and not has_config:
            argv.append("--config=")
        elif name != "config" and name not in WINDOWS_FLAGS[program]:
            argv.append(f"--{match[1]}={_LOCAL.get(name, match[2])}")
    return argv


def _lenient(output: str) -> list[str]:
    return [_gist(line) for line in output.splitlines() if "lenient decoding" in line.lower()]


def _gist(output: str) -> str:
    """Without the usage text, which some versions print around the error."""
    lines = [line for line in output.splitlines() if re.search(r"^([EFW]\d{4} |Error|panic|unknown|invalid|\t)", line)]
    return "\n".join(lines or output.splitlines()[:5])[:4000]
