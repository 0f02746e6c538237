"""What a deep model measures. Importing this loads the encoder's libraries."""

import hashlib
import zipfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np

from essaymark import __version__
from essaymark.analysis import Analysis
from essaymark.atomic import replacing
from essaymark.measure.errors.detector import Detection, shared_detector
from essaymark.pretrained import encoder
from essaymark.pretrained.runtime import Floats

POOLED_LAYERS = 3


class Encoding(NamedTuple):
    """All that is needed of one pass of the encoder."""

    mean_state: Floats
    """Over the pieces of the text, and the top layers."""
    detection: Detection


class DeepReader:
    """With a `folder`, encodings are kept there, and no text is encoded twice."""

    def __init__(self, folder: Path | None = None) -> None:
        self._encoder, self.detector = encoder.shared_encoder(), shared_detector()
        self._folder = folder
        if folder:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)

    def read(
        self, analysis: Analysis, counted: Analysis, heartbeat: Callable[[], None]
    ) -> Encoding:
        """Errors are looked for throughout. The mean is of the sentences that are `counted`."""
        pieces = self._encoder.pieces(analysis)
        owners = np.searchsorted(pieces.last, np.arange(len(pieces.ids)))
        pooled = np.isin(analysis.starts, counted.starts)[owners]
        if self._folder is None:
            return self._encode(analysis, pieces, pooled, heartbeat)
        inputs = pieces.ids.tolist(), owners.tolist(), pooled.tolist(), pieces.windows
        content = repr((__version__, self.detector.version, inputs)).encode()
        path = self._folder / f"{hashlib.sha256(content).hexdigest()[:32]}.npz"
        with suppress(OSError, EOFError, ValueError, zipfile.BadZipFile), np.load(path) as kept:
            return Encoding(kept["mean_state"], Detection(kept["suspects"], kept["edits"]))
        found = self._encode(analysis, pieces, pooled, heartbeat)
        with replacing(path) as partial:
            np.savez(partial, mean_state=found.mean_state, **found.detection._asdict())
        return found

    def _encode(
        self,
        analysis: Analysis,
        pieces: encoder.Pieces,
        pooled: np.ndarray,
        heartbeat: Callable[[], None],
    ) -> Encoding:
        total, projected = np.zeros(encoder.WIDTH), []
        for window in pieces.windows:
            heartbeat()
            states = self._encoder.states(pieces.ids[window.start : window.stop])
            rows = states[-POOLED_LAYERS:].mean(axis=0)[pooled[window.start : window.stop]]
            total += rows.sum(axis=0, dtype=np.float64)
            projected.append(self.detector.project(states))
        detection = self.detector.detect(analysis, pieces.by_token(np.concatenate(projected)))
        return Encoding((total / pooled.sum()).astype(np.float32), detection)
