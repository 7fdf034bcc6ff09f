from typing import ClassVar

from winnode.model.errors import WinnodeError
from winnode.model.resource import OK, Observation, Watch, absent
from winnode.resources.base import Context, NodeResource
from winnode.resources.runtime_client import RuntimeClient

_PAUSES = (0.2, 1, 2, 4, 8)


class Image(NodeResource):
    """Not watched: kubelet pulls and collects images as it sees fit."""

    kind = "image"
    watch: ClassVar[Watch] = "never"
    timeout: ClassVar[str] = "download"
    settles: ClassVar[bool] = True  # the runtime can need a moment after its service runs

    name: str
    client: RuntimeClient

    @property
    def subject(self) -> str:
        return self.name

    def observe(self, context: Context) -> Observation:
        return OK if self.client.has_image(context, self.name) else absent()

    def apply(self, context: Context, seen: Observation) -> None:
        for pause in (*_PAUSES, None):
            try:
                return self.obtain(context)
            except OSError as error:
                if pause is None or isinstance(error, TimeoutError):
                    fix = "check the image's name, and proxy.url or runtime.mirrors if the registry is not in reach"
                    raise WinnodeError(
                        "pull-failed", f"could not pull {self.name}", cause=str(error), fix=fix
                    ) from error
                context.progress.report(f"trying again: {error}")
                context.progress.back_off(pause)
        return None

    def obtain(self, context: Context) -> None:
        self.client.pull(context, self.name)
