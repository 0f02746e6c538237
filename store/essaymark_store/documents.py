"""A result as stored: the JSON that the API serves, so that reading it back parses nothing."""

import msgspec

from essaymark.records.results import Result

# These change as people rate the essay, and are added when it is read.
_OPEN_FIELDS = ("final_score", "final_basis", "level")

_decode = msgspec.json.Decoder(Result).decode


def to_store(result: Result) -> str:
    fields = msgspec.structs.asdict(result)
    for name in _OPEN_FIELDS:
        del fields[name]
    return msgspec.json.encode(fields).decode()


def extended(document: bytes, **fields: object) -> bytes:
    """The JSON object with more members."""
    return b"%b,%b" % (document[:-1], msgspec.json.encode(fields)[1:])


def decode(document: bytes | str) -> Result:
    return _decode(document)
