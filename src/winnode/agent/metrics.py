"""The service's figures, in Prometheus' text format."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack

from winnode import __version__
from winnode.model.resource import Observation


class Metrics:
    def __init__(self, warn: Callable[[str], None]) -> None:
        self.repairs: Counter[tuple[str, str]] = Counter()  # by kind of resource and result
        self.paused = False
        self._warn = warn
        self._last_look, self._faults, self._unknown = 0.0, 0, 0
        self._port, self._server = 0, ExitStack()

    def looked(self, now: float, faults: Mapping[str, Observation]) -> None:
        self._last_look, self._faults = now, len(faults)
        self._unknown = sum(seen.state == "unknown" for seen in faults.values())

    def listen(self, port: int) -> None:
        """0 is off."""
        if port == self._port:
            return
        self._server.close()
        self._port = port
        if port:
            from winnode.agent.metrics_server import serving

            try:
                self._server.enter_context(serving(port, lambda: "".join(self._families())))
            except OSError as error:
                self._warn(f"no metrics are served on port {port}: {error}")

    def _families(self) -> Iterator[str]:
        repairs = {f'{{kind="{kind}",result="{result}"}}': n for (kind, result), n in list(self.repairs.items())}
        yield _family("info", "The release that is running.", {f'{{version="{__version__}"}}': 1})
        yield _family("repairs_total", "Repairs since the service started.", repairs)
        yield _family("drifted_resources", "Resources that are not as specified.", {"": self._faults - self._unknown})
        yield _family("unknown_resources", "Resources whose state cannot be read.", {"": self._unknown})
        yield _family("paused", "Whether repairs are paused.", {"": int(self.paused)})
        yield _family("last_look_timestamp_seconds", "When the node was last looked at.", {"": self._last_look})


def _family(name: str, meaning: str, samples: Mapping[str, float]) -> str:
    kind = "counter" if name.endswith("_total") else "gauge"
    lines = "".join(f"winnode_{name}{labels} {value}\n" for labels, value in samples.items())
    return f"# HELP winnode_{name} {meaning}\n# TYPE winnode_{name} {kind}\n{lines}"
