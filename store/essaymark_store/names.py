"""What users type: the names of administrations, models and keys, and notes."""

import unicodedata

from essaymark.errors import InputError

MAX_NAME_CHARACTERS = 200
MAX_NOTE_CHARACTERS = 2000


def check_name(kind: str, name: str) -> None:
    if len(name) > MAX_NAME_CHARACTERS:
        raise InputError(
            f"The {kind}'s name has {len(name):,} characters; the limit is {MAX_NAME_CHARACTERS}."
        )
    # Browsers and HTTP clients drop "." and ".." from a path.
    if not name.strip(". ") or not name.isprintable():
        raise InputError(
            f"The {kind} cannot be named {name!r}: use printable characters, "
            "and more than dots and spaces."
        )


def folded(name: str) -> str:
    """The same for every way to type one person's name: case and spacing do not count."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def is_storable(text: str) -> bool:
    return "\0" not in text and text == text.encode(errors="replace").decode()


def checked_note(text: str | None, name: str, *, required: bool = False) -> str | None:
    """A reason or a note, as the history keeps it."""
    text = (text or "").strip()
    if len(text) > MAX_NOTE_CHARACTERS or (required and not text):
        raise InputError(f"Give a {name} of up to {MAX_NOTE_CHARACTERS:,} characters.")
    if not is_storable(text):
        raise InputError(f"The {name} holds a NUL or a broken character; remove it.")
    return text or None
