"""The fact repository: triples in one memory-mapped file, indexed by their arguments."""
