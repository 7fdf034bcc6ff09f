"""What winnode keeps on a node: the spec, the journal, the lock and the log."""
