"""Writes a package's wanted members to one flat directory, so no name in an archive chooses a path."""

from collections import deque
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from pathlib import PureWindowsPath
from typing import BinaryIO, Self

from winnode.fetch import archives, selection
from winnode.fetch.cache import make_directories
from winnode.fetch.members import Members
from winnode.fetch.package import Package
from winnode.fetch.spool import Spool
from winnode.fetch.threads import Background
from winnode.host.files import Files

_FLUSHES_AT_ONCE = 4


class Staging:
    def __init__(self, files: Files, directory: PureWindowsPath, package: Package) -> None:
        self._files, self._directory, self._package = files, directory, package
        self._flushes: deque[Background[None]] = deque()
        self.members: dict[str, PureWindowsPath] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, failure: BaseException | None, trace: object) -> None:
        if isinstance(failure, Exception):
            with suppress(OSError):
                self._files.remove_tree(self._directory)

    def fill(self, spool: Spool, give_way: Callable[[], None]) -> None:
        """`give_way` is called before each block, and may wait."""
        self.members = {}
        self._files.remove_tree(self._directory)
        make_directories(self._files, self._directory.parent, self._directory)
        package, judge = self._package, Members(self._package.name)
        try:
            for name, blocks in self._contents(spool, judge):
                if selection.is_wanted(package, name):
                    self._write(name, blocks, give_way)
            self._settle(0)
        except archives.damage():
            raise judge.error("archive-invalid", "cannot be read", f"it is not an intact {package.format}") from None
        finally:
            while self._flushes:
                self._flushes.pop().join()
        for name in self.members.keys() - selection.chosen(package, self.members, judge):
            self._files.remove(self.members.pop(name))

    def _contents(self, spool: Spool, judge: Members) -> archives.Contents:
        if self._package.format == "file":
            return iter([(self._package.required[0], archives.plain_blocks(spool))])
        return (archives.zip_contents if self._package.format == "zip" else archives.tar_contents)(spool, judge)

    def _write(self, name: str, blocks: Iterator[bytes], give_way: Callable[[], None]) -> None:
        path = self._directory / f"{len(self.members)}-{PureWindowsPath(name).name[-64:]}"
        with ExitStack() as stack:
            stream = stack.enter_context(self._files.open(path, "wb"))
            for block in blocks:
                give_way()
                stream.write(block)
            stack.pop_all()
        self.members[name] = path
        self._flushes.append(Background(lambda: self._flush(stream)))
        self._settle(_FLUSHES_AT_ONCE)

    def _flush(self, stream: BinaryIO) -> None:
        with stream:
            self._files.flush(stream)

    def _settle(self, leave: int) -> None:
        while len(self._flushes) > leave:
            self._flushes.popleft().result()
