"""Usage: python -m tools.bundle [DIRECTORY]"""

import sys
from pathlib import Path

from tools.bundle.archive import build
from tools.bundle.toolchain import ROOT

bundle = build(Path(sys.argv[1]) if sys.argv[1:] else ROOT / "dist")
print(f"{bundle} ({bundle.stat().st_size / 1e6:.1f} MB)")
