"""Keeps known secrets out of whatever is shown or logged."""

import base64
import json
from collections.abc import Iterable

HIDDEN = "<hidden>"
# A shorter text would be found all over the output, which is what would give it away.
_SHORTEST = 6


class Redactor:
    def __init__(self) -> None:
        self._secrets: list[str] = []

    def learn(self, secrets: Iterable[str]) -> None:
        forms = set(self._secrets)
        for secret in secrets:
            if len(secret) >= _SHORTEST:
                forms |= {secret, json.dumps(secret)[1:-1], base64.b64encode(secret.encode()).decode()}
        self._secrets = sorted(forms, key=len, reverse=True)

    def __call__(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, HIDDEN)
        return text
