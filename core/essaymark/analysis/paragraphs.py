"""Which line breaks end a paragraph, and which only wrap a line."""

import re
from itertools import pairwise

SHORTEST_WRAPPED_LINE = 25
LONGEST_WRAPPED_LINE = 200
WRAPPED_SHARE = 0.4
"""Text is hard-wrapped when this share of its line breaks fall in mid-sentence."""
RAGGED_MARGIN = 0.8
"""In a proportional font, a full line holds at least this share of the longest one's letters."""

_LINE = re.compile(r"\S(?:[^\n]*\S)?")
_SENTENCE_END = re.compile(r"""[.!?:]["')\]]?$""")


def find_paragraphs(text: str) -> list[tuple[int, int]]:
    """Each paragraph's start and end. A blank line always ends one."""
    lines = list(_LINE.finditer(text))
    if not lines:
        return []
    gaps = [text[line.end() : following.start()] for line, following in pairwise(lines)]
    single = [gap.count("\n") == 1 for gap in gaps]
    unfinished = [not _SENTENCE_END.search(line[0][-2:]) for line in lines]
    cut_lengths = [
        len(line[0])
        for line, is_single, is_unfinished in zip(lines, single, unfinished, strict=False)
        if is_single and is_unfinished
        if SHORTEST_WRAPPED_LINE <= len(line[0]) <= LONGEST_WRAPPED_LINE
    ]
    wrapped = len(cut_lengths) >= max(1, WRAPPED_SHARE * sum(single))
    width = max([*cut_lengths, 0])
    # Without blank lines, only a line's length can tell that a paragraph ended with it.
    blank_lines_divide = not all(single)

    paragraphs = [lines[0].span()]
    for number, (line, following) in enumerate(pairwise(lines)):
        room_needed = len(line[0]) + 1 + len(following[0].split(maxsplit=1)[0])
        margin = RAGGED_MARGIN if unfinished[number] or blank_lines_divide else 1
        indented = gaps[number].endswith(("\t", "  ")) and not unfinished[number]
        was_full = wrapped and room_needed > margin * width and not indented
        runs_on = unfinished[number] and following[0][0].islower()
        if single[number] and (was_full or runs_on):
            paragraphs[-1] = (paragraphs[-1][0], following.end())
        else:
            paragraphs.append(following.span())
    return paragraphs
