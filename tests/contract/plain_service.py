from winnode.windows.service_main import run_service

raise SystemExit(run_service("plain", lambda stop: 0 if stop.wait() else 1))
