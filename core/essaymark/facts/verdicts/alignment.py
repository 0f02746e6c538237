"""A claim beside one sentence of the passage: what they share, and where they differ.

Students misstate little and paraphrase much. So a claim is contradicted only if it would be the
passage's own statement but for one thing, which excludes what the passage has in its place.
"""

from collections.abc import Iterable, Iterator
from itertools import pairwise
from operator import attrgetter
from typing import NamedTuple

from essaymark.analysis.lexicon import frequency
from essaymark.facts.extraction.clauses import Clause
from essaymark.facts.lists import WORDS
from essaymark.facts.syntax.entities import gender_of
from essaymark.facts.syntax.names import YEAR, is_ordinary
from essaymark.facts.syntax.tree import OBJECTS, OWNERS, SUBJECTS, Tree
from essaymark.facts.verdicts.passage import Passage, Sentence
from essaymark.facts.verdicts.words import LIGHTEST, REACH, Word, is_numeral

SUPPORT, SUPPORT_LACKING = 4.2, 0.3
"""A supported claim shares about three ordinary words' weight, and may lack this share of that."""
AMPLE, SPECIFIC = 6.5, 2.0
"""With less than the first, it must have the second in words that single its evidence out."""
TELLING = 1.5
"""A lighter verb, such as `use` or `go`, may stand in another's place."""
SHARED = 3.0
"""With less weight in common, two statements may well be about different things."""
CHECKABLE = 3.5
"""With less, a clause is too empty to report: `the face was located`."""
AROUND, MAX_OTHERS = 4, 40

_DENIER = attrgetter("is_denied")
_RELATIVE = {"later", "ago", "after", "since"}
_OTHER_TIME = {"before", "after", "longer"}
_FLOORS = {"over", "above", "more than", "at least", "after", "since"}
_CEILINGS = {"under", "below", "less than", "fewer than", "at most", "up to", "within", "before"}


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

    @property
    def is_modal(self) -> bool:
        return any(self.tree.lower[token] in WORDS["unreal"] for token in self.clause.verb_group)


class Difference(NamedTuple):
    """Some of a claim's tokens, and the passage's words in their place."""

    likelihood: float
    """That it is a misstatement, in points."""
    kind: str
    tokens: range
    stated: str


