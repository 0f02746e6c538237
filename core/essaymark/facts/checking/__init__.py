"""Sections 5 and 6: queries, relaxation and filters; then a verdict on each claim."""
