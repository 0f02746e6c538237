"""The exception tree. A message gives the value, the limit and the remedy, never essay text."""

from collections.abc import Iterable


class EssaymarkError(Exception):
    """Something that the user can put right; commands print it without a traceback."""


class InputError(EssaymarkError):
    """A file, row, option or request cannot be used as given."""


class ChoiceError(InputError):
    """A file can be read in several ways. Setting `option` to one of the `choices` settles it."""

    def __init__(self, message: str, option: str = "", choices: Iterable[str] = ()) -> None:
        super().__init__(message)
        self.option, self.choices = option, tuple(choices)


class TooLargeError(InputError):
    """Input is past a stated limit of size or nesting."""


class NotFoundError(EssaymarkError):
    """The named essay, administration, model or version does not exist."""


class ConflictError(EssaymarkError):
    """The request is ambiguous, or clashes with what is already stored."""


class AccessError(EssaymarkError):
    """The key is missing or revoked, or its role does not allow this."""


class ModelError(EssaymarkError):
    """A model cannot be trained, read or used."""


class KnowledgeError(EssaymarkError):
    """Pair counts or extractions are missing, damaged or of an unknown format."""


class UnavailableError(EssaymarkError):
    """A server or download that the work needs cannot be reached or started."""


def counted(count: int, noun: str, plural: str | None = None) -> str:
    """For any message: `1 essay`, or `2,500 essays`."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"
