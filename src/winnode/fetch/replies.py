"""What a reply's headers say about the bytes in its body."""

import re
from dataclasses import dataclass

from winnode.fetch.digests import fingerprint
from winnode.fetch.failures import StartOver
from winnode.host.http import Response


@dataclass(frozen=True)
class Reply:
    start: int
    end: int | None
    size: int | None  # of the whole file
    edition: str | None  # the same only for the same file on the same mirror


def describe(response: Response, mirror: str) -> Reply:
    headers = response.headers
    tag = headers.get("etag", "")
    validator = tag if tag and not tag.startswith("W/") else headers.get("last-modified")
    edition = fingerprint(f"{mirror} {validator}") if validator else None
    if response.status == 200:
        length = re.fullmatch(r"[0-9]{1,18}", headers.get("content-length", ""))
        size = int(length[0]) if length and not is_chunked(response) else None
        return Reply(0, size, size, edition)
    span = re.fullmatch(r"bytes ([0-9]{1,18})-([0-9]{1,18})/([0-9]{1,18})", headers.get("content-range", ""))
    if not span or not int(span[1]) <= int(span[2]) < int(span[3]):
        raise StartOver
    return Reply(int(span[1]), int(span[2]) + 1, int(span[3]), edition)


def is_chunked(response: Response) -> bool:
    return "chunked" in response.headers.get("transfer-encoding", "").lower()
