"""Trained models and what they make of an essay's measurements. Nothing exported needs spaCy."""

from essaymark.model.card import ModelCard, TrainingSummary
from essaymark.model.file import MAX_MODEL_BYTES
from essaymark.model.model import STARTER_MODEL, STARTERS, Model

__all__ = ["MAX_MODEL_BYTES", "STARTERS", "STARTER_MODEL", "Model", "ModelCard", "TrainingSummary"]
