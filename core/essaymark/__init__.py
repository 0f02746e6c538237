"""Score essays in bulk: `Scorer` in process, `Client` through a running service."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from essaymark.errors import EssaymarkError
    from essaymark.records.essays import Essay
    from essaymark.records.prompts import Prompt
    from essaymark.records.results import Result
    from essaymark.scorer import Scorer
    from essaymark.service.client import Client

__all__ = ["Client", "Essay", "EssaymarkError", "Prompt", "Result", "Scorer"]
__version__ = "0.2.0"

# ONNX Runtime would otherwise report its use to Microsoft. It reads this when it is imported.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

_MODULE_OF = {
    "Client": "service.client",
    "Essay": "records.essays",
    "EssaymarkError": "errors",
    "Prompt": "records.prompts",
    "Result": "records.results",
    "Scorer": "scorer",
}


def __getattr__(name: str) -> Any:
    # Imported on demand, so that a client or the API never pays for spaCy.
    if name not in _MODULE_OF:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"essaymark.{_MODULE_OF[name]}"), name)
