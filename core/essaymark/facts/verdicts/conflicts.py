"""The fast judge's conflicts with a passage: of number, date, name, opposite word or negation.

Students misstate little and paraphrase much, so the rest of the two statements must match. Less is
asked of a claim that `is_read` by the deep judge as well.
"""

from collections.abc import Iterator
from typing import NamedTuple

from rapidfuzz.distance import OSA

from essaymark.facts.lists import WORDS
from essaymark.facts.syntax.names import is_ordinary
from essaymark.facts.syntax.tree import SUBJECTS
from essaymark.facts.verdicts.comparison import TELLING, Comparison
from essaymark.facts.verdicts.words import REACH, ROUGH, Word
from essaymark.lexicon import frequency, is_name

MATCH = {"number": (2.3, 0.5), "name": (3.0, 0.3), "word": (2.5, 0.15), "denial": (4.0, 0.15)}
"""For each kind: the least weight in common besides, and the share that may be lacking."""
MOVED_MATCH = (4.0, 0.2)
"""For a name or a number that the passage has, perhaps rightly, in another sentence."""
LONGEST_DENIAL, LONGEST_CLAUSE = 5, 25
DENIAL_LEFT = 0.4
"""To contradict a denial, a claim may leave this share of what was denied unsaid."""

_MODALS = frozenset({"would", "could", "'d"})
_PLAIN_DENIERS = {
    w for w in WORDS["negations"] if w.startswith("n") or w.endswith(("nt", "not"))
} - {"nor"}
_SORTS = {"PERSON": "person", "GPE": "place", "LOC": "place", "DATE": "date"}


class Change(NamedTuple):
    """Some of a claim's tokens, and the words that belong in their place."""

    tokens: range
    text: str


class Clash(NamedTuple):
    claimed: Word
    stated: Word

    def worded(self, is_denial: bool = False) -> Change:
        """Each with the rest of its name, its unit of measure, or the word that denies it."""
        claimed, stated = (_whole(word, is_denial) for word in self)
        return Change(claimed, self.stated.tree.text(stated))


def find_conflict(comparison: Comparison, clashes: list[Clash]) -> Change | None:
    if comparison.differs_in_denial:
        least, lacking = MATCH["denial"]
        is_alike = not clashes and comparison.shared >= least and comparison.lacking() <= lacking
        clash = denial(comparison) if is_alike and may_conflict(comparison) else None
        return clash and clash.worded(is_denial=True)
    for clash in clashes:
        word = clash.claimed
        is_moved = word.kind != "word" and word.term in comparison.passage.postings
        least, lacking = MOVED_MATCH if is_moved else MATCH[word.kind]
        is_alike = comparison.shared - word.weight * (word in comparison.pairs) >= least
        is_alike = is_alike and comparison.lacking(*(each.claimed for each in clashes)) <= lacking
        if is_alike and may_conflict(comparison) and is_sure(comparison, clash):
            return clash.worded()
    return None


def may_conflict(comparison: Comparison) -> bool:
    """What would or could be does not conflict with what is, nor anything with an `if`."""
    (tree, clause, *_), said = comparison.statement, comparison.sentence.lemmas
    if comparison.is_doubted or not said.isdisjoint(("if", "perhaps", "maybe")):
        return False
    is_modal = not _MODALS.isdisjoint(tree.lower[token] for token in clause.verb_group)
    return not is_modal or not said.isdisjoint({*_MODALS, "can", "imagine"})


def find_clashes(comparison: Comparison) -> Iterator[Clash]:
    """Each word in whose place the evidence has another number or name, or an opposite."""
    opposed = comparison.sentence.opposed
    for word in comparison.statement.words:
        if word.kind == "word" and word.term not in opposed:
            continue
        own = comparison.pairs.get(word, [])
        if word.amount:
            spare = comparison.spare if not own or "date" not in word.amount.units else []
            rivals = [other for other in spare if _is_other_amount(word, other)]
        elif word.kind == "name":
            names = comparison.sentence.names if not own or word.label in SUBJECTS else []
            rivals = [other for other in names if _is_other_name(comparison, word, other)]
        else:
            rivals = [other for other in opposed[word.term] if other not in comparison.used]
        if rivals:
            rival = max(rivals, key=word.fit)
            is_only = not own and word.amount and word.amount.units and len(rivals) == 1
            if is_only or word.fit(rival) > max(map(word.fit, own), default=0):
                yield Clash(word, rival)


def _is_other_amount(word: Word, other: Word) -> bool:
    one, two = word.amount, other.amount
    return bool(
        one and two and (one.units & two.units or one.units == two.units) and not one.agrees(two)
    )


