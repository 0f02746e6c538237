"""The two papers' analyses, on any rated essays."""
