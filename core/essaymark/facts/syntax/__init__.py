"""The dependency tree as both the extractor and the queries read it, with each name one node."""
