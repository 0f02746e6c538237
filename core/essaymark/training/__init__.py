"""Fitting a model to rated essays. The method is in docs/methods/scoring.md.

ratings -> examples -> design -> ridge or nonnegative (the base) -> combining -> fitting -> report
"""
