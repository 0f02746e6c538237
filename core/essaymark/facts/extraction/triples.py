"""Short triples: a clause cut into one subject, predicate and value for each thing that it says.

Articles, reading passages and essays all pass through here, so a claim and its evidence have the
same shape.
"""

from collections.abc import Iterator
from typing import NamedTuple

from essaymark.facts.extraction.adjacency import adjacent_triples
from essaymark.facts.extraction.clauses import (
    Clause,
    antecedent,
    complements,
    find_clauses,
    verb_group,
)
from essaymark.facts.extraction.phrases import (
    Phrase,
    alternatives,
    described,
    introduces_examples,
    title_before,
)
from essaymark.facts.extraction.reference import References
from essaymark.facts.extraction.stance import is_asserted, is_denied, is_question
from essaymark.facts.lists import WORDS
from essaymark.facts.syntax.tree import PREPOSITIONS, SUBJECTS, Tree

MAX_DEPTH = 4
"""How many verbs and prepositions deep a value may lie."""
MAX_SUBJECTS = 4
MAX_SENTENCE_TRIPLES = 60

_OBJECTS = frozenset({"dobj", "attr", "oprd", "acomp"})
_LOCATIVES = frozenset({"in", "at", "on", "near", "during", "off", "from"})
_TENSE_ONLY = frozenset({"has", "have", "had", "having", "'ve", "do", "does", "did", "being"})
_FIRSTS = frozenset({"first", "only", "last", "youngest", "oldest"})
_EXISTS = {"is": "is", "was": "was", "are": "are", "were": "were", "'s": "is", "been": "was"}


class Triple(NamedTuple):
    subject: Phrase
    predicate: str
    value: Phrase
    asserted: bool

    @property
    def is_trivial(self) -> bool:
        """The paper's Trivial, where almost any name would do: `Dickens` `'s` `father`."""
        return self.predicate == "'s" and self.value.text.islower() and " " not in self.value.text


Tail = tuple[str, Phrase]
"""A predicate and a value, which still need their subject."""


def sentence_triples(
    tree: Tree, sentence: range, references: References, names: list[int]
) -> list[Triple]:
    """The sentence's triples that hold one of these names, or an anaphor."""
    if not (anchors := names + references.anaphors(sentence)):
        return []
    # Most of a sentence has no bearing on its names, and is never looked at.
    above = {node for anchor in anchors for node in (anchor, *tree.ancestors(anchor))}
    reader = _Reader(tree, references, above)
    stated = not is_question(tree, sentence)
    found: dict[tuple[str, str, str], Triple] = {}

    def keep(anchor: int, triples: Iterator[tuple[Phrase, str, Phrase]]) -> None:
        asserted = None
        for subject, predicate, value in triples:
            if len(found) >= MAX_SENTENCE_TRIPLES:
                return
            if (subject.name is not None or value.name is not None) and subject.text != value.text:
                asserted = stated and is_asserted(tree, anchor) if asserted is None else asserted
                triple = Triple(subject, predicate, value, asserted)
                found.setdefault((subject.text, predicate, value.text), triple)

    for clause in find_clauses(tree, sentence):
        if clause.verb in above or described(tree, clause.subject) in above:
            keep(clause.verb, reader.from_clause(clause))
    appositives = (c for name in names for c in tree.all_children(name, "appos"))
    for node in sorted(above.union(*map(tree.conjuncts, appositives))):
        if tree.children[node] and tree.is_noun(node):
            keep(node, reader.from_noun(node))
    for node in tree.names_in(sentence):
        if adjacent := list(adjacent_triples(tree, node, sentence, references)):
            keep(node, iter(() if is_denied(tree, node) else adjacent))
    return list(found.values())


