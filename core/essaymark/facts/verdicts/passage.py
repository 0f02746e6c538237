"""A reading passage as evidence: its sentences, found by the words that they share with a claim."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from functools import lru_cache
from itertools import pairwise

import numpy as np
from rapidfuzz import process
from rapidfuzz.distance import OSA

from essaymark.analysis import Analysis
from essaymark.facts.extraction.articles import article_rows
from essaymark.facts.extraction.stance import is_question
from essaymark.facts.lists import WORDS, antonyms_of, implied_by
from essaymark.facts.repository.extractions import Extractions
from essaymark.facts.syntax.predicates import stem
from essaymark.facts.syntax.tree import SUBJECTS, Tree
from essaymark.facts.verdicts.words import Word, read_words, term_of
from essaymark.lexicon import frequency

TOPIC_SENTENCES = 6
"""A word in this many sentences (fewer, of a short passage) or in the prompt is the topic."""
TOPIC_WEIGHT = 0.6
NEAR = 2.0
"""A claim that shares this weight with a sentence may be about the passage."""
CANDIDATES, RUNNER_UP = 3, 0.6
INSTRUCTION_SHARE = 0.7
"""A sentence with this share of its words in the prompt is the task, copied into the passage."""
FULL_LINE = 50
COMMONEST_SLIP = 4.5
"""On the Zipf scale. A rarer word, one letter from one of the passage's, is a slip for that."""

_MARGIN = re.compile(r"""^(?:[^\w"“‘'(\[$<&]+|\w?\d\d?[.)]? (?=[A-Z“"]))+""")
_FINISHED = re.compile(r"""[.!?]["”’')\]]?\d?$""")
_CREDITS = frozenset({"excerpt", "excerpted", "copyright", "reprinted", "©"})
_DOUBTING = WORDS["hedges"] | {"believe", "think", "imagine", "suppose", "fear"}


class Sentence:
    def __init__(
        self,
        number: int,
        tokens: range,
        words: list[Word],
        before: list[Word],
        namesakes: dict[str, set[str]],
    ) -> None:
        self.number, self.tokens, self.words = number, tokens, words
        self.tree = tree = words[0].tree
        self.text = tree.analysis.written(tokens)
        self.lemmas = {tree.lemmas[t] for t in tokens} | {tree.lower[t] for t in tokens}
        refers_back = not self.lemmas.isdisjoint(WORDS["anaphors"])
        self.before = {word.term for word in before if word.kind == "name" or refers_back}
        """The terms of the sentence before, which it may speak of with no need to name them."""
        self.is_first_person = not self.lemmas.isdisjoint(("i", "my"))
        self.names = [word for word in words if word.kind == "name"]
        self.doubted = {word for word in words if _is_doubted(tree, word.token)}
        self.meaning: dict[str, list[Word]] = {}
        """For each term, the words that are it or that bear it out."""
        self.opposed: dict[str, list[Word]] = {}
        for word in words:
            self.meaning.setdefault(word.term, []).append(word)
            for term in _opposites(tree.lemmas[word.token]) if word.kind == "word" else ():
                self.opposed.setdefault(term, []).append(word)
        own = self.meaning.keys() | self.opposed.keys()
        for word in words:
            others = namesakes.get(word.term, ()) if word.kind == "name" else implied_by(word.term)
            for term in set(others) - own:
                self.meaning.setdefault(term, []).append(word)

    def amounts_like(self, word: Word) -> list[Word]:
        """A unit may go by another name, so the very same number needs none in common."""
        return [
            other
            for other in self.words
            if word.amount and other.amount and word.amount.agrees(other.amount)
            if word.amount.units & other.amount.units or word.term == other.term
        ]

    def verb_of(self, word: Word) -> int | None:
        """The word's verb, if that is stated of something, unlike `to help` or `abolishing it`."""
        tree = self.tree
        verb = next(filter(tree.is_verb, (word.token, *tree.ancestors(word.token))), None)
        if verb is None or tree.labels[verb := tree.first_conjunct(verb)] in ("relcl", "acl"):
            return None
        return None if tree.child(verb, *SUBJECTS, "expl") is None else verb


