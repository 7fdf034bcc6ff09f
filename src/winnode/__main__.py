import sys


def main() -> None:
    # The service host stays for as long as its program runs, so it loads nothing else.
    if sys.argv[1:2] == ["host"] and sys.platform == "win32":
        from winnode.windows.service_host import main as host

        sys.exit(host(sys.argv[2:]))
    from winnode.cli.main import run

    sys.exit(run(sys.argv[1:]))


if __name__ == "__main__":
    main()
