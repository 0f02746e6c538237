"""Model-written articles and a reading passage, and repositories made from bare triples."""

from essaymark.facts import Extractions
from essaymark.facts.repository.rows import TripleRow

ARTICLES = {
    "Louisa May Alcott": "Louisa May Alcott (November 29, 1832 – March 6, 1888) was an American "
    "novelist. She was born in Germantown, Pennsylvania. She wrote Little Women.",
    "Little Women": "Little Women is a novel by Louisa May Alcott. The book was published in 1868.",
    "Jane Austen": "Jane Austen (16 December 1775 – 18 July 1817) was an English novelist. "
    "Her novels include Emma and Persuasion. Her father was a clergyman.",
    "Napoleon": "Napoleon Bonaparte (15 August 1769 – 5 May 1821) was a French general. "
    "He was defeated at Waterloo. He invaded Russia in 1812.",
    "Albert Einstein": "Albert Einstein (14 March 1879 – 18 April 1955) was a German physicist. "
    "He was born in Ulm, Germany. Einstein developed the theory of relativity. He received the "
    "Nobel Prize in Physics. He did not build the atomic bomb. He might have visited Peru.",
    "Herbert Kroemer": "Herbert Kroemer (August 25, 1928 – March 8, 2024) was a physicist. "
    "He received the Nobel Prize.",
    "Alexander Graham Bell": "Alexander Graham Bell (March 3, 1847 – August 2, 1922) was a "
    "Scottish engineer. He invented the telephone.",
    "Thomas Edison": "Thomas Alva Edison (February 11, 1847 – October 18, 1931) was an American "
    "inventor. He invented the phonograph.",
    "Al Gore": "Albert Gore (born March 31, 1948) is an American politician. He served as vice "
    "president of the United States.",
    "Neil Armstrong": "Neil Armstrong (August 5, 1930 – August 25, 2012) was an American "
    "astronaut. He commanded Apollo 11. He fought in the Korean War.",
    "Mark Twain": "Samuel Clemens (November 30, 1835 – April 21, 1910), known as Mark Twain, was "
    "an American writer. He wrote Roughing It.",
    "Taj Mahal": "The Taj Mahal is a mausoleum in Agra, India. It attracts many visitors.",
    "Korean War": "The Korean War (25 June 1950 – 27 July 1953) was a war in Korea.",
    "Canberra": "Canberra is the capital of Australia. It is an inland city.",
    "Sydney": "Sydney is a city in Australia. It has a large harbour.",
    "Ulm": "Ulm is a city in Germany. It lies on the Danube.",
    "Paris": "Paris is a city in France. It lies on the Seine.",
}

TASK = "Explain why the keepers of Skerry Light were needed."
PASSAGE = """The Keepers of Skerry Light

1 Skerry Light was built in 1872 on a reef twelve miles from the harbour of
Port Arran. Its tower is 140 feet tall, and its granite walls are very thick.

2 Agnes Murdoch kept the lamp for thirty-one years. She rescued 44 sailors from

the wreck of a Norwegian steamer. The keepers burned whale oil in the lamp.
Supply boats could not land during the winter storms. The keepers grew potatoes
and cabbages in a walled garden.

3 Some fishermen believed that a ghost rang the fog bell. If the lamp had failed
for two nights, ships would have been lost. The light was automated in March 1988.

Explain why the keepers of Skerry Light were needed.
"""


def repository(*triples):
    """Each triple is `subject | predicate | value`, with `| times` if that is not 1."""
    fields = [[*triple.split(" | "), 1] for triple in triples]
    return Extractions.of(TripleRow(*each[:3], int(each[3]), "test") for each in fields)