class Passage:
    def __init__(self, text: str, task: str, analyse: Callable[[str], Analysis]) -> None:
        self.repository = Extractions.of(article_rows("", "", [analyse(text)]))
        """Section 9.3: a repository focused on one topic, for the paper's counts."""
        tree = Tree(analyse(_unwrapped(text)))
        names = [tree.tokens(node) for node in tree.names if tree.is_name(node)]
        self.speakers = WORDS["speakers"] | {"he", "she"} | {tree.lower[n[-1]] for n in names}
        self.namesakes: dict[str, set[str]] = {}
        """The other words of each name that a word is part of, and their initials."""
        for name in ([tree.lower[t] for t in n if term_of(tree.lower[t])[0]] for n in names):
            parts = {term_of(word)[0] for word in (*name, "".join(word[0] for word in name))}
            for part in parts:
                self.namesakes.setdefault(part, set()).update(parts)

        asked = {term_of(word)[0] for word in re.findall(r"\w+", task.lower())}
        self.sentences: list[Sentence] = []
        self.postings: dict[str, list[int]] = {}
        for tokens in tree.sentences:
            if is_question(tree, tokens) or tree.lower[tokens[0]] in _CREDITS:
                continue
            words, number = read_words(tree, tokens), len(self.sentences)
            is_heading = tree.tags[tokens[-1]] not in (".", "''") and all(
                w.kind != "word" for w in words
            )
            if (
                sum(w.term in asked for w in words) < INSTRUCTION_SHARE * len(words)
                and not is_heading
            ):
                before = self.sentences[-1].words if number else []
                self.sentences.append(Sentence(number, tokens, words, before, self.namesakes))
                for term in {word.term for word in words}:
                    self.postings.setdefault(term, []).append(number)
        often = min(TOPIC_SENTENCES, 3 + len(self.sentences) // 12)
        self.topic = asked | {term for term, at in self.postings.items() if len(at) >= often}
        self.mentions = Counter(word.term for each in self.sentences for word in each.words)
        self._rows, self._holds = self._index()

        self.lemmas = dict(zip(tree.lower + tree.lemmas, tree.lemmas * 2, strict=True))
        self._by_initial = defaultdict(list)
        for word in self.lemmas:
            self._by_initial[word[:1]].append(word)
        self.read = lru_cache(2**13)(self._read)

    def near(self, terms: Iterable[tuple[str, float]]) -> list[Sentence]:
        """The sentences that share most with these terms, if that is enough."""
        # In whole numbers, so that ties fall the same way on every machine.
        weights = {row: int(10 * weight) for t, weight in terms if (row := self._rows.get(t))}
        if sum(weights.values()) < 10 * NEAR:
            return []
        shared = np.dot([*weights.values()], self._holds.take([*weights], axis=0))
        best = (-shared).argsort(kind="stable")[:CANDIDATES].tolist()
        least = max(2 * 10 * NEAR, RUNNER_UP * shared.item(best[0]))
        return [self.sentences[number] for number in best if shared.item(number) >= least]

    def _index(self) -> tuple[dict[str, int], np.ndarray]:
        """For each term and sentence, 2 if it has the term, and 1 if it only implies it."""
        terms = [{*each.before, *each.meaning, *unit_terms(each.words)} for each in self.sentences]
        rows = {term: row for row, term in enumerate(sorted(set().union(*terms)), 1)}
        holds = np.zeros((len(rows) + 1, len(terms)), np.uint8)
        for sentence, implied in zip(self.sentences, terms, strict=True):
            holds[[rows[term] for term in implied], sentence.number] = 1
            holds[[rows[word.term] for word in sentence.words], sentence.number] = 2
        return rows, holds

    def _read(self, lemma: str) -> tuple[str, float]:
        term, weight = term_of(lemma)
        if term and term not in self.postings:
            term, weight = term_of(self.lemmas.get(meant := self.respelt(lemma), meant))
        return term, weight * (TOPIC_WEIGHT if term in self.topic else 1)

    def respelt(self, word: str) -> str:
        """The passage's word that this is a slip for, or else itself."""
        zipf = frequency(word)
        if len(word) < (6 if zipf else 4) or zipf >= COMMONEST_SLIP or not word.isalpha():
            return word
        alike, edits = self._by_initial.get(word[0], ()), 1 + (not zipf and len(word) > 6)
        found = process.extractOne(word, alike, scorer=OSA.distance, score_cutoff=edits)
        return found[0] if found else word


def unit_terms(words: list[Word]) -> list[str]:
    """These lead to a sentence with another number of the same thing."""
    return [f"#{unit}" for word in words if word.amount for unit in word.amount.units]


def _opposites(lemma: str) -> set[str]:
    """As stems: antonyms, and the word with a negative prefix put on or taken off."""
    prefixed = {prefix + lemma for prefix in WORDS["negative_prefixes"]}
    prefixed |= {lemma.removeprefix(p) for p in WORDS["negative_prefixes"] if len(lemma) > 6}
    return {*map(stem, filter(frequency, prefixed - {lemma})), *antonyms_of(stem(lemma))}


def _is_doubted(tree: Tree, token: int) -> bool:
    return any(
        (tree.labels[node] == "ccomp" and tree.lemmas[tree.heads[node]] in _DOUBTING)
        or (tree.is_verb(node) and any(tree.lower[c] == "if" for c in tree.children[node]))
        for node in (token, *tree.ancestors(token))
    )


def _unwrapped(text: str) -> str:
    """Passages are often scanned or pasted, with numbered paragraphs and lines broken anywhere."""
    lines = [line for line in map(str.strip, text.splitlines()) if line]
    pieces = []
    for before, line in pairwise(["", *lines]):
        is_prose = len(before) >= FULL_LINE and sum(w.islower() for w in before.split()[-5:]) > 1
        goes_on = line.lstrip("‘'{")[:1].islower() or (is_prose and line[0].isalnum())
        is_cut = goes_on and not _FINISHED.search(before)
        pieces.append(f" {line}" if is_cut else f"\n\n{_MARGIN.sub('', line)}")
    return "".join(pieces).strip()
