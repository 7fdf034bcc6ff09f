"""The reference outputs and samples, which live beside the checkout."""

import os
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
SHARED = Path(os.environ.get("WINNODE_SHARED", ROOT.parent / "shared"))
