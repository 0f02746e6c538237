"""The names that users give to administrations, models and keys."""

import unicodedata

from essaymark.errors import InputError

MAX_NAME_CHARACTERS = 200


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
