"""The fact repository: triples in one memory-mapped file, indexed by the words of their arguments."""
