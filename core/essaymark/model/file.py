"""The model file: a signature, a format number, then compressed MessagePack. It holds no code."""

import zlib
from typing import Any, TypeVar

import msgspec
import numpy as np

from essaymark.errors import ModelError, TooLargeError
from essaymark.model.upgrades import UPGRADES, upgraded

SIGNATURE = b"essaymark model\n"
FORMAT = 2
MAX_MODEL_BYTES = 256 * 2**20
MAX_UNPACKED_BYTES = 512 * 2**20

MALFORMED = (ValueError, LookupError, TypeError, AttributeError, ArithmeticError)
"""What a document of the wrong shape raises."""

_ARRAY_TYPES = ("<f4", "<f8", "<i8", "|i1", "|u1")

Record = TypeVar("Record")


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
