import atexit
import gc
import os
import sys

# Loading makes some 100,000 objects that all stay, and at the usual 700 the collector walks them again and again.
_OBJECTS_BETWEEN_COLLECTIONS = 20_000


def main() -> None:
    # The service host stays for as long as its program runs, so it loads nothing else.
    if sys.argv[1:2] == ["host"] and sys.platform == "win32":
        from winnode.windows.service_host import main as host

        sys.exit(host(sys.argv[2:]))
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    codes: list[int] = []
    # As the first to register it runs last, and spares only the freeing of every module. Output is flushed as written.
    atexit.register(lambda: codes and os._exit(codes[0]))
    from winnode.cli.main import run

    codes.append(run(sys.argv[1:]))
    sys.exit(codes[0])


if __name__ == "__main__":
    main()
