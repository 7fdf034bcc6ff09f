"""Images and pods, through the runtime's own command-line client."""

from msgspec import Struct

from winnode.resources.base import Context

_BATCH = 50


class RuntimeClient(Struct, frozen=True):
    """crictl, or docker where there is no `endpoint`."""

    program: str
    endpoint: str | None = None

    def has_image(self, context: Context, image: str) -> bool:
        lookup = ("inspecti", "-q") if self.endpoint else ("image", "inspect")
        if context.host.processes.run(self._argv(*lookup, image), timeout=60, progress=context.progress).exit_code == 0:
            return True
        # The lookup also fails when the runtime is down, which says nothing about the image.
        self.run(context, "info")
        return False

    def pull(self, context: Context, image: str) -> None:
        self.run(context, "pull", image, timeout=context.timeout)

    def pods(self, context: Context) -> list[str]:
        listing = ("pods", "-q") if self.endpoint else ("ps", "-aq", "--filter", "name=k8s_")
        return self.run(context, *listing).split()

    def remove_pods(self, context: Context, pods: list[str]) -> None:
        for first in range(0, len(pods), _BATCH):
            batch = pods[first : first + _BATCH]
            self.run(context, "rmp" if self.endpoint else "rm", "--force", *batch, timeout=context.timeout)

    def run(self, context: Context, *arguments: str, timeout: float = 60) -> str:
        result = context.host.processes.run(self._argv(*arguments), timeout=timeout, progress=context.progress)
        if result.exit_code:
            last_line = (result.stderr.strip().splitlines() or [f"exit code {result.exit_code}"])[-1]
            raise OSError(f"{arguments[0]} failed: {last_line}")
        return result.stdout

    def _argv(self, *arguments: str) -> list[str]:
        if not self.endpoint:
            return [self.program, *arguments]
        endpoints = ["--runtime-endpoint", self.endpoint, "--image-endpoint", self.endpoint]
        return [self.program, *endpoints, "--timeout", "10s", *arguments]
