"""Errors that users see. Each has a stable name, a cause and a next step."""

from collections.abc import Sequence

EXIT_FAILED = 1
EXIT_BAD_INPUT = 2
EXIT_REBOOT = 3010


class WinnodeError(Exception):
    exit_code = EXIT_FAILED

    def __init__(self, name: str, summary: str, *, cause: str = "", fix: str = "") -> None:
        super().__init__(f"{summary}: {cause}" if cause else summary)
        self.name = name
        self.summary = summary
        self.cause = cause
        self.fix = fix


class InputError(WinnodeError):
    """The input is wrong, and nothing has been changed."""

    exit_code = EXIT_BAD_INPUT


class InvalidInput(InputError):
    """Every problem found in the input, one line each."""

    def __init__(self, problems: Sequence[str]) -> None:
        count = f"{len(problems)} problems" if len(problems) > 1 else "a problem"
        super().__init__("invalid-input", f"the input has {count}", cause="\n".join(problems))
        self.problems = list(problems)


class RebootNeeded(WinnodeError):
    exit_code = EXIT_REBOOT

    def __init__(self, cause: str) -> None:
        super().__init__(
            "reboot-needed",
            "Windows must restart",
            cause=cause,
            fix="restart the machine, or pass --reboot; a join continues by itself at the next boot",
        )


class Cancelled(WinnodeError):
    def __init__(self) -> None:
        super().__init__("interrupted", "the run was interrupted", fix="run the command again to go on from here")
