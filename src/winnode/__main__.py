import gc
import sys

# Loading makes some 100,000 objects that all stay, and at the usual 700 the collector walks them again and again.
_OBJECTS_BETWEEN_COLLECTIONS = 20_000


def main() -> None:
    # The service host stays for as long as its program runs, so it loads nothing else.
    if sys.argv[1:2] == ["host"] and sys.platform == "win32":
        from winnode.windows.service_host import main as host

        sys.exit(host(sys.argv[2:]))
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    from winnode.cli.main import run

    code = run(sys.argv[1:])
    gc.freeze()  # spares the collections at exit
    sys.exit(code)


if __name__ == "__main__":
    main()
