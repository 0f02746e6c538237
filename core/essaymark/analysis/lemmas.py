"""Dictionary forms, from the tables of spaCy's rule lemmatiser."""

from functools import lru_cache

from spacy.lookups import Lookups

from essaymark.system.downloads import language_model

_INFLECTED_TAGS = {
    **dict.fromkeys(("NNS",), "noun"),
    **dict.fromkeys(("VBD", "VBG", "VBN", "VBZ"), "verb"),
    **dict.fromkeys(("JJR", "JJS"), "adj"),
    **dict.fromkeys(("RBR", "RBS"), "adv"),
}
_CONTRACTED_VERBS = {
    **dict.fromkeys(("am", "are", "is", "'m", "'re", "'s", "m", "re", "s", "ai"), "be"),
    **dict.fromkeys(("'ve", "ve", "has"), "have"),
    **dict.fromkeys(("'ll", "ll", "wo"), "will"),
    **{"'d": "would", "ca": "can", "sha": "shall"},
}


class Lemmatiser:
    def __init__(self) -> None:
        lookups = Lookups().from_disk(language_model() / "lemmatizer" / "lookups")
        classes = set(_INFLECTED_TAGS.values())
        self._known = {name: frozenset(lookups.get_table("lemma_index")[name]) for name in classes}
        self._exceptions = lookups.get_table("lemma_exc")
        self._rules = lookups.get_table("lemma_rules")
        self.lemma = lru_cache(2**15)(self._lemma)

    def _lemma(self, word: str, tag: str) -> str:
        """Of a lower-case word."""
        if tag.startswith(("VB", "MD")) and word in _CONTRACTED_VERBS:
            return _CONTRACTED_VERBS[word]
        if tag == "RB" and word in ("n't", "nt"):
            return "not"
        if (word_class := _INFLECTED_TAGS.get(tag)) is None:
            return word
        if exceptions := self._exceptions[word_class].get(word):
            return exceptions[0]
        stems = [
            word.removesuffix(ending) + replacement
            for ending, replacement in self._rules.get(word_class, ())
            if word.endswith(ending) and word != ending
        ]
        known = [stem for stem in (*stems, word) if stem in self._known[word_class]]
        return (known or stems or [word])[0]
