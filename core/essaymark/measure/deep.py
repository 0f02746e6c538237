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
from essaymark.analysis.graphs import Floats
from essaymark.analysis.pretrained import encoder
from essaymark.measure.errors.detector import Detection, TokenFeatures, shared_detector
from essaymark.system.atomic import replacing


class Encoding(NamedTuple):
    """All that is needed of one pass of the encoder."""

    mean_state: Floats
    """Of the last layer, over the pieces of the text."""
    detection: Detection


class DeepReader:
    """With a `folder`, encodings are kept there, and no text is encoded twice."""

    def __init__(self, folder: Path | None = None) -> None:
        self._encoder, self.detector = encoder.shared_encoder(), shared_detector()
        self._folder = folder
        if folder:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)

    def read(self, analysis: Analysis, heartbeat: Callable[[], None]) -> Encoding:
        pieces, evidence = self._encoder.pieces(analysis), TokenFeatures.of(analysis)
        if self._folder is None:
            return self._encode(pieces, evidence, heartbeat)
        inputs = [np.asarray(each).tobytes() for each in (pieces.ids, pieces.last, *evidence)]
        content = repr((__version__, self.detector.version, inputs, pieces.windows)).encode()
        path = self._folder / f"{hashlib.sha256(content).hexdigest()[:32]}.npz"
        with suppress(OSError, EOFError, ValueError, zipfile.BadZipFile), np.load(path) as kept:
            detection = Detection(kept["suspects"], kept["edits"], float(kept["mean_chance"]))
            return Encoding(kept["mean_state"], detection)
        found = self._encode(pieces, evidence, heartbeat)
        with replacing(path) as partial:
            np.savez(partial, mean_state=found.mean_state, **found.detection._asdict())
        return found

    def _encode(
        self, pieces: encoder.Pieces, evidence: TokenFeatures, heartbeat: Callable[[], None]
    ) -> Encoding:
        total, projected = np.zeros(encoder.WIDTH), []
        for window in pieces.windows:
            heartbeat()
            states = self._encoder.states(pieces.ids[window.start : window.stop])
            total += states[-1].sum(axis=0, dtype=np.float64)
            projected.append(self.detector.project(states))
        detection = self.detector.detect(evidence, pieces.by_token(np.concatenate(projected)))
        return Encoding((total / len(pieces.ids)).astype(np.float32), detection)
