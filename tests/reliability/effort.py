"""CI tries a seeded sample of the cases. `make test-long` tries them all."""

import os

LONG = bool(os.environ.get("WINNODE_LONG"))
EFFORT = int(os.environ.get("WINNODE_EFFORT", "1"))  # multiplies the samples
SEED = int(os.environ.get("WINNODE_SEED", "1"))
