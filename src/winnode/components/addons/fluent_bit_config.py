"""Fluent Bit's configuration. The exporter picks each record's Cloud Logging resource by its tag."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import PureWindowsPath

from winnode.components.addons import log_sources
from winnode.components.addons.problem_detector import NAME as DETECTOR
from winnode.components.addons.problem_detector import detector_logs
from winnode.spec import NodeSpec

ROOT = PureWindowsPath(r"C:\fluent-bit")
POSITIONS = ROOT / "positions"

Entries = list[tuple[str, object]]
Section = tuple[str, Entries]

_RFC_3339 = "%Y-%m-%dT%H:%M:%S.%L%z"
_CONTAINER_FILE = r"(?<pod_name>[a-z0-9][a-z0-9.-]*)_(?<namespace_name>[^_]+)_(?<container_name>.+)-"
_TO_THE_EXPORTER = {
    "Name": "http",
    "Host": "127.0.0.1",
    "Port": "2021",
    "URI": "/logs",
    "header_tag": "FLUENT-TAG",
    "Format": "msgpack",
    "Retry_Limit": "2",
}


def main_config(spec: NodeSpec) -> str:
    output = spec.addons.logging.output or _TO_THE_EXPORTER
    match = {} if any(key.lower().startswith("match") for key in output) else {"Match": "*"}
    return _render(
        [
            _section(
                "SERVICE",
                Flush=5,
                Grace=120,
                Log_Level="info",
                Log_File=spec.paths.logs / "fluent-bit.log",
                Parsers_File="parsers.conf",
            ),
            *_inputs(spec),
            _parse("log", "docker", "containerd"),
            _section("FILTER", Name="modify", Match="*", Hard_rename="log message"),
            _section("FILTER", Name="modify", Match="winevt.raw", Hard_rename="Message message"),
            _parse("message", "glog", "json"),
            _section("OUTPUT", **output, **match),
        ]
    )


def parsers_config() -> str:
    klog = log_sources.klog_line(r"(?<source_file>[^ \]]+):(?<source_line>\d+)")
    timed = {"Time_Key": "time", "Time_Format": _RFC_3339}
    return _render(
        [
            _section("PARSER", Name="docker", Format="json", **timed),
            _section("PARSER", Name="containerd", Format="regex", Regex=log_sources.CRI_LINE, **timed),
            _section("PARSER", Name="json", Format="json"),
            _section(
                "PARSER", Name="glog", Format="regex", Regex=klog, Time_Key="time", Time_Format="%m%d %H:%M:%S.%L"
            ),
        ]
    )


def _inputs(spec: NodeSpec) -> Iterator[Section]:
    channels = "application,system,security"
    yield _section(
        "INPUT", Name="winlog", Interval_Sec=2, Channels=channels, Tag="winevt.raw", DB=POSITIONS / "winlog.db"
    )
    tag = "kube_<namespace_name>_<pod_name>_<container_name>"
    yield _tail("kube_containers", [log_sources.CONTAINER_LOGS], Tag=tag, Tag_Regex=_CONTAINER_FILE)
    detector = [detector_logs(spec) / name for name in ("*.log.INFO*", f"{DETECTOR}.log")]
    for tag, paths in {DETECTOR: detector, **log_sources.service_logs(spec)}.items():
        klog = {} if tag == log_sources.RUNTIME_TAG else {"Multiline": "On", "Parser_Firstline": "glog"}
        yield _tail(tag, paths, Tag=tag, **klog)


def _tail(alias: str, paths: Sequence[PureWindowsPath], **more: str) -> Section:
    place = {"Path": ",".join(map(str, paths)), "DB": POSITIONS / f"{alias}.db"}
    limits = {"Mem_Buf_Limit": "5MB", "Skip_Long_Lines": "On", "Refresh_Interval": 5}
    return _section("INPUT", Name="tail", Alias=alias, **place, **limits, **more)


def _parse(key: str, *parsers: str) -> Section:
    kind, entries = _section("FILTER", Name="parser", Match="kube_*", Key_Name=key, Reserve_Data="True")
    return kind, [*entries, *(("Parser", name) for name in parsers)]


def _section(kind: str, /, **entries: object) -> Section:
    return kind, list(entries.items())


def _render(sections: Iterable[Section]) -> str:
    return "\n".join(
        f"[{kind}]\n" + "".join(f"    {key} {value}\n" for key, value in entries) for kind, entries in sections
    )
