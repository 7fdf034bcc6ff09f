"""The checksum file that a publisher keeps beside a download."""

import codecs
import re
from contextlib import closing
from urllib.parse import unquote, urlsplit

from winnode.fetch.attempt import Attempt
from winnode.fetch.failures import Refused
from winnode.fetch.requests import Requests
from winnode.spec.scalars import HASH_BY_LENGTH

MAX_BYTES = 1 << 20
_LINE = re.compile(r"([0-9a-fA-F]{128}|[0-9a-fA-F]{64}|[0-9a-fA-F]{40})(?:\s+\*?(.*))?")


def checksum_url(url: str, suffix: str) -> str:
    parts = urlsplit(url)
    return parts._replace(path=parts.path + suffix).geturl()


def published_hash(requests: Requests, attempt: Attempt, suffix: str) -> str:
    response, _ = requests.get(attempt, requests.origin(attempt), {})
    chunks: list[bytes] = []
    with closing(response):
        attempt.gather(response, MAX_BYTES + 1, chunks)
    body = b"".join(chunks)
    name = _file_name(unquote(urlsplit(attempt.url).path.removesuffix(suffix)))
    if len(body) <= MAX_BYTES and (found := _parse(body, name)):
        return found
    raise Refused("checksum-invalid", "it does not give one hash for the file", "give the download's hash in the spec")


def _parse(body: bytes, name: str) -> str | None:
    """A lone hash counts whatever file it names. Among several, only this file's does."""
    text = body.decode("utf-16" if body.startswith(codecs.BOM_UTF16_LE) else "utf-8-sig", "replace")
    lines = [match for line in text.splitlines() if (match := _LINE.fullmatch(line.strip()))]
    hashes = {line[1].lower() for line in lines if len(lines) == 1 or _file_name(line[2] or "") == name}
    if len(hashes) != 1:
        return None
    (digest,) = hashes
    return f"{HASH_BY_LENGTH[len(digest)]}:{digest}"


def _file_name(path: str) -> str:
    return path.replace("\\", "/").rpartition("/")[2].lower()
