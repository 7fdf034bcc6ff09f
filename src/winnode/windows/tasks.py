from typing import Any, final

from winnode.host.system import ScheduledTasks
from winnode.windows import com


@final
class WindowsTasks(ScheduledTasks):
    def is_enabled(self, name: str) -> bool | None:
        task = com.find(_root_folder(), "GetTask", name)
        return None if task is None else bool(task.get("Enabled"))

    def set_enabled(self, name: str, enabled: bool) -> None:
        _root_folder().get("GetTask", name).put("Enabled", enabled)


def _root_folder() -> Any:
    scheduler = com.create("Schedule.Service")
    scheduler.get("Connect")
    return scheduler.get("GetFolder", "\\")
