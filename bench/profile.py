"""The workload's figures."""

from dataclasses import dataclass, field, replace

MB = 1_000_000
SCRIPTS_SLEEP_SECONDS = 73

_MEGABYTES = {
    "kubernetes": 130,
    "containerd": 40,
    "flb-exporter": 35,
    "node-problem-detector": 30,
    "auth-provider-gcp": 30,
    "crictl": 15,
    "csi-proxy": 15,
    "fluent-bit": 15,
    "cni": 10,
    "pigz": 0.1,
    "GetGcePdName": 0.1,
}


@dataclass(frozen=True)
class Profile:
    """Rates are megabytes a second, with 0 for no limit. Times are seconds."""

    megabytes: dict[str, float] = field(default_factory=lambda: _MEGABYTES)
    connection_rate: float = 25
    link_rate: float = 100
    request: float = 0.03
    ranges: bool = True
    tls: bool = False
    network: float = 3
    service_start: float = 1
    image_pull: float = 5
    registration: float = 2

    def resized(self, **megabytes: float) -> "Profile":
        return replace(self, megabytes=self.megabytes | megabytes)

    def unhindered(self) -> "Profile":
        """The same files, with nothing throttled and nothing modelled."""
        return Profile(self.megabytes, 0, 0, 0, network=0, service_start=0, image_pull=0, registration=0)


STANDARD = Profile()
VARIATIONS = {
    "tls": replace(STANDARD, tls=True),
    "slow-link": replace(STANDARD, connection_rate=10, link_rate=25, request=0.1),
    "no-ranges": replace(STANDARD, ranges=False),
    "slow-hns": replace(STANDARD, network=8),
    "big-packages": STANDARD.resized(kubernetes=260, containerd=80),
    "quick-windows": replace(STANDARD, network=1, service_start=0.3, image_pull=1, registration=0.5),
}