class _Reader:
    def __init__(self, tree: Tree, references: References, above: set[int]) -> None:
        self.tree, self.references = tree, references
        self.above_names = above
        self.needs_name = False
        """Whether the subject has none, so that the value must."""

    def from_clause(self, clause: Clause) -> Iterator[tuple[Phrase, str, Phrase]]:
        tree = self.tree
        noun = clause.subject
        if tree.labels[tree.first_conjunct(clause.verb)] in ("relcl", "acl"):
            nouns = [described(tree, noun)]
        else:
            nouns = [described(tree, n) for n in alternatives(tree, noun)[:MAX_SUBJECTS]]
        subjects = [phrase for n in dict.fromkeys(nouns) for phrase in self.phrases(n)[:1]]
        if not subjects:
            return
        self.needs_name = all(subject.name is None for subject in subjects)
        verb = self._verb_words(clause.verb_group, clause.verb)
        if clause.lacks_be:
            verb = f"was {verb}"
        if is_denied(tree, noun):
            verb = f"not {verb}"
        for predicate, value in self._after_verb(verb, clause.verb, 0):
            for subject in subjects:
                yield subject, predicate, value
        self.needs_name = False
        yield from self._from_object(clause)
        yield from self._from_listing(clause)

    def from_noun(self, node: int) -> Iterator[tuple[Phrase, str, Phrase]]:
        """What possessives, appositions, titles and prepositions say with no verb."""
        tree = self.tree
        owner, named = self._owner(node), described(tree, node)
        if (
            owner is None
            and named == node
            and tree.child(node, "prep", "compound", "appos") is None
        ):
            return
        denial = "not " if self._is_denied_noun(node) else ""
        if owner is not None:
            for predicate, value in self._possessions(node):
                yield owner, denial + predicate, value
        if tree.is_date(node):
            return
        itself = self.references.phrase(named)
        if itself is None or itself.name is None:
            return
        if tree.is_name(node):
            if role := title_before(tree, node):
                yield itself, "is", Phrase(tree.text(role), role[-1], role, None)
        elif itself.head != node and tree.labels[tree.first_conjunct(node)] not in ("attr", "pobj"):
            yield from ((itself, *tail) for tail in self._noun_tails(denial + "is", node, 0))
        if itself.head == node or tree.is_name(node):
            subject = self.phrases(node)[0]
            for preposition in tree.all_children(node, "prep"):
                word = tree.lower[preposition]
                if word in _LOCATIVES or word == "by":
                    for predicate, value in self._preposition_tails(denial, preposition, 2):
                        yield subject, predicate, value

    def phrases(self, node: int) -> list[Phrase]:
        """The noun's phrase, with its owner; several where it is `of` several things."""
        tree = self.tree
        if not (tree.is_noun(node) or tree.tags[node] in ("PRP", "JJ") or node in tree.names):
            return []
        phrase = self.references.phrase(node)
        if phrase is None or phrase.head != node or node in tree.names:
            return [phrase] if phrase else []
        if (owner := self._owner(node)) is not None:
            possessor = tree.tokens(tree.all_children(node, "poss")[0])
            tokens = range(min(possessor.start, phrase.tokens.start), phrase.tokens.stop)
            phrase = Phrase(f"{owner.text}'s {phrase.text}", node, tokens, owner.name)
        return self._with_complement(phrase, node)

    def _with_complement(self, phrase: Phrase, node: int, depth: int = 0) -> list[Phrase]:
        tree, whole = self.tree, []
        for inner in self._of_objects(node):
            if (part := self.references.phrase(inner)) and inner not in tree.analysis.masks:
                is_open = depth == 0 and part.head == inner and inner not in tree.names
                for end in self._with_complement(part, inner, 1) if is_open else [part]:
                    tokens = range(phrase.tokens.start, max(end.tokens.stop, inner + 1, node + 1))
                    name = end.name if phrase.name is None else phrase.name
                    whole.append(Phrase(f"{phrase.text} of {end.text}", node, tokens, name))
        return whole or [phrase]

    def _of_objects(self, node: int) -> list[int]:
        tree = self.tree
        for child in tree.children[node]:
            if (
                child > node
                and tree.lower[child] == "of"
                and (inner := tree.child(child, "pobj")) is not None
            ):
                return alternatives(tree, inner)
        return []

    def _owner(self, node: int) -> Phrase | None:
        tree = self.tree
        if (owner := tree.child(node, "poss")) is None:
            return None
        if tree.lower[owner] == "whose" and tree.labels[tree.heads[node]] == "relcl":
            owner = described(tree, tree.heads[tree.heads[node]])
        phrase = self.references.phrase(owner)
        return phrase if phrase and phrase.name is not None else None

    def _possessions(self, node: int) -> Iterator[Tail]:
        tree = self.tree
        if tree.is_name(node):
            role = title_before(tree, node)
            yield from self._noun_tails(f"'s {tree.lower[role[-1]]}" if role else "'s", node, 1)
        elif phrase := self.references.phrase(node):
            yield from (("'s", whole) for whole in self._with_complement(phrase, node))
            for other in alternatives(tree, node)[1:]:
                if tree.is_name(other) and tree.labels[tree.first_conjunct(other)] != "conj":
                    yield from ((f"'s {tree.lower[node]}", name) for name in self.phrases(other))
            yield from self._nested_tails("'s", node, 1)

    def _is_denied_noun(self, node: int) -> bool:
        tree = self.tree
        first = tree.first_conjunct(node)
        if tree.labels[first] == "attr" and tree.child(tree.heads[first], "neg") is not None:
            return True
        return is_denied(tree, node)

    def _verb_words(self, group: list[int], verb: int) -> str:
        lower = self.tree.lower
        words = [lower[t] for t in group if t == verb or lower[t] not in _TENSE_ONLY]
        if self.tree.tags[group[0]] == "MD" or (words == [lower[verb]] and self._needs_have(verb)):
            return (
                " ".join(lower[t] for t in group)
                .replace("n't", "not")
                .replace("wo ", "will ")
                .replace("ca ", "can ")
            )
        is_negated = "not" in words or "n't" in words
        words = [_EXISTS.get(word, word) for word in words if word not in ("not", "n't")]
        if is_negated:
            has_auxiliary = group[0] != verb and lower[group[0]] not in _TENSE_ONLY
            if has_auxiliary or self.tree.lemmas[verb] == "be":
                words.insert(1, "not")
            else:
                words.insert(0, f"{lower[group[0]]} not" if group[0] != verb else "not")
        return " ".join(words)

    def _needs_have(self, verb: int) -> bool:
        """`has written` cannot lose its auxiliary, as `has published` can."""
        word = self.tree.lower[verb]
        return self.tree.tags[verb] == "VBN" and not word.endswith("ed") and word != "been"

    def _after_verb(self, prefix: str, verb: int, depth: int) -> Iterator[Tail]:
        tree = self.tree
        if depth >= MAX_DEPTH:
            return
        rest = complements(tree, verb)
        if not rest and (sharer := tree.child(verb, "conj")) is not None:
            # `wrote and directed Rashomon`
            rest = complements(tree, sharer) if tree.child(sharer, *SUBJECTS) is None else []
        with_object = prefix
        for node in rest:
            if tree.labels[node] not in _OBJECTS:
                continue
            noun = antecedent(tree, node, verb)
            if tree.is_verb(noun):
                continue
            yield from self._noun_tails(prefix, noun, depth)
            if is_denied(tree, noun):
                with_object = f"{prefix} no {self._head_text(noun)}"
            elif tree.tags[noun] != "PRP" or tree.lower[noun] != "it":
                with_object = f"{prefix} {self._head_text(noun)}"
        for node in rest:
            label = tree.labels[node]
            if label in PREPOSITIONS:
                if tree.lower[node] == "as" and node < verb:
                    # `As president, Lincoln ...` says what he was, whatever the verb.
                    yield from self._preposition_tails("served", node, depth)
                else:
                    yield from self._preposition_tails(with_object, node, depth)
            elif label == "npadvmod" and tree.is_date(node):
                yield from self._noun_tails(f"{with_object} on", node, MAX_DEPTH)
            elif label == "xcomp" and tree.is_verb(node):
                yield from self._further_verb(with_object, node, depth)

    def _further_verb(self, prefix: str, first: int, depth: int) -> Iterator[Tail]:
        tree = self.tree
        for verb in tree.conjuncts(first)[:MAX_SUBJECTS]:
            if tree.is_verb(verb) and tree.child(verb, *SUBJECTS) is None:
                words = self._verb_words(verb_group(tree, verb), verb)
                yield from self._after_verb(f"{prefix} {words}", verb, depth + 1)

    def _preposition_tails(self, prefix: str, first: int, depth: int) -> Iterator[Tail]:
        tree = self.tree
        if depth >= MAX_DEPTH or (self.needs_name and first not in self.above_names):
            return
        for preposition in tree.conjuncts(first)[:MAX_SUBJECTS]:
            denial = "not " if tree.child(preposition, "neg") is not None else ""
            predicate = f"{prefix} {denial}{tree.lower[preposition]}".strip()
            for node in tree.children[preposition]:
                if tree.labels[node] == "pobj":
                    yield from self._noun_tails(predicate, node, depth + 1)
                elif tree.labels[node] == "pcomp" and tree.is_verb(node):
                    yield from self._further_verb(predicate, node, depth)
                elif tree.labels[node] == "prep":
                    yield from self._preposition_tails(prefix, node, depth + 1)

    def _noun_tails(self, predicate: str, first: int, depth: int) -> Iterator[Tail]:
        tree = self.tree
        if self.needs_name and first not in self.above_names:
            return
        for node in alternatives(tree, first):
            own = f"{predicate} not" if is_denied(tree, node) else predicate
            if tree.lower[node] == "one":
                # `one of the founders` says as much as `a founder`.
                for inner in self._of_objects(node)[:1]:
                    yield from self._noun_tails(own, inner, depth + 1)
                continue
            # `is known for` `Emma` is the more useful for saying that Emma is a novel.
            kind = tree.lemmas[first] if node != first and tree.is_name(node) else ""
            stated = f"{own} {kind}" if kind in WORDS["works"] and own.endswith(" for") else own
            yield from ((stated, phrase) for phrase in self.phrases(node))
            yield from self._nested_tails(own, node, depth)

    def _nested_tails(self, predicate: str, node: int, depth: int) -> Iterator[Tail]:
        """What hangs on a noun: `is a mausoleum in Agra`, `was the first to reach India`."""
        tree = self.tree
        if depth >= MAX_DEPTH or not tree.children[node]:
            return
        # `was born in Ulm in 1879`: a second place or time is the verb's as well.
        is_setting = predicate.rpartition(" ")[2] in _LOCATIVES
        outer = predicate.rpartition(" ")[0] if is_setting else ""
        inner = f"{predicate} {self._head_text(node)}"
        for holder in (node, *self._of_objects(node)[:2]):
            for child in tree.children[holder]:
                word, label = tree.lower[child], tree.labels[child]
                if label == "prep" and word != "of" and not introduces_examples(tree, child):
                    prefix = outer if is_setting and word in (*_LOCATIVES, "by", "to") else inner
                    yield from self._preposition_tails(prefix, child, depth)
                elif label in ("relcl", "acl") and tree.tags[child] == "VB":
                    if not _FIRSTS.isdisjoint(tree.lower[t] for t in tree.base_phrase(node)):
                        yield from self._further_verb(f"{predicate} first", child, depth)

    def _head_text(self, node: int) -> str:
        tree = self.tree
        if node in tree.names:
            phrase = self.references.phrase(node)
            return phrase.text if phrase else ""
        return "someone" if node in tree.analysis.masks else tree.lower[node]

    def _from_object(self, clause: Clause) -> Iterator[tuple[Phrase, str, Phrase]]:
        """`Gates founded Microsoft in 1975` also says when Microsoft was founded."""
        tree, verb = self.tree, clause.verb
        noun, word = tree.child(verb, "dobj"), tree.lower[verb]
        if noun is None or not tree.is_name(noun) or len(clause.verb_group) > 1:
            return
        if word.endswith("ed") and not is_denied(tree, clause.subject):
            for preposition in (*tree.all_children(verb, "prep"), *tree.all_children(noun, "prep")):
                if tree.lower[preposition] in ("in", "on"):
                    for predicate, value in self._preposition_tails(f"was {word}", preposition, 3):
                        if tree.is_date(value.head):
                            yield self.phrases(noun)[0], predicate, value

    def _from_listing(self, clause: Clause) -> Iterator[tuple[Phrase, str, Phrase]]:
        """`Her novels include Emma` says that Emma is her novel."""
        tree, verb = self.tree, clause.verb
        if tree.lemmas[verb] not in ("include", "be") or len(clause.verb_group) > 1:
            return
        noun = clause.subject
        if tree.lower[noun] in ("one", "some", "two", "many"):
            noun = next(iter(self._of_objects(noun)), noun)
        if tree.is_name(noun) and (role := tree.child(verb, "attr")) is not None:
            # `Hamlet is Shakespeare's longest play`
            if not tree.is_name(role) and (owner := self._owner(role)):
                yield owner, f"'s {tree.lemmas[role]}", self.phrases(noun)[0]
        elif owner := self._owner(noun):
            for first in tree.all_children(verb, "dobj", "attr"):
                for node in filter(tree.is_name, alternatives(tree, first)):
                    yield owner, f"'s {tree.lemmas[noun]}", self.phrases(node)[0]
