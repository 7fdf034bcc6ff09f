"""Finds and hides the secrets that a text can carry in an address."""

import re
from urllib.parse import unquote

MASK = "<masked>"
BOOTSTRAP_TOKEN = r"[a-z0-9]{6}\.[a-z0-9]{16}"
_CREDENTIAL = re.compile(r"(?<=://)([^\s/]+)(?=@)")
_SIGNATURE = re.compile(r"(sig|signature|token|key|secret|password)=", re.IGNORECASE)
_ADDRESS = re.compile(r"://\S+")


def passwords(text: str) -> list[str]:
    """A user name with no password is taken for a token."""
    return [credential.partition(":")[2] or credential for credential in _CREDENTIAL.findall(text)]


def holds_credential(text: str) -> bool:
    """Stricter than `url_secrets`, which takes any query for a secret."""
    queries = (address.partition("?")[2] for address in _ADDRESS.findall(text))
    return bool(passwords(text)) or any(map(_SIGNATURE.search, queries))


def url_secrets(text: str) -> list[str]:
    """The password of each address in a text, and its query, which is where a signature goes."""
    queries = [address.partition("?")[2] for address in _ADDRESS.findall(text)]
    return [form for piece in (*passwords(text), *queries) if piece for form in (piece, unquote(piece))]


def mask_urls(text: str) -> str:
    def credential(match: re.Match[str]) -> str:
        user, _, password = match[0].partition(":")
        return f"{user}:{MASK}" if password else MASK

    def address(match: re.Match[str]) -> str:
        before, _, query = match[0].partition("?")
        return f"{before}?{MASK}" if query else match[0]

    return _ADDRESS.sub(address, _CREDENTIAL.sub(credential, text))
