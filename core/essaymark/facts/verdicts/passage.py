"""A reading passage as evidence: its sentences, found by the words that they share with a claim."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import lru_cache
from itertools import pairwise, starmap
from math import ceil

from rapidfuzz import process
from rapidfuzz.distance import OSA

from essaymark.analysis import Analysis
from essaymark.analysis.lexicon import frequency
from essaymark.analysis.lexicon.stems import stem
from essaymark.facts.extraction.articles import article_rows
from essaymark.facts.lists import WORDS, antonyms_of, implied_by
from essaymark.facts.repository.extractions import Extractions
from essaymark.facts.syntax.tree import Tree
from essaymark.facts.verdicts.words import HEAVIEST, Word, is_numeral, read_words, term_of

TOPIC_SENTENCES = 6
"""A word in this many sentences (fewer, of a short passage) or in the prompt is the topic."""
TOPIC_WEIGHT, UNIT_WEIGHT = 0.6, 2.0
NEAR = 2.0
"""A claim that shares this weight with a sentence may be about the passage."""
SETTLING = 3.5
"""With less, the fast judge would neither report nor contradict it."""
CANDIDATES, RUNNER_UP = 3, 0.6
INSTRUCTION_SHARE = 0.7
"""A sentence with this share of its words in the prompt is the task, copied into the passage."""
FULL_LINE = 50
COMMONEST_SLIP = 4.5
"""On the Zipf scale. A rarer word, one letter from one of the passage's, is a slip for that."""

_BITS, _TOP = 16, 2**15
_MARGIN = re.compile(r"""^(?:[^\w"“‘'(\[$<&]+|\w?\d\d?[.)]? (?=[A-Z“"]))+""")
_FINISHED = re.compile(r"""[.!?]["”’')\]]?\d?$""")
_CREDITS = frozenset({"excerpt", "excerpted", "copyright", "reprinted", "©"})
_DOUBTING = WORDS["hedges"] | {"believe", "think", "imagine", "suppose", "fear"}


class Sentence:
    def __init__(self, number: int, tokens: range, words: list[Word], passage: "Passage") -> None:
        self.number, self.tokens, self.words, tree = number, tokens, words, words[0].tree
        self.text = tree.analysis.written(tokens)
        self.lemmas = {tree.lemmas[t] for t in tokens} | {tree.lower[t] for t in tokens}
        refers_back = not self.lemmas.isdisjoint(WORDS["anaphors"])
        before = passage.sentences[-1].words if number else []
        self.before = {word.term for word in before if word.kind == "name" or refers_back}
        """The terms of the sentence before, which it may speak of with no need to name them."""
        self.is_first_person = not self.lemmas.isdisjoint(("i", "my"))
        self.is_modal = not self.lemmas.isdisjoint(WORDS["unreal"])
        self.has_denial = any(word.is_denied for word in words)
        self._verbs = {word: word.verb for word in words}
        self.doubted = {word for word in words if _is_doubted(tree, word.token)}
        self.meaning: dict[str, list[Word]] = {}
        """For each term, the words that are it or that bear it out."""
        self.opposed: dict[str, list[Word]] = {}
        for word in words:
            self.meaning.setdefault(word.term, []).append(word)
            for term in _opposites(word) if word.kind == "word" else ():
                self.opposed.setdefault(term, []).append(word)
        own = self.meaning.keys() | self.opposed.keys()
        for word in words:
            for term in set(passage.namesakes.get(word.term) or implied_by(word.term)) - own:
                self.meaning.setdefault(term, []).append(word)

    def clause_of(self, word: Word) -> list[Word]:
        return [other for other in self.words if self._verbs[other] == self._verbs[word]]

    def amounts_like(self, word: Word) -> list[Word]:
        amounts = ((other, other.amount) for other in self.words if other.amount)
        return [other for other, amount in amounts if word.amount and word.amount.restates(amount)]


