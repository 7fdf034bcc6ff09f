from winnode.windows.service_main import run_service

run_service("plain", lambda stop: stop.wait())
