"""The model file: a signature, a format number, then compressed MessagePack. It holds no code.

Older files are upgraded one format at a time, as plain dicts. A model holds no essays, so an
upgrade may rename, drop or rescale, but never refit. A released upgrade is never edited.
"""

import zlib
from collections.abc import Callable
from typing import Any, TypeVar

import msgspec
import numpy as np

from essaymark.errors import ModelError, TooLargeError

SIGNATURE = b"essaymark model\n"
FORMAT = 2
MAX_MODEL_BYTES = 256 * 2**20
MAX_UNPACKED_BYTES = 512 * 2**20

MALFORMED = (ValueError, LookupError, TypeError, AttributeError, ArithmeticError)
"""What a document of the wrong shape raises."""

_ARRAY_TYPES = ("<f4", "<f8", "<i8", "|i1", "|u1")

Record = TypeVar("Record")

Document = dict[str, Any]


def pack(record: object) -> bytes:
    body = msgspec.msgpack.encode(record, enc_hook=_encode_array)
    return SIGNATURE + bytes([FORMAT]) + zlib.compress(body)


def unpack(data: bytes, kind: type[Record]) -> Record:
    check_size(len(data))
    if not data.startswith(SIGNATURE) or len(data) == len(SIGNATURE):
        raise ModelError("This is not a model file. `essaymark train` makes one.")
    if (found := data[len(SIGNATURE)]) not in (*UPGRADES, FORMAT):
        raise ModelError(
            f"The model has format {found}, and this engine reads 1 to {FORMAT}. Upgrade essaymark."
        )
    inflater = zlib.decompressobj()
    try:
        body = inflater.decompress(data[len(SIGNATURE) + 1 :], MAX_UNPACKED_BYTES)
        if len(body) == MAX_UNPACKED_BYTES:
            raise TooLargeError(f"The model unpacks to over {MAX_UNPACKED_BYTES >> 20} MB.")
        if not inflater.eof:
            raise ModelError("The model file is cut short. Copy it again.")
        if found < FORMAT:
            body = msgspec.msgpack.encode(upgraded(msgspec.msgpack.decode(body), found))
        return msgspec.msgpack.decode(body, type=kind, dec_hook=_decode_array)
    except (zlib.error, msgspec.DecodeError, RecursionError, *MALFORMED) as error:
        raise ModelError(f"The model file is damaged ({error}). Copy it again.") from error


def check_size(size: int) -> None:
    if size > MAX_MODEL_BYTES:
        raise TooLargeError(f"The model has {size >> 20} MB; the limit is {MAX_MODEL_BYTES >> 20}.")


def _encode_array(array: np.ndarray) -> tuple[str, tuple[int, ...], bytes]:
    return array.dtype.str, array.shape, array.tobytes()


def _decode_array(kind: type, stored: Any) -> np.ndarray:
    dtype, shape, content = stored
    if dtype not in _ARRAY_TYPES:
        raise ValueError("an array is of an unknown type")
    array = np.frombuffer(content, dtype).reshape(shape)
    if not np.isfinite(array).all():
        raise ValueError("a weight is not a finite number")
    return array


def upgraded(model: Document, found_format: int) -> Document:
    for start, upgrade in UPGRADES.items():
        if start >= found_format:
            upgrade(model)
    return model


def _from_format_1(model: Document) -> None:
    """A group may now have several bases, so weights follow the bases' order."""
    groups = [basis["group"] for basis in model["bases"]]
    for scorer in model["scorers"].values():
        scorer["training_essays"] = None
        for target in scorer["targets"].values():
            del target["probe_scores"]
            if (base := target["base"])["type"] == "Learned":
                base["weights"] = [base["weights"][group] for group in groups]
                base["means"] = [base["means"][group] for group in groups]
                base["ngram_mean"] = 0.0  # It is within the mean of `content`.
        if not model["generic"]:
            _silence_unseen_sources(model, scorer)


def _silence_unseen_sources(model: Document, scorer: Document) -> None:
    """Calibration kept a generic model's weights for a prompt or passage that it never saw."""
    seen = scorer["summary"]["features"]
    kind, shape, content = scorer["scaling"]["units"]
    size = len(content) // len(model["features"])
    units = bytearray(content)
    for column, (group, name) in enumerate(model["features"]):
        witness = "prompt_words" if "prompt" in name else "passage_words"
        if group == "source_use" and witness not in seen:
            units[column * size : (column + 1) * size] = bytes(size)
    scorer["scaling"]["units"] = [kind, shape, bytes(units)]


UPGRADES: dict[int, Callable[[Document], None]] = {1: _from_format_1}
"""By the format that each starts from."""
