"""One module for each kind of thing that winnode keeps on a node."""
