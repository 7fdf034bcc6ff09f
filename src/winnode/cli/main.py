"""The command line's entry, and the one place where an error becomes an exit code."""

import importlib
import re
import traceback

import click

from winnode import __version__
from winnode.cli.output import Output
from winnode.model.errors import Cancelled, InputError, WinnodeError
from winnode.spec.masking import BOOTSTRAP_TOKEN, MASK, mask_urls

# Each is a function of that name in the module of that name, which is loaded only when it is used.
_COMMANDS = (
    "join",
    "plan",
    "config",
    "example",
    "bake",
    "status",
    "doctor",
    "collect",
    "upgrade",
    "reset",
    "agent",
    "sandbox",
)


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        command: click.Command = getattr(importlib.import_module(f"winnode.cli.{cmd_name}"), cmd_name)
        return command


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(__version__, message="winnode %(version)s")
def winnode() -> None:
    """Turns a Windows Server into a Kubernetes worker node, and keeps it healthy.

    \b
    Examples:
      winnode join 192.0.2.10:6443 --token TOKEN --discovery-token-ca-cert-hash sha256:HASH
      winnode join node.yaml --sandbox rehearsal     on any OS, against a simulated machine
      winnode status

    Exit codes: 0 done, 1 failed or unhealthy, 2 bad input with nothing changed, 3010 reboot needed.
    """


def run(arguments: list[str]) -> int:
    output = Output(as_json="--json" in arguments)
    try:
        code = winnode.main(arguments, "winnode", standalone_mode=False, windows_expand_args=False, obj=output)
    except click.exceptions.NoArgsIsHelpError as help:
        click.echo(help.format_message())
        return InputError.exit_code
    except click.ClickException as error:
        summary = mask_urls(re.sub(BOOTSTRAP_TOKEN, MASK, error.format_message()))
        command = error.ctx.command_path if isinstance(error, click.UsageError) and error.ctx else "winnode"
        return output.fail(InputError("usage", summary, fix=f"see `{command} --help`"))
    except (click.Abort, KeyboardInterrupt):
        return output.fail(Cancelled())
    except WinnodeError as error:
        return output.fail(error)
    except OSError as error:
        return output.fail(
            WinnodeError("host-error", "a call to the system failed", cause=str(error), fix="run it again")
        )
    except Exception as error:
        place = traceback.extract_tb(error.__traceback__)[-1]
        cause = f"{type(error).__name__} in {place.name}, line {place.lineno}: {error}"
        return output.fail(WinnodeError("internal-error", "winnode has a fault", cause=cause, fix="please report this"))
    return code if isinstance(code, int) else 0