class Alignment:
    def __init__(self, statement: Statement, sentence: Sentence, passage: Passage) -> None:
        self.statement, self.sentence, self.passage = statement, sentence, passage
        self.pairs: dict[Word, list[Word]] = {}
        self.missing: list[Word] = []
        self.given: list[Word] = []
        """Words that the sentence lacks, but may take for granted."""
        for word in statement.words:
            found = sentence.amounts_like(word) if word.amount else sentence.meaning.get(word.term)
            if not found:
                (self.given if self._is_given(word) else self.missing).append(word)
            elif word.kind == "name" and self._is_displaced(word, found):
                self.missing.append(word)
            else:
                self.pairs[word] = found
        self.used = {word for found in self.pairs.values() for word in found}
        self.shared = sum({found[0]: word.weight for word, found in self.pairs.items()}.values())
        self.shared += sum(word.weight / 2 for word in self.given if word.term not in passage.topic)

    def _is_displaced(self, name: Word, found: list[Word]) -> bool:
        """The sentence has the name, but makes another the subject of the claim's verb."""
        if name.label != "nsubj":
            return False
        role, own = name.role(), {word.term for word in self.statement.words}
        subjects = [w for w in self.sentence.words if w.kind == "name" and w.role() == role]
        is_other = not any(word in found or word.term in own for word in subjects)
        return role[0] == "subject" and bool(subjects) and is_other

    def _is_given(self, word: Word) -> bool:
        is_subject = word.token < self.statement.clause.verb or word.kind == "name"
        if word.term in self.passage.topic:
            return is_subject or word.label not in OBJECTS
        # The `I` of a memoir is the essay's `the cyclist`, or the name under the title.
        is_named = word.kind == "name" and word.term in self.passage.postings
        is_narrator = self.sentence.is_first_person and is_named and word.label in OWNERS
        return is_narrator or (is_subject and word.term in self.sentence.before)

    @property
    def spare(self) -> list[Word]:
        """The evidence's words that the claim does not have."""
        return [word for word in self.sentence.words if word not in self.used]

    def lacking(self, besides: range = range(0)) -> float:
        """The weight that the evidence lacks, as a share of what they have in common."""
        lacked = sum([word.weight for word in self.missing if word.token not in besides])
        return lacked / self.shared if self.shared else 1

    def fit(self, word: Word, other: Word) -> int:
        """How well the other stands in this one's place: by role, and by its neighbours."""
        (role, head), (its_role, its_head) = word.role(), other.role()
        return self._sides(word, other) + (role == its_role) * (1 + (head == its_head))

    def _sides(self, word: Word, other: Word) -> int:
        """On how many sides the two have a neighbour in common."""
        mine, theirs = word.wording(), other.wording()
        sides = {
            own.token < mine.start
            for own, found in self.pairs.items()
            for each in found
            if (0 < mine.start - own.token <= REACH and 0 < theirs.start - each.token <= REACH)
            or (-2 < own.token - mine.stop < REACH and -2 < each.token - theirs.stop < REACH)
            if own is not word
        }
        return len(sides)

    @property
    def differs_in_denial(self) -> bool:
        if not (_is_denied(self.statement.words) or self.sentence.has_denial):
            return False
        denied = {word: {w.is_denied for w in found} for word, found in self.pairs.items()}
        verbs = (word for word in denied if word.token == self.statement.clause.verb)
        is_other = any(verb.is_denied not in denied[verb] for verb in verbs)
        return is_other or ({True} in denied.values()) != _is_denied(self.statement.words)

    @property
    def is_doubted(self) -> bool:
        """Whether the passage only supposes most of it, or reports it as somebody's belief."""
        doubted = self.sentence.doubted
        weight = sum(word.weight for word, found in self.pairs.items() if doubted.issuperset(found))
        return 2 * weight > self.shared and not self.statement.reservations

    @property
    def is_consistent(self) -> bool:
        """Whether the sentence has the claim's names and numbers, and no opposite word or role."""
        for word in self.missing:
            is_exact = word.kind != "word" and word.weight > LIGHTEST
            if is_exact or word.term in self.sentence.opposed:
                return False
        if any(self._has_changed_place(*pair) for pair in self.pairs.items()):
            return False
        # A name and a verb state nothing yet: `Eckman classified`.
        parts = {word.phrase for word in self.statement.words if not word.tree.is_verb(word.token)}
        return len(parts) > (self.statement.words[0].kind == "name") and not self.is_doubted

    def _has_changed_place(self, word: Word, found: list[Word]) -> bool:
        """It is the other party; or in `more money than Ann but fewer friends`, the other half."""
        for opposite in self.sentence.opposed.get(word.term, ()):
            sides = self._sides(word, opposite)
            if opposite not in self.used and all(self._sides(word, w) < sides for w in found):
                return True
        if word.label not in SUBJECTS or (role := word.role())[0] == "modifier":
            return False
        roles = {other.role() for other in found}
        others = (w for own, its in self.pairs.items() if own.role() != role for w in its)
        is_swapped = roles == {("object", role[1])} or any(w.role() == role for w in others)
        return role not in roles and is_swapped

    @property
    def may_follow(self) -> bool:
        """Whether it is near enough for the entailment model's word to be taken."""
        is_alike = len(self.pairs) > 1 and self.shared >= CHECKABLE and self.lacking() <= 1
        return is_alike and self.is_consistent

    @property
    def is_same_statement(self) -> bool:
        """In nearly the same words: what the evidence lacks is little, and replaces nothing."""
        if self.shared < SUPPORT or (lacking := self.lacking()) > SUPPORT_LACKING:
            return False
        if len(self.pairs) < 2 + bool(lacking) or self.differs_in_denial or not self.is_consistent:
            return False
        if self.shared < AMPLE and self._is_vague:
            return False
        telling = (w for w in self.missing if w.weight >= TELLING or not w.tree.is_verb(w.token))
        return not any(self.fit(word, other) > 1 for word in telling for other in self.spare)

    @property
    def _is_vague(self) -> bool:
        """The topic's own words are in many sentences, and synonyms are often in another sense."""
        exact = (w for w, found in self.pairs.items() if w.amount or w.term == found[0].term)
        if _weight(word for word in exact if word.term not in self.passage.topic) >= SPECIFIC:
            return False
        # They will still do if they stand together there, as in a quotation.
        words, width = self.sentence.words, len(self.pairs) + 1
        stretches = ({*words[start : start + width]} for start in range(len(words)))
        is_quoted = any(all(map(each.intersection, self.pairs.values())) for each in stretches)
        return bool(self.missing) or not is_quoted

    def differences(self) -> Iterator[Difference]:
        """The word that only one side denies; else each other number, other name or opposite."""
        tree, clause, words, *_ = self.statement
        later = (pair for pair in self.pairs.items() if pair[0].token >= clause.verb)
        denied = ((w, found[0]) for w, found in later if w.is_denied != found[0].is_denied)
        if self.differs_in_denial and (pair := next(denied, None)):
            kind = "denial" if self._is_flat_denial(*pair) else "loose denial"
            found = self.difference("denial", [pair[0]], [pair[1]])._replace(kind=kind)
            said = tree.text(found.tokens)
            # `hardley` denies as `hardly` does, and `not until 1970` affirms `in 1970`.
            is_misspelt = not all(map(frequency, said.lower().split()[:-1]))
            is_put_off = any("until" in w.tree.lower[w.token : w.token + 2 * REACH] for w in pair)
            is_void = is_misspelt or is_put_off or self._is_of_another_case(pair[1])
            if said != found.stated and not is_void:
                yield found
            return
        for word in self.missing:
            if word.kind != "word":
                excludes = _is_other_number if word.amount else self._is_other_name
                rivals = [w for w in self.spare if w.kind == word.kind and excludes(word, w)]
                # `70 percent do not` leaves room for `30 percent do`.
                for rival in rivals:
                    if _is_denied(self.sentence.clause_of(rival)) == _is_denied(words):
                        yield self.difference(word.kind, [word], [rival])
            else:
                for rival in self.sentence.opposed.get(word.term, ()):
                    if self._is_opposite(word, rival):
                        yield self.difference(word.kind, [word], [rival])

    def difference(self, kind: str, claimed: list[Word], stated: list[Word]) -> Difference:
        """The more of the words around the rival the claim has, the likelier it is about that."""
        own, its = (
            range(words[0].wording(kind == "denial").start, words[-1].wording().stop)
            for words in (claimed, stated)
        )
        # A unit that only one side has beside its number is no part of the difference.
        bare = claimed[0].phrase, stated[0].phrase
        if kind == "number" and (own == bare[0]) != (its == bare[1]):
            own, its = bare if claimed[0].lower != stated[0].lower else (own, its)
        others = (word for word in self.sentence.words if word.token not in its)
        around = sorted(others, key=lambda word: abs(word.token - its.start))[:AROUND]
        cover = sum(word in self.used for word in around) / max(len(around), 1)
        fit = max(self.fit(word, rival) for word in claimed for rival in stated)
        likelihood = min(self.shared, 6) / 4 + cover + 0.75 * fit - 4 * self.lacking(own)
        if kind == "denial":
            likelihood -= 2.5 * (not self._is_parallel(*claimed, *stated))
        else:
            likelihood -= max(map(self._attestation, claimed))
        sorts = {word.sort for word in (claimed[-1], stated[-1])}
        likelihood += (len(sorts) == 1 and None not in sorts) - 2 * max(SHARED - self.shared, 0)
        likelihood -= self.statement.is_personal * (1 if kind == "number" else 3)
        likelihood -= (kind != "number") * min(max(len(self.statement.tokens) - 12, 0) / 8, 1)
        return Difference(likelihood, kind, own, stated[0].tree.text(its))

    @property
    def may_conflict(self) -> bool:
        """What would or could be does not conflict with what is."""
        is_too = self.sentence.is_modal or not self.sentence.lemmas.isdisjoint(("can", "imagine"))
        return (is_too or not self.statement.is_modal) and not self.is_doubted

    def _is_flat_denial(self, word: Word, rival: Word) -> bool:
        """Whether one side flatly denies of the same subject what the other flatly affirms."""
        _, clause, words, tokens, *_ = self.statement
        denied, affirmed = (word, rival) if word.is_denied else (rival, word)
        denier, its = denied.denier or 0, self.sentence.clause_of(rival)
        said = {*denied.tree.lower[denier : denied.token + REACH]}
        said |= {each.lower for each in its if each.is_denied and each not in self.used}
        others = its if word.is_denied else words
        beside = {each.lower for each in others if each not in self.used}
        beside |= {*affirmed.tree.lower[max(affirmed.token - 2 * REACH, 0) : affirmed.token]}
        subject = [each for each in words if each.token < clause.verb]
        # A part of the rival's clause may hold of much else, so the claim must have most of it.
        rest = [each for each in its if each.token > rival.phrase[-1]]
        elsewhere = (each for each in self._elsewhere(word) if each.shared >= 0.7 * self.shared)
        return (
            (not subject or any(each not in self.missing for each in subject))
            and (denied is rival or denier in tokens)
            and 2 * _weight(filter(self.used.__contains__, rest)) >= _weight(rest)
            and WORDS["qualifying"].isdisjoint(said)
            and (WORDS["lessening"] | WORDS["deniers"]).isdisjoint(beside)
            and rival.tree.lower[self.sentence.tokens.start] not in WORDS["hedges"]
            and not _is_denied([*others, *subject])
            and all(frequency(each.lower) for each in self.missing)
            and all(each.differs_in_denial for each in elsewhere)
        )

    def _is_of_another_case(self, rival: Word) -> bool:
        """What Ann did, Ben may not have done; nor need she have done it before, or still do it."""
        tree, clause, words, *_ = self.statement
        times = _OTHER_TIME.intersection(tree.lower[t] for t in tree.subtree(clause.verb, ()))
        doers = (w for w in words if w.kind == "name" and w.role()[0] == "subject")
        others = (w for w in self.sentence.clause_of(rival) if w.label in ("nsubj", "appos"))
        return not times <= self.sentence.lemmas or (
            any(word not in self.pairs for word in doers)
            and any(word.kind == "name" and word not in self.used for word in others)
        )

    def _is_parallel(self, word: Word, rival: Word) -> bool:
        """Whether what is denied is each side's own verb, or what follows its `is`."""
        labels = {"verb" if w.tree.is_verb(w.token) else w.label for w in (word, rival)}
        is_near = all(w.token - (w.denier or w.token) <= REACH for w in (word, rival))
        is_alike = labels == {"verb"} or labels < {"attr", "acomp"}
        has_subject = self.statement.words[0].token < self.statement.clause.verb
        return is_alike and is_near and has_subject and word.term == rival.term

    def _is_opposite(self, word: Word, rival: Word) -> bool:
        """Not so `sight` and `insight`, `non-verbal`, or words as loose as `come` and `go`."""
        tag, its_tag = (each.tree.tags[each.token] for each in (word, rival))
        before = word.tree.lower[word.token - 1 - word.tree.is_hyphen(word.token - 1)]
        is_prefixed = tag[0] == "N" or rival.lower.startswith(before)
        is_part = is_prefixed and rival.lower.endswith(word.lower)
        is_alike = tag[0] == its_tag[0] == "V" or (tag == its_tag and word.label != "amod")
        is_alike = is_alike or ("V" not in (tag[0], its_tag[0]) and self.fit(word, rival) > 1)
        is_telling = max(word.weight, rival.weight) >= TELLING and word.is_denied == rival.is_denied
        # `Ann bought it from Ben` says what `Ben sold it to Ann` does.
        parties = (("from", word.term), ("to", word.term))
        theirs = (w for own, found in self.pairs.items() if own.role() in parties for w in found)
        is_converse = any(w.kind == "name" and w.role() == ("subject", rival.term) for w in theirs)
        return is_alike and is_telling and not (rival in self.used or is_part or is_converse)

    def _is_other_name(self, word: Word, rival: Word) -> bool:
        """`New York` is not `New Orleans`, but `Bill Clinton` only says more than `Clinton`."""
        tree, first = word.tree, word.lower
        kept = [each.token < word.token for each in self.pairs if each.token in word.phrase]
        if not all(kept) or bool(kept) != any(each.token in rival.phrase for each in self.used):
            return False
        if word.term.isdigit() or "date" in (word.sort, rival.sort):
            is_alike = (word.term.isdigit(), word.sort) == (rival.term.isdigit(), rival.sort)
            return is_alike and first[:3] != rival.lower[:3]
        # That Wyoming has three electors does not keep Alaska from having three.
        counted = _weight(each for each in self.pairs if each.amount)
        if counted and self.shared - counted < SHARED:
            return False
        if word.term in self.sentence.meaning:
            # A country may act through its agency, but the subject of another clause stands apart.
            is_apart = all(each.label == "nsubj" for each in self.sentence.meaning[word.term])
            return is_apart and word.role() == rival.role()
        is_alike = word.sort == rival.sort or None in (word.sort, rival.sort)
        is_name = tree.kind(tree.node_of(word.token)) in ("PERSON", "GPE") or not is_ordinary(first)
        is_name = (is_name or len(word.phrase) > 1) and tree.analysis.words[word.token].istitle()
        # `Paris` is in `France`, so a name that the passage has anywhere else may well be right.
        own = (tree.lower[token] for token in word.phrase[len(kept) :])
        is_foreign = frequency(first) > 0 and not any(map(self.passage.has_name_like, own))
        # `Bill` may be the passage's `Clinton`, and is so if the essay has them side by side.
        is_given = len(word.phrase) == 1 and gender_of(first) and not gender_of(rival.lower)
        is_other = is_name and is_alike and is_foreign and not is_given
        return is_other and (first, rival.lower) not in pairwise(tree.lower)

    def _attestation(self, word: Word) -> float:
        """A word that the passage has elsewhere may be right, above all with the rest beside it."""
        places = self.passage.postings.get(word.term, ())
        rest = {each for each in self.pairs if each.term not in self.passage.topic}
        is_beside = any(abs(number - self.sentence.number) <= 1 for number in places)
        others = (each.pairs.keys() for each in self._elsewhere(word) if word in each.pairs)
        shared = [len(rest & each) for each in others]
        return 2 * bool(shared) + 2 * any(is_beside or 2 * each >= len(rest) for each in shared)

    def _elsewhere(self, word: Word) -> Iterator["Alignment"]:
        for number in self.passage.postings.get(word.term, [])[:MAX_OTHERS]:
            if number != self.sentence.number:
                yield Alignment(self.statement, self.passage.sentences[number], self.passage)


