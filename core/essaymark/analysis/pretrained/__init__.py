"""Frozen transformers for deep models. A fast model runs none of them."""
