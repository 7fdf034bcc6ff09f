from winnode.resources.base import Context

# The boot in which the node was last built.
BOOT_NOTE = "boot built"


def is_booting(context: Context) -> bool:
    return context.journal.note(BOOT_NOTE, str) != context.host.system.boot_id()
