"""Agreement and fairness of machine scores, ours or anyone's. Formulas: docs/evaluating.md."""

from essaymark.evaluation.evaluate import evaluate
from essaymark.evaluation.records import Agreement, Evaluation, EvaluationReport, Rated, Weights
from essaymark.evaluation.sample import trim
from essaymark.evaluation.statistics import qwk

__all__ = [
    "Agreement",
    "Evaluation",
    "EvaluationReport",
    "Rated",
    "Weights",
    "evaluate",
    "qwk",
    "trim",
]
