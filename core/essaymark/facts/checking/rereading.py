"""What a sentence says that the extractor's rules, or a wrong parse, pass over.

An article's triple must be right with nothing to check it. An essay's can be a bolder reading,
since it is reported only if a repository has something to say about it.
"""

from collections.abc import Iterator
from typing import Literal

from essaymark.facts.extraction.arguments import arguments_at
from essaymark.facts.extraction.clauses import antecedent, verb_group
from essaymark.facts.extraction.phrases import (
    Parts,
    Phrase,
    alternatives,
    described,
    introduces_examples,
    plain_phrase,
)
from essaymark.facts.extraction.predicates import MAX_CONJUNCTS, Walk, verb_words
from essaymark.facts.extraction.reference import References
from essaymark.facts.extraction.stance import is_asserted, is_question, reservation
from essaymark.facts.extraction.triples import Triple, sentence_triples
from essaymark.facts.genders import PRONOUNS, gender_of
from essaymark.facts.lists import WORDS
from essaymark.facts.relations import read_predicate
from essaymark.facts.repository.terms import country_named
from essaymark.facts.syntax.tree import OBJECTS, SUBJECTS, Tree

PRESUPPOSING = frozenset({"by", "after", "for", "since"})
"""With one of these, `writing Emma` was done; with `without` or `of`, it may not have been."""
EMPTY_KINDS = frozenset({"place", "area", "thing"})

Boldness = Literal["extracted", "reread", "guessed"]
"""A guess may be supported, but never contradicted."""


def readings(
    references: References, sentence: range, names: list[int]
) -> Iterator[tuple[Triple, Boldness]]:
    """The extractor's triples, then the bolder ones."""
    triples = sentence_triples(references, sentence, names)
    yield from ((triple, "extracted") for triple in triples)
    if (names or references.anaphors(sentence)) and not is_question(references.tree, sentence):
        seen = {triple[:3] for triple in triples}
        masks = references.tree.analysis.masks
        for parts, boldness in _reread(references, sentence, names):
            if parts not in seen and masks.isdisjoint((*parts[0].tokens, *parts[2].tokens)):
                yield Triple(*parts, asserted=True), boldness


def _reread(
    references: References, sentence: range, names: list[int]
) -> Iterator[tuple[Parts, Boldness]]:
    tree = references.tree
    for verb in sentence:
        if tree.labels[verb] in ("pcomp", "advcl", "acl") and tree.is_verb(verb):
            is_sure = tree.lower[tree.heads[verb]] in PRESUPPOSING
            for parts in _inner_verb(references, verb):
                yield parts, "reread" if is_sure else "guessed"
    sure = (_role_before, _year_before)
    guesses = (_object_by_order, _maker_after, _description_after, _kind_before, _owner_before)
    for name in names:
        for rule in (*sure, *guesses):
            for parts in rule(references, name, sentence):
                if is_asserted(tree, name) and not reservation(tree, name):
                    yield parts, "reread" if rule in sure else "guessed"


def _is_stated(tree: Tree, verb: int) -> bool:
    """Whether neither the verb nor any above it is denied or doubted."""
    verbs = filter(tree.is_verb, (verb, *tree.ancestors(verb)))
    said = (read_predicate(verb_words(tree, verb_group(tree, each), each)) for each in verbs)
    return is_asserted(tree, verb) and not any(each.negated or each.hedged for each in said)


def _subjects(references: References, verb: int) -> list[Phrase]:
    """Those that are names. A verb joined by `and` has the subject of the first."""
    tree = references.tree
    while (noun := tree.child(verb, *SUBJECTS)) is None and tree.labels[verb] == "conj":
        verb = tree.heads[verb]
    if noun is None or reservation(tree, noun):
        return []
    nouns = alternatives(tree, antecedent(tree, noun, verb))[:MAX_CONJUNCTS]
    phrases = (references.phrase(described(tree, each)) for each in nouns)
    return [phrase for phrase in phrases if phrase and phrase.is_name]


def _inner_verb(references: References, verb: int) -> Iterator[Parts]:
    """`Gates left college to start Microsoft`, `Picasso protested by painting Guernica`."""
    tree = references.tree
    outer = next(filter(tree.is_verb, tree.ancestors(verb)), None)
    if outer is None or tree.child(verb, *SUBJECTS) is not None:
        return
    subjects = _subjects(references, outer)
    if subjects and _shares_subject(tree, verb, outer) and _is_stated(tree, verb):
        voice = "" if tree.child(verb, "auxpass") is None else "was "
        words = verb_words(tree, verb_group(tree, verb), verb).removeprefix("to ")
        for predicate, value in Walk(references).from_verb(voice + words, verb):
            yield from ((subject, predicate, value) for subject in subjects)


