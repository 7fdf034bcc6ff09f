"""winnode itself, in a place where its service can trust it."""

import hashlib
from collections.abc import Iterable
from pathlib import PureWindowsPath

from winnode.host.files import Access, Files
from winnode.host.system import BUNDLE_CONTENTS
from winnode.model.errors import WinnodeError
from winnode.model.resource import OK, Observation, absent
from winnode.resources.base import Context, NodeResource, Undo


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
        contents = self._read(files, BUNDLE_CONTENTS)
        # Only what is listed: the folder may be a user's own, with their secrets in it.
        for line in contents.decode().splitlines():
            context.progress.check()
            digest, name = line.split(maxsplit=1)
            data, path = self._read(files, name), partial / name
            if hashlib.sha256(data).hexdigest() != digest:
                raise self._damaged(f"{name} is not as it was built")
            for directory in reversed(path.parents):
                if not files.stat(directory):
                    files.make_directory(directory)
            files.write(path, data)
        files.write(partial / BUNDLE_CONTENTS, contents)
        files.move(partial, self.target)

    def _read(self, files: Files, name: str) -> bytes:
        data = files.read(self.source / name)
        if data is None:
            raise self._damaged(f"{name} is missing")
        return data

    def _damaged(self, cause: str) -> WinnodeError:
        return WinnodeError(
            "bundle-damaged", f"the bundle in {self.source} is damaged", cause=cause, fix="unzip it again"
        )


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


def _partial(target: PureWindowsPath) -> PureWindowsPath:
    return target.with_name(f"{target.name}.partial")