class Passage:
    def __init__(self, text: str, task: str, analyse: Callable[[str], Analysis]) -> None:
        self.repository = Extractions.of(article_rows("", "", [analyse(text)]))
        """Section 9.3: a repository focused on one topic, for the paper's counts."""
        tree = Tree(analyse(_unwrapped(text)))
        names = [tree.tokens(node) for node in tree.names if tree.is_name(node)]
        self._names = {tree.lower[token] for name in names for token in name}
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
            if tree.is_question(tokens) or tree.lower[tokens[0]] in _CREDITS:
                continue
            words, number = read_words(tree, tokens), len(self.sentences)
            is_prose = tree.tags[tokens[-1]] in (".", "''") or any(w.kind == "word" for w in words)
            if is_prose and sum(w.term in asked for w in words) < INSTRUCTION_SHARE * len(words):
                self.sentences.append(Sentence(number, tokens, words, self))
                for term in {word.term for word in words}:
                    self.postings.setdefault(term, []).append(number)
        often = min(TOPIC_SENTENCES, 3 + len(self.sentences) // 12)
        self.topic = asked | {term for term, at in self.postings.items() if len(at) >= often}
        self.speakers |= {word for word in tree.lower if term_of(word)[0] in self.topic}
        self.speakers -= {"people", "person"}
        self.size = sum(len(each.words) for each in self.sentences)
        # Each term has one long integer, with 16 bits for each sentence: 1 if that has the term,
        # or implies or opposes it. So one addition weighs a word against every sentence.
        self._holders, self._width = defaultdict[str, int](int), _BITS * len(self.sentences)
        for each in self.sentences:
            for term in {*each.before, *each.meaning, *each.opposed, *unit_terms(each.words)}:
                self._holders[term] += 1 << _BITS * each.number
        self._ones = sum(1 << _BITS * each.number for each in self.sentences)
        self._tops = self._ones * _TOP

        self.lemmas = dict(zip(tree.lower + tree.lemmas, tree.lemmas * 2, strict=True))
        self._by_initial = defaultdict(list)
        for word in self.lemmas:
            self._by_initial[word[:1]].append(word)
        self.read, self.mass = lru_cache(2**13)(self._read), lru_cache(2**13)(self._weigh)
        self._share = lru_cache(2**13)(self._find_share)

    def may_settle(self, masses: Iterable[int], share: float = 0) -> bool:
        """Whether a sentence has enough of these words for a verdict, and this share of them."""
        total = sum(filter(None, masses))
        return bool(self._reaching(total, max(10 * SETTLING, share * (total >> self._width))))

    def _weigh(self, lemma: str) -> int:
        """The most that a word shares with each sentence; above those, what lacking it costs."""
        term, weight = self.read(lemma)
        if is_numeral(lemma):
            return self._ones * int(10 * HEAVIEST)
        needed = (term not in self.topic) << self._width
        return (self._holders.get(term, 0) + needed) * ceil(10 * weight)

    def near(self, words: list[Word]) -> list[Sentence]:
        """The sentences that share most with these words, if that is enough."""
        terms = {(word.term, word.weight) for word in words}
        terms.update([(unit, UNIT_WEIGHT) for unit in unit_terms(words)])
        total = sum(filter(None, starmap(self._share, terms)))
        reaching, shared = self._reaching(total, 20 * NEAR), []
        while reaching:
            number = reaching.bit_length() // _BITS - 1
            shared.append((total >> _BITS * number & _TOP - 1, -number))
            reaching ^= _TOP << _BITS * number
        best = sorted(shared, reverse=True)[:CANDIDATES]
        return [self.sentences[-number] for mass, number in best if mass >= RUNNER_UP * best[0][0]]

    def _find_share(self, term: str, weight: float) -> int:
        """A sentence that has the term itself counts it twice."""
        own = sum(1 << _BITS * number for number in self.postings.get(term, ()))
        return (self._holders.get(term, 0) + own) * int(10 * weight)

    def _reaching(self, total: int, least: float) -> int:
        """Lifts each sentence that has this much to its top bit."""
        return total + self._ones * (_TOP - int(least)) & self._tops

    def _read(self, lemma: str) -> tuple[str, float]:
        term, weight = term_of(lemma)
        if term and term not in self.postings:
            term, weight = term_of(self.lemmas.get(meant := self.respelt(lemma), meant))
        return term, weight * (TOPIC_WEIGHT if term in self.topic else 1)

    def has_name_like(self, word: str) -> bool:
        """Whether the passage has this name, or one that it may be a slip for."""
        names = (name for name in self._names if name[0] == word[0])
        is_slip = any(n[:3] == word[:3] or OSA.distance(n, word) <= 1 + (len(n) > 3) for n in names)
        return is_slip or term_of(word)[0] in self.postings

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


def _opposites(word: Word) -> set[str]:
    """As stems: antonyms, and the word with a negative prefix put on or taken off."""
    lemma = word.tree.lemmas[word.token]
    prefixed = {"un" + lemma, "non" + lemma, lemma.removeprefix("un"), lemma.removeprefix("non")}
    return {*map(stem, filter(frequency, prefixed - {lemma})), *antonyms_of(word.term)}


def _is_doubted(tree: Tree, token: int) -> bool:
    return any(
        (tree.labels[node] == "ccomp" and tree.lemmas[tree.heads[node]] in _DOUBTING)
        or any(tree.lower[child] in ("if", "whether") for child in tree.children[node])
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
