class Offline(OSError):
    """This machine makes no connections at all, so trying again is of no use."""