def _is_denied(words: list[Word]) -> bool:
    return any(map(_DENIER, words))


def _weight(words: Iterable[Word]) -> float:
    return sum([word.weight for word in words])


def _is_other_number(word: Word, rival: Word) -> bool:
    if not (word.amount and rival.amount and word.amount.excludes(rival.amount)):
        return False
    after, its_after = (w.tree.lower[w.phrase.stop : w.phrase.stop + REACH] for w in (word, rival))
    # `three years later` and `eighteen years after` may count from different days.
    is_relative = "duration" in word.amount.units and _RELATIVE & {*after, *its_after}
    # `nintey seven` and `six-teen` are only misspelt.
    beside = word.tree.lower[word.token - 1], *after[:1]
    is_cut = any("-" in each or (each.isalpha() and not frequency(each)) for each in beside)
    is_vague = {"1", "one"} & {word.term, word.lower, rival.lower}
    is_masked = word.tree.analysis.masks & {word.token - 1, word.phrase.stop}
    is_unsure = is_relative or is_vague or is_masked or _is_in_range(word)
    return not (is_unsure or is_bound_on(word, rival) or (is_cut and word.lower.isalpha()))


def is_bound_on(word: Word, rival: Word) -> bool:
    """`under 50` is true of 42, though it miscopies a passage that says `under 42`."""
    if not (word.amount and rival.amount):
        return False
    side = 1 if rival.amount.value > word.amount.value else -1
    return _bound(word) == side != _bound(rival)


def _bound(number: Word) -> int:
    """1 if it is given as a floor, -1 as a ceiling, and otherwise 0."""
    before = number.tree.lower[max(number.token - 3, 0) : number.token]
    before = before[:-1] if before[-1:] in (("$",), ("the",)) else before
    said = {"".join(before[-1:]), " ".join(before[-2:])}
    is_deadline = "by" in said and YEAR.fullmatch(number.lower)
    return 1 if said & _FLOORS else -1 if said & _CEILINGS or is_deadline else 0


def _is_in_range(number: Word) -> bool:
    """`two or three` and `90 to 100` give no one amount, though `from 2001 to 2009` gives two."""
    lower, start, stop = number.tree.lower, number.phrase.start, number.phrase.stop
    sides = lower[max(start - 2, 0) : start][::-1], lower[stop : stop + 2]
    is_joined = any(len(s) > 1 and s[0] in ("to", "or", "-") and is_numeral(s[1]) for s in sides)
    return is_joined and not YEAR.fullmatch(number.lower)
