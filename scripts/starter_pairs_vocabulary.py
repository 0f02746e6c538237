"""Choose the words of the starter's pair counts: the commonest in general English, by wordfreq.

uv run --with wordfreq==3.1.1 python scripts/starter_pairs_vocabulary.py > words.txt
essaymark knowledge build CORPUS_FOLDER --only pairs --vocabulary words.txt --out PACK
"""

from wordfreq import get_frequency_dict

from essaymark.analysis.lexicon import is_name, is_spelt_right

WORDS = 12_250
"""As many as fit in 32 MB."""

NAME_WEIGHT = 0.1
"""Essays use far fewer names than the news and the web do."""


def main() -> None:
    weights = {
        word: frequency * (NAME_WEIGHT if is_name(word) else 1)
        for word, frequency in get_frequency_dict("en").items()
        if is_spelt_right(word)
    }
    print("\n".join(sorted(weights, key=lambda word: (-weights[word], word))[:WORDS]))


if __name__ == "__main__":
    main()
