"""A `kubeadm join` command as it is pasted from a terminal, and the same flags on winnode's own command line."""

import re
from collections.abc import Sequence

from winnode.spec.arguments import comma_list
from winnode.spec.layer import Layer, shown, unknown
from winnode.spec.shape import spec_shape
from winnode.spec.values import boolean

CONTROL_PLANE = "Windows can only be a worker; use the command from `kubeadm token create --print-join-command`"
DRY_RUN = "use `winnode plan` for a dry run"
PATCHES = "winnode applies no patches; give a KubeletConfiguration as a further source"

_PIN = "--discovery-token-ca-cert-hash"
_UNSAFE = "--discovery-token-unsafe-skip-ca-verification"
_TAKEN = ("--token", "--discovery-token", "--tls-bootstrap-token", "--discovery-file", "--node-name", "--cri-socket")
_IGNORED = ("--v", "-v", "--ignore-preflight-errors", "--skip-phases")
_CONTROL_PLANE_FLAGS = ("--control-plane", "--experimental-control-plane", "--certificate-key")
_REFUSED = dict.fromkeys((*_CONTROL_PLANE_FLAGS, "--apiserver-advertise-address"), CONTROL_PLANE) | {
    "--config": "give that file to winnode in place of this command",
    "--dry-run": DRY_RUN,
    "--patches": PATCHES,
}
_SWITCHES = (_UNSAFE, "--control-plane", "--experimental-control-plane", "--dry-run")
_KNOWN = (*_TAKEN, _PIN, _UNSAFE, *_IGNORED, *_REFUSED)

_COLOUR = re.compile(r"\x1b\[[0-9;?]*[A-Za-z~]")
# A line ends in the continuation mark of sh, PowerShell or cmd, or the next one starts with a flag.
_CONTINUATION = re.compile(r"[\\`^][ \t]*\n\s*(?:>+ )?|\n[ \t]*(?=--[a-z])", re.IGNORECASE)
_COMMAND = re.compile(r"""\bkubeadm(?:\.exe)?["']?[ \t]+join[ \t]""", re.IGNORECASE)
_COMMAND_END = re.compile(r"\s(?:#|&&|\||[12]?>)|;")
_QUOTED = re.compile("\"[^\"]*+\"|'[^']*+'")
_WORD = re.compile(rf"(?:{_QUOTED.pattern}|<value withheld>|\S)++")
# What a word processor or a web page makes of quotes, dashes and spaces.
_TYPOGRAPHY = str.maketrans(
    {"\u2013": "--", "\u2014": "--", "\u2011": "-", "\xa0": " ", "\u200b": None, "\ufeff": None}
    | {"\u2018": "'", "\u2019": "'", "\u201c": '"', "\u201d": '"'}
)


def is_linux_socket(endpoint: str) -> bool:
    """kubeadm's printed defaults carry one."""
    return endpoint.startswith(("unix:", "/"))


def from_join_flags(
    server: str | None,
    token: str | None,
    pins: Sequence[str] = (),
    unsafe_skip: bool = False,
    *,
    discovery_token: str | None = None,
    tls_bootstrap_token: str | None = None,
    discovery_file: str | None = None,
    node_name: str | None = None,
    cri_socket: str | None = None,
    origin: str = "the command line",
) -> Layer:
    layer = Layer(origin, {"cluster": {"kubeadm": True}})
    for key, value, name in (
        ("cluster.server", server, "the server"),
        ("cluster.discovery.token", None if discovery_file else token, "--token"),
        ("cluster.discovery.token", discovery_token, "--discovery-token"),
        ("cluster.discovery.caHashes", [pin for each in pins for pin in comma_list(each)] or None, _PIN),
        ("cluster.discovery.unsafeSkipCAVerification", unsafe_skip or None, _UNSAFE),
        ("cluster.discovery.file", discovery_file, "--discovery-file"),
        ("kubelet.token", discovery_token, "--discovery-token"),
        ("kubelet.token", token, "--token"),
        ("kubelet.token", tls_bootstrap_token, "--tls-bootstrap-token"),
        ("node.name", node_name, "--node-name"),
        ("runtime.endpoint", None if is_linux_socket(cri_socket or "") else cri_socket, "--cri-socket"),
    ):
        if value is not None:
            layer.set(key, value, name)
    return layer


