"""Trained models and what they make of an essay's measurements. Nothing exported needs spaCy."""

from essaymark.scoring.file import MAX_MODEL_BYTES
from essaymark.scoring.model import STARTER_MODEL, Model
from essaymark.scoring.summary import Summary

__all__ = ["MAX_MODEL_BYTES", "STARTER_MODEL", "Model", "Summary"]
