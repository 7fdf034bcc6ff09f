"""The service's side of the Service Control Manager."""

import threading
from collections.abc import Callable
from ctypes import byref

from winnode.windows.dll import failure, function
from winnode.windows.structures import (
    DWORD,
    POINTER,
    SERVICE_HANDLER,
    SERVICE_MAIN,
    SERVICE_STATUS,
    SERVICE_TABLE_ENTRYW,
    TEXT,
)

NOT_STARTED_AS_A_SERVICE = 1063
shutdown_announced = threading.Event()

_OWN_PROCESS = 0x10
_STOPPED, _STOPPING, _RUNNING = 1, 3, 4
_STOP, _INTERROGATE, _SHUTDOWN, _PRESHUTDOWN = 1, 4, 5, 15
# The early notice of a shutdown too, since kubelet stops on that one, and must not be started again.
_ACCEPTED = 0x1 | 0x4 | 0x100
_NOT_IMPLEMENTED = 120
_OWN_EXIT_CODE = 1066
_STOP_HINT_MS = 30_000


class _Service:
    def __init__(self, name: str, work: Callable[[threading.Event], None]) -> None:
        self.error: BaseException | None = None
        self._name = name
        self._work = work
        self._stop = threading.Event()
        self._handler = SERVICE_HANDLER(self._control)
        self._handle: int | None = None
        self._lock = threading.Lock()
        self._state = _RUNNING

    def main(self, _count: int, _arguments: int) -> None:
        register = function("advapi32.dll", "RegisterServiceCtrlHandlerExW", POINTER, TEXT, SERVICE_HANDLER, POINTER)
        self._handle = register(self._name, self._handler, None)
        self._report(_RUNNING)
        code = 0
        try:
            self._work(self._stop)
        except BaseException as error:
            self.error = error
            asked = error.code if isinstance(error, SystemExit) else 1
            code = asked if isinstance(asked, int) else int(asked is not None)
        self._report(_STOPPED, code)

    def _control(self, control: int, *_: int) -> int:
        if control in (_SHUTDOWN, _PRESHUTDOWN):
            shutdown_announced.set()
        elif control != _STOP:
            return 0 if control == _INTERROGATE else _NOT_IMPLEMENTED
        self._report(_STOPPING)
        self._stop.set()
        return 0

    def _report(self, state: int, code: int = 0) -> None:
        status = SERVICE_STATUS(
            dwServiceType=_OWN_PROCESS,
            dwCurrentState=state,
            dwControlsAccepted=_ACCEPTED if state == _RUNNING else 0,
            dwWin32ExitCode=_OWN_EXIT_CODE if code else 0,
            dwServiceSpecificExitCode=code,
            dwWaitHint=_STOP_HINT_MS if state == _STOPPING else 0,
        )
        with self._lock:
            if self._state != _STOPPED:  # that report closes the handle
                self._state = state
                function("advapi32.dll", "SetServiceStatus", DWORD, POINTER, POINTER)(self._handle, byref(status))


def run_service(name: str, work: Callable[[threading.Event], None]) -> None:
    """Runs `work(stop)` on a thread of the service manager's, and raises again what it raised.

    `SystemExit` sets the service's exit code. From a console this fails with NOT_STARTED_AS_A_SERVICE.
    """
    service = _Service(name, work)
    table = (SERVICE_TABLE_ENTRYW * 2)(SERVICE_TABLE_ENTRYW(name, SERVICE_MAIN(service.main)))
    if not function("advapi32.dll", "StartServiceCtrlDispatcherW", DWORD, POINTER)(table):
        raise failure("StartServiceCtrlDispatcher")
    if service.error:
        raise service.error
