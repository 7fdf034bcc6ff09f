"""Takes a hypervisor's page faults out of every contender's time.

Some virtual machines give each free 2 MiB block back to their host, and the next file written there is ten times
slower. A block with one page in use stays with the guest.
"""

import mmap
from collections.abc import Iterator
from contextlib import contextmanager

import psutil

_BLOCK = 2 << 20
_MOST = 4 << 30


@contextmanager
def warm_memory() -> Iterator[None]:
    size = min(_MOST, psutil.virtual_memory().available // 3) // _BLOCK * _BLOCK
    with mmap.mmap(-1, size, mmap.MAP_PRIVATE | mmap.MAP_POPULATE) as memory:
        for start in range(0, size, _BLOCK):
            memory.madvise(mmap.MADV_DONTNEED, start + mmap.PAGESIZE, _BLOCK - mmap.PAGESIZE)
        yield