def _is_other_name(comparison: Comparison, word: Word, other: Word) -> bool:
    """Not a slip, a `Martian` for `Mars`, or the rest of a name that the claim has in short."""
    one, two = word.term, other.term
    if other in comparison.used or (word in comparison.pairs and other.label not in SUBJECTS):
        return False
    if not one.isdigit() and (one[:3] == two[:3] or OSA.distance(one, two) <= len(one) // 3):
        return False
    is_wholly_other = not any(each.token in other.name for each in comparison.used)
    if word in comparison.pairs:
        return is_wholly_other
    if is_wholly_other:
        return not any(each.token in word.name for each in comparison.pairs)
    # `New York` for `New Orleans`
    return 0 < word.token - word.name.start == len(other.name) - 1 == other.token - other.name.start


def is_sure(comparison: Comparison, clash: Clash, is_read: bool = False) -> bool:
    """Whether the two words exclude each other, and the passage has the claim's nowhere near."""
    test = {"number": _is_sure_number, "name": _is_sure_name, "word": _is_sure_opposite}
    word, rival = clash
    return test[word.kind](comparison, word, rival, is_read) and not comparison.is_attested(word)


def _is_sure_number(comparison: Comparison, word: Word, rival: Word, is_read: bool) -> bool:
    # `nintey seven`, `six-teen` and `two hundred seventhy` are only misspelt.
    beside = word.tree.lower[word.token - 1], "".join(word.tree.lower[word.stop : word.stop + 1])
    is_cut = any("-" in each or (each.isalpha() and not frequency(each)) for each in beside)
    is_cut = is_cut and word.lower.isalpha()
    is_rounded = "." in rival.term and abs(float(word.term) - float(rival.term)) < 1
    is_rounded = is_rounded and "." not in word.term
    is_vague = any(w.amount and w.amount.slack == ROUGH for w in (word, rival))
    is_of_another = any(other.kind == "name" for other in comparison.missing)
    if (
        is_cut
        or is_rounded
        or is_vague
        or is_of_another
        or {"one", "1"} & {word.lower, rival.lower}
    ):
        return False
    if word in comparison.pairs:
        # `9 percent happy`, where the sentence has `83 percent happy, 9 percent sad`
        return is_read and len(word.name) == 1
    is_placed = word.fit(rival) > 0 or word.term not in comparison.passage.postings
    return not comparison.is_beside(word) and (is_read or (is_placed and len(comparison.pairs) > 1))


def _is_sure_opposite(comparison: Comparison, word: Word, rival: Word, is_read: bool) -> bool:
    part, other_part = (each.tree.tags[each.token] for each in (word, rival))
    is_derived = word.term.endswith(rival.term) or rival.term.endswith(word.term)  # `insight`
    is_split = word.tree.lower[word.token - 1] + word.lower == rival.lower  # `in variably`
    is_alike = part == other_part or (part[0] == other_part[0] and (is_read or part[0] != "J"))
    if (
        is_split
        or not is_alike
        or comparison.statement.is_personal
        or (is_derived and part[0] == "N")
    ):
        return False
    is_placed = word.fit(rival) > 1 or (word.label == "acomp" and not comparison.lacking(word))
    return is_read or (is_placed and _has_same_subject(comparison))


def _is_sure_name(comparison: Comparison, word: Word, rival: Word, is_read: bool) -> bool:
    passage, fit = comparison.passage, word.fit(rival)
    own, other = (_SORTS.get(w.tree.kind(w.tree.node_of(w.token)) or "") for w in (word, rival))
    parts = [word.tree.lower[token] for token in word.name]
    is_spelt = frequency(word.lower) and (own or word.term in passage.namesakes)
    is_real = is_spelt or any(map(is_name, parts)) or word.term.isdigit()
    is_scanned = not frequency(rival.lower) and passage.mentions[rival.term] == len(rival.name) == 1
    is_cited = any(word.tree.lower[token] in WORDS["citing"] for token in word.name)
    is_same = word.term in passage.topic or rival.term in passage.namesakes.get(word.term, ())
    is_unlike = own != other and ("date" in (own, other) or (own and other and fit <= 2))
    # The passage's `Red Planet` may be another name for the same thing.
    is_nickname = word.term in passage.postings and len(parts) > 1 and all(map(is_ordinary, parts))
    initials = {rival.tree.lower[token][:2] for token in rival.name}
    is_short_form = (
        word.tree.analysis.words[word.token].isupper()
        and word.lower[0] in rival.lower[0] + rival.tree.lower[rival.name[0]][0]
    )
    is_slip = not word.term.isdigit() and all(
        part[:2] in initials or not frequency(part) for part in parts
    )
    # `Asuncion, Paraguay` and `Italy and France` add a place, and replace none.
    is_added = own == "place" and (
        word.label in ("appos", "conj") or (other != own and not is_read)
    )
    if is_short_form or is_slip or is_added:
        return False
    if not is_real or is_nickname or is_scanned or is_cited or is_same or is_unlike:
        return False
    # `Italy` for `Venice` is likely to be as true, if the passage has it too.
    if word.term in passage.postings and (comparison.is_beside(word) or not is_read):
        return word.label in SUBJECTS and rival.label in SUBJECTS and (is_read or fit > 1)
    return is_read or fit > 1 or (bool(own) and own == other and not comparison.lacking(word))


def denial(comparison: Comparison, is_read: bool = False) -> Clash | None:
    """Where one denies its verb, or what follows `is`, and the other affirms it."""
    (tree, clause, _, tokens, _, is_personal), pairs = comparison.statement, comparison.pairs
    is_inner = clause.kind == "relative" or tree.labels[clause.verb] not in (
        "ROOT",
        "conj",
        "ccomp",
    )
    said = (tree.lower[token] for token in tokens if tree.lower[token - 1] != "after")
    if (
        is_personal
        or is_inner
        or len(tokens) > LONGEST_CLAUSE
        or not WORDS["qualifying"].isdisjoint(said)
    ):
        return None
    is_empty = tree.lemmas[clause.verb] in ("be", "have", "do")
    head = tree.child(clause.verb, "acomp", "attr", "dobj", "xcomp") if is_empty else clause.verb
    later = [word for word in pairs if is_read and word.token > clause.verb]
    word = next((word for word in pairs if word.token == head), next(iter(later), None))
    if word is None or (word.denier is None) == ((rival := pairs[word][0]).denier is None):
        return None
    is_exact = word.term == rival.term and tree.is_verb(word.token) == rival.tree.is_verb(
        rival.token
    )
    # `happened in 2000, but that was the first time since 1888`
    is_qualified = not comparison.sentence.lemmas.isdisjoint(("but", "only"))
    if not is_read and (is_qualified or not is_exact):
        return None
    verb = comparison.sentence.verb_of(rival)
    is_stated = verb is not None and (not is_empty or rival.tree.lemmas[verb] in ("be", "have"))
    denied, its_verb = (word, clause.verb) if rival.denier is None else (rival, verb)
    denier = denied.denier or 0
    owners = {denied.token, denied.tree.heads[denied.token], its_verb if is_read else None}
    is_plain = denied.tree.lower[denier] in _PLAIN_DENIERS and denied.tree.heads[denier] in owners
    if not (is_stated or is_read) or not is_plain or not _has_same_subject(comparison):
        return None
    if denied is word:
        # `voters vote not for the president`
        near = (w for w in comparison.sentence.words if 0 <= w.token - rival.token <= REACH + 1)
        is_whole = abs(denier - clause.verb) <= REACH and all(w.denier is None for w in near)
        lacked = [w for w in comparison.missing if w.denier == denier and w.weight >= TELLING]
    else:
        scope = [w for w in comparison.sentence.words if w.denier == denier][:LONGEST_DENIAL]
        left = [w for w in scope if w not in comparison.used]
        # `none survived more than an hour`
        is_whole = not any(w.amount or w.term in ("more", "less") for w in left)
        lacked = left if len(left) > DENIAL_LEFT * len(scope) else []
    alike = (each for each in comparison.elsewhere(word) if each.shared >= 0.7 * comparison.shared)
    is_sure = is_whole and (is_read or not lacked) and all(each.differs_in_denial for each in alike)
    return Clash(word, rival) if is_sure else None


def _has_same_subject(comparison: Comparison) -> bool:
    tree, clause, words, *_ = comparison.statement
    own = [word for word in words if word.token in tree.base_phrase(clause.subject)]
    if not own or tree.child(clause.verb, "expl") is not None:
        return tree.lower[clause.subject] not in ("they", "you", "we", "i")
    if own[-1] in comparison.given or (own[-1].kind == "name" and own[-1] in comparison.pairs):
        return True
    found = (other for word in own for other in comparison.pairs.get(word, ()))
    above = (w.tree.labels[node] for w in found for node in (w.token, *w.tree.ancestors(w.token)))
    return not {*SUBJECTS, "appos"}.isdisjoint(above)


def _whole(word: Word, is_denial: bool) -> range:
    tree, stop = word.tree, word.stop
    if is_denial and word.denier is not None:
        return range(word.denier - (tree.lower[word.denier] in ("n't", "nt")), stop)
    if word.amount and len(word.name) == stop - word.token:
        return range(word.token, stop + (tree.heads[stop - 1] == stop and tree.is_noun(stop)))
    # `World War I.` may have run into the next sentence.
    return range(word.name.start, stop) if word.term.isdigit() else word.name
