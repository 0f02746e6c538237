"""Model-written texts for the advisory tests."""

import re
from random import Random

from essaymark.knowledge import Knowledge
from essaymark.measure.measurer import Measurer
from essaymark.records.prompts import Prompt

PASSAGE = (
    "The lighthouse at Gull Point was built in 1871 after three ships sank in a single winter. "
    "Its first keeper, Mrs. Alder, climbed ninety steps every evening to light the lamp. "
    "She couldn't leave the island for months, and supplies came only when the sea was calm. "
    "Storms often broke the glass, which she repaired with whatever the tide brought in. "
    "Sailors said that her light was the steadiest on the whole coast. When the lamp was made "
    "electric, the keeper's cottage was locked and the garden went wild. Today volunteers row out "
    "each spring to paint the tower and count the nesting birds."
)
QUESTION = (
    "Explain what made the life of the lighthouse keeper difficult. "
    "Use details from the passage to support your answer."
)
PROMPT = Prompt("keeper", QUESTION, PASSAGE)

OPENING = (
    "I think the keeper had a very hard life on the island. She was alone nearly all the time, and "
    "nobody could help her when something went wrong. Even getting food depended on the weather."
)
MIDDLE = (
    "Her work at the lighthouse was also tiring and dangerous. Every night she had to go up the "
    "tower, even when she was sick or the wind was howling. If a storm damaged the lamp, she had "
    "to fix it by herself, because ships were counting on the light. I would have been frightened "
    "to work so high above the sea."
)
CLOSE = (
    "In the end, loneliness was probably the worst part of being a keeper. She stayed on the "
    "island anyway, so she must have cared a great deal about the sailors."
)
ESSAY = "\n\n".join([OPENING, MIDDLE, CLOSE])

UNRELATED = (
    "Photosynthesis converts solar radiation into chemical energy within specialised "
    "organelles. Chlorophyll molecules absorb photons, releasing particles that travel along a "
    "membrane and generate a gradient of protons. Enzymes subsequently incorporate atmospheric "
    "carbon dioxide into carbohydrates, which sustain cellular respiration. Agricultural "
    "productivity therefore depends on temperature, humidity and the availability of nitrogen. "
    "Researchers continue to investigate whether genetic modification can improve this efficiency."
)
NAMES = (
    "Isaac Newton lived in England. Marie Curie moved from Poland to France. Nelson Mandela led "
    "South Africa. Albert Einstein left Germany. Abraham Lincoln spoke at Gettysburg."
)
RARE = (
    "The perspicacious keeper's lugubrious vicissitudes obfuscate a quotidian, ineffable ennui, "
    "whose pusillanimous verisimilitude adumbrates the recondite, sesquipedalian zeitgeist of "
    "obstreperous, crepuscular lassitude."
)
SHELL = (
    "Furthermore, this issue is certainly important, and there are numerous reasons to consider. "
    "On the other hand, opponents argue that the evidence is controversial. Nevertheless, in "
    "conclusion, I strongly believe that these arguments clearly support my point of view."
)
_SENTENCES = re.split(r"(?<=\.)\s+", f"{ESSAY} {PASSAGE}")
COHORT = {f"e{n}": " ".join(Random(n).sample(_SENTENCES, 6)) for n in range(20)}
"""The fewest essays on one subject that make a cohort."""


def findings(analysis, prompt=None):
    return Measurer(Knowledge(None, None)).measure([analysis], [prompt])[0]