def matches(text: str) -> bool:
    """A YAML file that only mentions the command, say in a comment, is not one."""
    keys = "|".join([*spec_shape().fields, r"[a-z0-9]+_\w+"])
    return bool(_commands(text)) and not re.search(rf"""^[ \t{{"']*({keys})["']? ?:""", text, re.I | re.M)


def read(origin: str, text: str) -> Layer:
    commands = _commands(text)
    # `kubeadm init` prints the command for a control plane, and then the one for a worker.
    workers = [words for words in commands if not {word.lower() for word in words} & {*_CONTROL_PLANE_FLAGS}]
    if len(workers) > 1:
        return Layer(origin, problems=[f"{origin}: it holds {len(workers)} different join commands; keep one"])
    found = Layer(origin)
    servers, flags = _parse((workers or commands)[0], found)
    last = {name: values[-1] for name, values in flags.items()}
    if len(servers) > 1 or not (servers or "--discovery-file" in flags or found.problems):
        found.refuse("", "expected one HOST:PORT and then flags; was the command cut, or a line broken?")
    elif not (last.keys() & {"--token", "--discovery-token", "--discovery-file"} or found.problems):
        found.refuse("--token", "missing; was the command cut, or a line broken?")
    try:
        unsafe = boolean(last.get(_UNSAFE, "false"))
    except ValueError as error:
        found.refuse(_UNSAFE, str(error))
    if found.problems:
        return found
    options = {name[2:].replace("-", "_"): last.get(name) for name in _TAKEN}
    server = servers[0] if servers else None
    return from_join_flags(server, options.pop("token"), flags.get(_PIN, ()), unsafe, origin=origin, **options)


def _commands(text: str) -> list[tuple[str, ...]]:
    joined = _CONTINUATION.sub(" ", _COLOUR.sub("", text).translate(_TYPOGRAPHY))
    lines = [line for line in joined.split("\n") if "--" in line and _COMMAND.search(line)]
    # A leading # is root's prompt, or else a comment beside the command that is meant.
    lines = [line for line in lines if not line.lstrip().startswith("#")] or lines
    return list(dict.fromkeys(_words(_COMMAND.split(line, maxsplit=1)[1]) for line in lines))


def _words(arguments: str) -> tuple[str, ...]:
    words = _WORD.findall(_COMMAND_END.split(arguments, maxsplit=1)[0])
    bare = (_QUOTED.sub(lambda quoted: quoted[0][1:-1], word).rstrip("\"'`") for word in words)
    return tuple(word for word in bare if word not in ("", "\\", "^"))


def _parse(words: tuple[str, ...], layer: Layer) -> tuple[list[str], dict[str, list[str]]]:
    servers = []
    flags: dict[str, list[str]] = {}
    rest = list(reversed(words))
    while rest and len(layer.problems) < 20:
        if not (word := rest.pop()).startswith("-"):
            servers.append(word)
            continue
        given, equals, value = word.partition("=")
        if not equals and given.lower() in _SWITCHES:
            value = "true"
        elif not equals and rest and not rest[-1].startswith("-"):
            value = rest.pop()
        if (name := given.lower()) not in _KNOWN:
            layer.refuse(shown(given), unknown(given, _KNOWN, "flag"))
        elif name in _REFUSED:
            layer.refuse(name, _REFUSED[name])
        elif value == "<value withheld>":
            layer.refuse(name, "kubeadm withheld the token; run `kubeadm token create --print-join-command`")
        elif not value:
            layer.refuse(name, "its value is missing; was the command cut, or a line broken?")
        else:
            flags.setdefault(name, []).append(value)
    return servers, flags
