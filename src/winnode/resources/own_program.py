"""winnode itself, in a place where its service can trust it."""

from collections.abc import Iterable, Iterator
from pathlib import PureWindowsPath

from winnode.host.files import Access, Files
from winnode.model.resource import OK, Observation, absent
from winnode.resources.base import Context, NodeResource, Undo
from winnode.resources.replacing import copy


class OwnBundle(NodeResource):
    """Each release has a directory of its own, which appears whole or not at all."""

    kind = "program"
    timeout = "download"

    source: PureWindowsPath
    target: PureWindowsPath

    @property
    def subject(self) -> str:
        return str(self.target)

    def places(self) -> Iterable[tuple[PureWindowsPath, Access]]:
        yield self.target.parent, Access.PROTECTED

    def observe(self, context: Context) -> Observation:
        return OK if context.host.files.stat(self.target) else absent(f"from {self.source}")

    def apply(self, context: Context, seen: Observation) -> None:
        files, partial = context.host.files, _partial(self.target)
        context.claim(BundleUndo(str(self.target)))
        files.remove_tree(partial)
        files.make_directory(partial, Access.PROTECTED)
        for path, is_directory in walk(files, self.source):
            context.progress.check()
            if is_directory:
                files.make_directory(partial / path.relative_to(self.source))
            else:
                copy(context, path, partial / path.relative_to(self.source))
        files.move(partial, self.target)


class BundleUndo(Undo, tag="bundle"):
    path: str

    @property
    def key(self) -> str:
        return f"program {self.path}"

    def undo(self, context: Context) -> None:
        path = PureWindowsPath(self.path)
        context.host.files.remove_tree(_partial(path))
        if path not in context.host.system.program().directories:  # a program cannot delete itself
            context.host.files.remove_tree(path)


def walk(files: Files, directory: PureWindowsPath) -> Iterator[tuple[PureWindowsPath, bool]]:
    """Each path under `directory`, and whether it is a directory. Links are left out."""
    for name in files.names(directory):
        if (info := files.stat(directory / name)) and not info.is_link:
            yield directory / name, info.is_directory
            if info.is_directory:
                yield from walk(files, directory / name)


def _partial(target: PureWindowsPath) -> PureWindowsPath:
    return target.with_name(f"{target.name}.partial")
