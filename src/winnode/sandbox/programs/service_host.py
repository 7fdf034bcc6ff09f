"""`winnode host`, which runs a program that is no service as one, and keeps its output."""

from winnode.sandbox.programs import arguments, generic
from winnode.sandbox.programs.context import Context, Fatal

_FLAGS = {"service", "stdout", "stderr", "directory", "priority"}


def main(context: Context) -> int | None:
    argv = context.argv
    if "--" not in argv or "host" not in argv[: argv.index("--")]:
        return generic.main(context)
    flags, others = arguments.parse(argv[argv.index("host") + 1 : argv.index("--")])
    command = argv[argv.index("--") + 1 :]
    if others or set(flags) - _FLAGS or "stdout" not in flags or not command:
        raise Fatal("usage: host --stdout FILE [OPTION...] -- PROGRAM ARG...")
    context.start_service(True)
    stdout = context.stderr = context.log_file(context.directory / flags["stdout"])
    stderr = context.log_file(context.directory / flags["stderr"]) if "stderr" in flags else stdout
    directory = context.directory / flags.get("directory", "")
    if context.host.files.stat(directory) is None:
        raise Fatal(f"the directory {directory} does not exist")
    return context.spawn(command, stdout, stderr, directory) or 1
