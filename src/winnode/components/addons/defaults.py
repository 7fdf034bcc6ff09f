from msgspec.structs import replace

from winnode.resources.artifact import Artifact


def hashed(artifact: Artifact, url: str, hash: str) -> Artifact:
    """Gives the package `hash` if it is the file at `url`, unless the spec has its own."""
    if artifact.package.urls == (url,) and not artifact.package.hash:
        artifact.package = replace(artifact.package, hash=hash)
    return artifact
