"""A claim beside one sentence of the passage: what they share, and whether that supports it."""

from collections.abc import Iterator
from typing import NamedTuple

from essaymark.facts.extraction.clauses import Clause
from essaymark.facts.syntax.tree import OBJECTS, SUBJECTS, Tree
from essaymark.facts.verdicts.passage import Passage, Sentence
from essaymark.facts.verdicts.words import LIGHTEST, Word

SUPPORT = 4.2
"""The weight that a supported claim shares with its evidence: about three ordinary words."""
SUPPORT_LACKING = 0.3
TELLING = 1.5
"""A lighter verb, such as `use` or `go`, may stand in another's place."""
MAX_OTHERS = 40
OWNERS = SUBJECTS | {"poss"}


class Statement(NamedTuple):
    """One clause of an essay."""

    tree: Tree
    clause: Clause
    words: list[Word]
    tokens: list[int]
    """Its subject's, wherever that is, and then its own."""
    reservations: frozenset[str]
    """Words that make it an opinion or a supposition, unless the evidence has them too."""
    is_personal: bool
    """Whether the writer may be disagreeing with the passage rather than reporting it."""


class Comparison:
    def __init__(self, statement: Statement, sentence: Sentence, passage: Passage) -> None:
        self.statement, self.sentence, self.passage = statement, sentence, passage
        self.pairs: dict[Word, list[Word]] = {}
        self.missing: list[Word] = []
        self.given: list[Word] = []
        """Words that the sentence lacks, but may take for granted."""
        for word in statement.words:
            if (
                found := sentence.amounts_like(word)
                if word.amount
                else sentence.meaning.get(word.term)
            ):
                self.pairs[word] = found
            else:
                (self.given if self._is_given(word) else self.missing).append(word)
        self.used = {word for found in self.pairs.values() for word in found}
        self.shared = sum({found[0]: word.weight for word, found in self.pairs.items()}.values())
        self.shared += sum(word.weight / 2 for word in self.given if word.term not in passage.topic)

    def _is_given(self, word: Word) -> bool:
        is_subject = word.token < self.statement.clause.verb or word.kind == "name"
        if word.term in self.passage.topic:
            return is_subject or word.label not in OBJECTS
        # The `I` of a memoir is the essay's `the cyclist`, or the name under the title.
        is_named = word.kind == "word" or word.term in self.passage.postings
        is_narrator = self.sentence.is_first_person and is_named and word.label in OWNERS
        return is_narrator or (is_subject and word.term in self.sentence.before)

    @property
    def spare(self) -> list[Word]:
        """The evidence's words that the claim does not have."""
        return [word for word in self.sentence.words if word not in self.used]

    def lacking(self, *besides: Word) -> float:
        """The weight that the evidence lacks, as a share of what they have in common."""
        lacked = sum([word.weight for word in self.missing if word not in besides])
        return lacked / self.shared if self.shared else 1

    @property
    def differs_in_denial(self) -> bool:
        is_denied = any(word.denier is not None for word in self.statement.words)
        return is_denied != any(all(w.denier is not None for w in ws) for ws in self.pairs.values())

    @property
    def is_doubted(self) -> bool:
        """Whether the passage only supposes most of it, or reports it as somebody's belief."""
        doubted = self.sentence.doubted
        weight = sum(word.weight for word, found in self.pairs.items() if doubted.issuperset(found))
        return 2 * weight > self.shared and not self.statement.reservations

    @property
    def is_consistent(self) -> bool:
        """Whether the sentence has the claim's names and numbers, and in no opposite role."""
        if self.is_doubted or any(w.kind != "word" and w.weight > LIGHTEST for w in self.missing):
            return False
        for word in (word for word in self.pairs if word.label == "nsubj"):
            stated = {slot for other in self.pairs[word] for slot in other.slots()}
            own = word.slots().keys() - stated
            if any(role == "subject" and ("object", verb) in stated for role, verb in own):
                return False
        return True

    @property
    def is_same_statement(self) -> bool:
        """In nearly the same words: what the evidence lacks is little, and replaces nothing."""
        if self.shared < SUPPORT or (lacking := self.lacking()) > SUPPORT_LACKING:
            return False
        if len(self.pairs) < 2 + bool(lacking) or self.differs_in_denial:
            return False
        telling = (w for w in self.missing if w.weight >= TELLING or not w.tree.is_verb(w.token))
        replaces = any(word.fit(other) for word in telling for other in self.spare)
        return not replaces and self.is_consistent

    def elsewhere(self, word: Word) -> Iterator["Comparison"]:
        """The claim beside each other sentence that has this word of it."""
        for number in self.passage.postings.get(word.term, [])[:MAX_OTHERS]:
            if number != self.sentence.number:
                yield Comparison(self.statement, self.passage.sentences[number], self.passage)

    def is_beside(self, word: Word, reach: int = 1) -> bool:
        """Whether the passage has this word within so many sentences."""
        places = self.passage.postings.get(word.term, ())
        return any(abs(number - self.sentence.number) <= reach for number in places)

    def is_attested(self, word: Word) -> bool:
        """Whether the passage has this word elsewhere, with much of the rest of the claim."""
        rest = {w for w in self.pairs if w is not word and w.term not in self.passage.topic}
        others = (rest.intersection(each.pairs) for each in self.elsewhere(word))
        return any(2 * len(shared) >= len(rest) for shared in others)
