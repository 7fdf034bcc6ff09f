"""Microsoft Defender's preferences. A machine without Defender needs none."""

from pathlib import PureWindowsPath
from typing import ClassVar

from winnode.model.resource import OK, Observation, Watch, absent, different
from winnode.resources.base import Context, NodeResource, Undo

_NEVER_SEND, _OFF = 2, 0


class DefenderQuiet(NodeResource):
    kind = "Defender reporting off"
    watch: ClassVar[Watch] = "never"  # WMI is slow, and a domain's policy may overrule it

    def observe(self, context: Context) -> Observation:
        found = context.host.defender.settings()
        is_quiet = found is None or (found.submit_samples, found.cloud_reporting) == (_NEVER_SEND, _OFF)
        return OK if is_quiet else different("no samples, no cloud reports")

    def apply(self, context: Context, seen: Observation) -> None:
        if found := context.host.defender.settings():
            context.claim(ReportingUndo(found.submit_samples, found.cloud_reporting))
            context.host.defender.set_reporting(_NEVER_SEND, _OFF)


class ReportingUndo(Undo, tag="defender-reporting"):
    submit_samples: int
    cloud_reporting: int

    @property
    def key(self) -> str:
        return "Defender reporting"

    def undo(self, context: Context) -> None:
        if context.host.defender.settings():
            context.host.defender.set_reporting(self.submit_samples, self.cloud_reporting)


class DefenderExclusion(NodeResource):
    """Defender does not scan the files that this program opens."""

    kind = "Defender exclusion"
    watch: ClassVar[Watch] = "never"

    program: PureWindowsPath

    @property
    def subject(self) -> str:
        return str(self.program)

    def observe(self, context: Context) -> Observation:
        found = context.host.defender.settings()
        return OK if found is None or self.program in map(PureWindowsPath, found.excluded_processes) else absent()

    def apply(self, context: Context, seen: Observation) -> None:
        context.claim(ExclusionUndo(str(self.program)))
        context.host.defender.set_excluded(str(self.program), True)


class ExclusionUndo(Undo, tag="defender-exclusion"):
    program: str

    @property
    def key(self) -> str:
        return f"Defender exclusion {self.program}"

    def undo(self, context: Context) -> None:
        found = context.host.defender.settings()
        if found and PureWindowsPath(self.program) in map(PureWindowsPath, found.excluded_processes):
            context.host.defender.set_excluded(self.program, False)
