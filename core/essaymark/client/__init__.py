"""The service, from Python."""

from essaymark.client.operations import Client

__all__ = ["Client"]
