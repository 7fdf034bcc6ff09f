from datetime import UTC, datetime


def timestamp(*, micro: bool = False) -> str:
    """Now, as the Kubernetes API writes it."""
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ" if micro else "%Y-%m-%dT%H:%M:%SZ")
