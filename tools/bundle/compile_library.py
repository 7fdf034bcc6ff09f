"""Usage: compile_library.py DIRECTORY [ZIP]. Turns modules into bytecode, in place or into a zip that Python imports.

Runs on a Python of the bundle's series. The bytecode holds no time and no path of this machine.
"""

import py_compile
import sys
import zipfile
from pathlib import Path

directory = Path(sys.argv[1])
for source in list(directory.rglob("*.py")):
    py_compile.compile(
        str(source),
        str(source.with_suffix(".pyc")),
        source.relative_to(directory).as_posix(),
        doraise=True,
        invalidation_mode=py_compile.PycInvalidationMode.UNCHECKED_HASH,
    )
    source.unlink()
if sys.argv[2:]:
    with zipfile.ZipFile(sys.argv[2], "w") as library:  # not compressed, so imports have nothing to inflate
        for path in sorted(directory.rglob("*")):
            name = path.relative_to(directory).as_posix() + ("/" if path.is_dir() else "")
            library.writestr(zipfile.ZipInfo(name), b"" if path.is_dir() else path.read_bytes())
