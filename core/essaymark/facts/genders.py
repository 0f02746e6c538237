"""Section 5.2: a name's gender, from the first names of the US Census."""

from functools import cache
from typing import Literal

from essaymark.facts.lists import WORDS, read_table

Gender = Literal["male", "female"]

PRONOUNS: dict[str, Gender] = {
    "he": "male",
    "him": "male",
    "his": "male",
    "she": "female",
    "her": "female",
    "hers": "female",
}


def gender_of(name: str) -> Gender | None:
    """None unless the first name is predominantly male or female."""
    given = [word for word in name.lower().split() if word.rstrip(".") not in WORDS["honorifics"]]
    return _first_names().get(given[0]) if given else None


@cache
def _first_names() -> dict[str, Gender]:
    table = read_table("first_names.toml")
    genders: tuple[Gender, ...] = ("male", "female")
    return {name: gender for gender in genders for name in table[gender].split()}
