"""From a text as submitted to the text that is analysed. Needs no spaCy."""

from typing import NamedTuple

from essaymark.analysis.characters import MappedText, Omission, read_characters
from essaymark.analysis.layout import unwrapped
from essaymark.analysis.markup import read_markup
from essaymark.analysis.paratext import without_paratext


class Body(NamedTuple):
    text: MappedText
    """A paragraph on each line."""
    omissions: list[Omission]


def read_text(submitted: str, *, whole: bool = False) -> Body:
    """With `whole`, as for a prompt, the header, title and references stay in."""
    visible = read_markup(submitted)
    text, omissions = read_characters(visible.text), list(visible.hidden)
    if not whole:
        text, paratext = without_paratext(text, visible.heading_end)
        omissions = sorted(omissions + paratext, key=lambda omission: omission.start)
    return Body(unwrapped(text), omissions)
