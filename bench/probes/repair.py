"""`DIR`: one of the service's repair passes, over everything that it watches."""

import sys
from pathlib import Path

from winnode.cli.simulated import sandbox_site
from winnode.operations.run import Run
from winnode.sandbox import Sandbox

if __name__ == "__main__":
    sandbox = Sandbox(Path(sys.argv[1]))
    site = sandbox_site(sandbox)
    with sandbox.powered(), site.locked(timeout=60):
        steps = Run(site, site.stored_spec(), repairing=True).watched().converge(repairing=True)
    sys.exit(steps.failure())