def _shares_subject(tree: Tree, verb: int, outer: int) -> bool:
    """In `hired a clerk to write` and `thanked her for writing`, the object is who writes."""
    link, noun = tree.lower[tree.heads[verb]], tree.child(outer, "dobj")
    is_free = noun is None or tree.lemmas[noun] in WORDS["lead_ins"]
    if tree.labels[verb] == "acl":
        return is_free and tree.heads[verb] == noun
    if tree.labels[verb] == "advcl":
        # What is done `to` some end tells the outcome only once it is past.
        is_outcome = tree.lower[verb - 1] == "to" and tree.tags[outer] == "VBD"
        return is_outcome and (is_free or tree.lemmas[verb] == "become")
    if link == "for":
        return is_free
    return link in PRESUPPOSING and tree.child(outer, "auxpass") is None


def _object_by_order(references: References, name: int, sentence: range) -> Iterator[Parts]:
    """A title just after a verb is its object, whatever the parser made of `Things Fall Apart`."""
    tree, itself = references.tree, plain_phrase(references.tree, name)
    verb = itself.tokens.start - 1
    is_placed = tree.labels[name] in (*OBJECTS, "poss", "compound", "nmod", "amod")
    if verb in sentence and tree.tags[verb] == "VBD" and not is_placed and _is_stated(tree, verb):
        yield from ((subject, tree.lower[verb], itself) for subject in _subjects(references, verb))


def _maker_after(references: References, name: int, sentence: range) -> Iterator[Parts]:
    """`Jane Eyre by Charlotte Bronte`, where the title was taken for a person."""
    tree = references.tree
    start, link = tree.tokens(name).start, tree.tokens(name).stop
    if link not in sentence or tree.lower[link] != "by" or tree.labels[link] == "agent":
        return
    # In `a film of Hamlet by Branagh`, the film is his and Hamlet is not.
    maker = tree.child(link, "pobj")
    if maker is not None and tree.is_name(maker) and tree.lower[start - 1] != "of":
        yield plain_phrase(tree, name), "by", plain_phrase(tree, maker)


def _kind_before(references: References, name: int, sentence: range) -> Iterator[Parts]:
    """`composers like Haydn`"""
    tree, itself = references.tree, plain_phrase(references.tree, name)
    link = tree.heads[tree.first_conjunct(name)]
    kind = tree.heads[link]
    is_telling = tree.lemmas[kind] not in EMPTY_KINDS and not country_named(itself.text)
    if introduces_examples(tree, link) and tree.tags[kind] == "NNS" and is_telling:
        yield itself, "is", plain_phrase(tree, kind)


def _description_after(references: References, name: int, sentence: range) -> Iterator[Parts]:
    """`cities like Tokyo, the capital of Japan`; `Rembrandt, one of the Dutch painters`."""
    tree, itself = references.tree, plain_phrase(references.tree, name)
    comma, opener = itself.tokens.stop, itself.tokens.stop + 1
    if opener not in sentence or tree.lower[comma] != ",":
        return
    noun = tree.heads[opener] if tree.lower[opener] in ("a", "an", "the") else opener
    is_description = noun > opener or tree.lower[opener] == "one"
    if is_description and noun not in tree.names and tree.labels[noun] in ("appos", "conj"):
        yield from ((itself, *tail) for tail in Walk(references).to_noun("is", noun, 0))


def _role_before(references: References, name: int, sentence: range) -> Iterator[Parts]:
    """In `the author of Emma, Jane Austen`, the parser may take Austen for Emma."""
    tree = references.tree
    inner = tree.heads[name]
    is_listed = tree.child(name, "conj") is not None
    if (
        tree.labels[name] == "appos"
        and not is_listed
        and tree.lower[link := tree.heads[inner]] == "of"
    ):
        roles = arguments_at(references, tree.heads[link])
        yield from ((plain_phrase(tree, name), "is", role) for role in roles)


def _owner_before(references: References, name: int, sentence: range) -> Iterator[Parts]:
    """`his Starry Night` and `whose story The Trial`, where it was not clear whose."""
    tree, itself = references.tree, plain_phrase(references.tree, name)
    pronoun = itself.tokens.start - 1
    pronoun -= pronoun in sentence and tree.lower[pronoun] in WORDS["works"]
    if pronoun not in sentence or tree.lower[pronoun] not in ("his", "her", "whose"):
        return
    before = range(sentence.start, pronoun)
    names = list(filter(tree.is_name, tree.names_in(before)))
    if len(names) == 1 and WORDS["relatives"].isdisjoint(tree.lower[token] for token in before):
        owner = plain_phrase(tree, names[0])
        genders = {gender_of(owner.text), PRONOUNS.get(tree.lower[pronoun])} - {None}
        if len(genders) < 2:
            yield owner, "'s", itself


def _year_before(references: References, name: int, sentence: range) -> Iterator[Parts]:
    """`the 1986 Chernobyl disaster`"""
    tree, tokens = references.tree, references.tree.tokens(name)
    year = tokens.start - 1
    if year in sentence and tree.is_date(year) and tree.lower[year - 1] == "the":
        stop = tokens.stop + (
            tokens.stop in sentence and tree.lower[tokens.stop] in WORDS["events"]
        )
        event = range(tokens.start, stop)
        yield Phrase(tree.text(event), name, event, name), "happened in", plain_phrase(tree, year)
