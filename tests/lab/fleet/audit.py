"""Counts what nodes ask of the API server."""

import json
from collections import Counter


class Audit:
    def __init__(self, cluster):
        self._path, self._read = cluster.directory / "audit.log", 0
        self.since_last()

    def since_last(self):
        """winnode's requests by kind, and the number of the stand-in kubelets'."""
        *lines, _unfinished = self._path.read_text().split("\n")
        events, self._read = [json.loads(line) for line in lines[self._read :]], len(lines)
        own = Counter(
            f"{event['verb']} {event.get('objectRef', {}).get('resource', event['requestURI'])}"
            for event in events
            if event.get("userAgent", "").startswith("winnode/")
        )
        return own, sum(event.get("userAgent") == "sandbox-stand-in" for event in events)
