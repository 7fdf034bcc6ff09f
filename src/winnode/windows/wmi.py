"""WMI, through its scripting objects."""

from typing import Any

from winnode.host.errors import HostError
from winnode.windows import com

_WAIT_FOR_ALL_ROWS = 0


def _connect(namespace: str) -> Any:
    return com.create("WbemScripting.SWbemLocator").get("ConnectServer", ".", namespace)


def _property(instance: com.ComObject, name: str) -> Any:
    return instance.get("Properties_").get("Item", name)


def select(namespace: str, kind: str, *columns: str) -> list[list[Any]]:
    rows = _connect(namespace).get("ExecQuery", f"SELECT * FROM {kind}", "WQL", _WAIT_FOR_ALL_ROWS)
    instances = (rows.get("ItemIndex", index) for index in range(rows.get("Count")))
    return [[_property(instance, column).get("Value") for column in columns] for instance in instances]


def call_static(namespace: str, kind: str, method: str, **arguments: object) -> None:
    target = _connect(namespace).get("Get", kind)
    inputs = target.get("Methods_").get("Item", method).get("InParameters").get("SpawnInstance_")
    for name, value in arguments.items():
        _property(inputs, name).put("Value", value)
    outputs = target.get("ExecMethod_", method, inputs)
    if outputs and (code := _property(outputs, "ReturnValue").get("Value")):
        raise HostError(f"{kind}.{method}", code & 0xFFFFFFFF)
