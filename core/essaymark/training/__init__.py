"""Fitting a model to rated essays. The method is in docs/methods/scoring.md.

data -> folds -> design -> ridge (the base score) -> regression -> report; `trainer` runs them.
"""
