"""Facts that arrive during a run. They are stored, so that a boot has them before the cluster can be asked."""

from collections.abc import Callable
from typing import Any, ClassVar, Generic, TypeVar

from winnode.model.resource import OK, NotKnownYet, Observation, Role, absent, different
from winnode.resources.base import Context, NodeResource

T = TypeVar("T")


class Key(Generic[T]):
    def __init__(self, name: str, shape: type[T]) -> None:
        self.name = name
        self.shape = shape

    def stored(self, context: Context) -> T | None:
        return context.journal.note(self.name, self.shape)

    def __call__(self, context: Context) -> T:
        """So a key is a late value."""
        if (value := self.stored(context)) is None:
            raise NotKnownYet(f"the {self.name}")
        return value


class Fact(NodeResource):
    kind = "fact"
    role: ClassVar[Role] = "fact"

    key: Key[Any]

    @property
    def subject(self) -> str:
        return self.key.name

    def current(self, context: Context) -> object:
        """The value as far as it can be told at once; None if it must be waited for."""
        return self.key.stored(context)

    def learn(self, context: Context) -> object:
        return context.wait_for(f"the {self.key.name}", lambda: self.current(context))

    def observe(self, context: Context) -> Observation:
        value, stored = self.current(context), self.key.stored(context)
        if value is None or stored is None:
            return absent("known later" if value is None else str(value))
        return OK if value == stored else different(f"{stored} is now {value}")

    def foresee(self, context: Context) -> None:
        context.journal.assume(self.key.name, self.current(context))

    def apply(self, context: Context, seen: Observation) -> None:
        value = self.current(context)
        context.journal.set_note(self.key.name, self.learn(context) if value is None else value)


class Given(Fact):
    """A fact that the spec states."""

    value: object

    def current(self, context: Context) -> object:
        return self.value


class Awaited(Fact):
    """A fact that others assign. A join asks for it again; a repair takes the stored one."""

    timeout = "ready"

    ask: Callable[[Context], object]  # once; None if there is none yet
    wait: Callable[[Context], object]

    def current(self, context: Context) -> object:
        stored = self.key.stored(context)
        if context.repairing:
            return stored
        try:
            return self.ask(context) or stored
        except OSError:
            return stored

    def learn(self, context: Context) -> object:
        return self.wait(context)


POD_CIDR = Key("pod CIDR", str)
