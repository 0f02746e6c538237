"""The service, from Python."""

from essaymark.service.client.operations import Client

__all__ = ["Client"]
