"""The rows that one text adds to a repository. An article's title is its topic."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from essaymark.analysis import Analysis
from essaymark.facts.extraction.clauses import find_clauses, is_asserted
from essaymark.facts.extraction.triples import TOPIC, Phrase, Triple, Triples
from essaymark.facts.lists import WORDS
from essaymark.facts.repository.rows import ALIAS, MAX_ARGUMENT_WORDS, TripleRow, clean_row
from essaymark.facts.repository.terms import terms_of
from essaymark.facts.syntax.entities import PRONOUNS, gender_of
from essaymark.facts.syntax.predicates import read_predicate
from essaymark.facts.syntax.tree import OWNERS, SUBJECTS, Tree

MAX_PREDICATE_WORDS = 8

_NAMING = ("known as", "called", "referred to as", "shortened to", "abbreviated as")
_ASIDE = re.compile(r" ?(?:\([^()]{0,400}\)|\[[^\[\]]{0,200}\]|(?<= )/[^/ ][^/]{0,40}/(?=[ ,]))")
_NESTING = 2

_MONTH = "(?:Jan|Febr)uary|March|April|May|June|July|August|(?:Septem|Octo|Novem|Decem)ber"
_DAY = rf"(?:\d\d? (?:{_MONTH}),? |(?:{_MONTH}) \d\d?, |(?:{_MONTH}) )"
_DATE = rf"{_DAY}?\d{{3,4}}\b(?: BCE?)?"
_SPAN = re.compile(rf"\b({_DATE})\s*[-–—]\s*(?:c\.\s*)?({_DATE})")
_DAYS = re.compile(rf"[-–—]\s*(?:\d\d? (?:{_MONTH})|(?:(?:{_MONTH}) )?\d\d?),? (\d{{4}})\b")
_BIRTH = re.compile(rf"\bborn\b[^()]{{0,60}}?\b({_DATE})")
_OPENING_ASIDE = re.compile(r"^[^()]{1,80}\(((?:[^()]|\([^()]*\)){1,400})\)")

Fields = tuple[str, str, str, str]
"""A triple and its sentence."""


class Topic(NamedTuple):
    name: str
    gender: str
    short_names: set[str]
    """With phrases such as `the novel`."""
    opening: int | None
    """The subject of the first sentence, where that is the topic."""


def without_asides(paragraph: str) -> str:
    """Asides in brackets derail the parser, so they are cut out, and read only for dates."""
    for _ in range(_NESTING):
        paragraph = _ASIDE.sub("", paragraph)
    return paragraph


def life_span(paragraph: str) -> tuple[str | None, str | None]:
    """The dates in an opening such as `Ada Lovelace (10 December 1815 – 27 November 1852) was`."""
    if not (aside := _OPENING_ASIDE.match(paragraph)):
        return None, None
    dates = without_asides(aside[1])
    if span := _SPAN.search(dates):
        era = " BC" if "BC" in span[2] and "BC" not in span[1] else ""
        return span[1] + era, span[2]
    if days := _DAYS.search(dates):
        return days[1], days[1]
    birth = _BIRTH.search(dates)
    return (birth[1] if birth else None), None


def with_asides(first_sentence: str, opening: str) -> str:
    aside = _OPENING_ASIDE.match(opening)
    return aside[0] + first_sentence[len(without_asides(aside[0])) :] if aside else first_sentence


def article_rows(title: str, opening: str, paragraphs: Sequence[Analysis]) -> Iterator[TripleRow]:
    """`opening` is the first paragraph with its asides; an untitled text has no topic."""
    trees = [Tree(paragraph) for paragraph in paragraphs if len(paragraph)]
    topic = _topic(title.partition(" (")[0], trees) if title and trees else None
    found = list(_heading(topic, trees[0], opening)) if topic else []
    for tree in trees:
        found += _body(tree, topic, topic.opening if topic and tree is trees[0] else None)
    for subject, predicate, value, sentence in found:
        if row := clean_row(subject, predicate, value, 1, title, sentence):
            yield row


def _topic(name: str, trees: list[Tree]) -> Topic:
    """From a definition such as `Hamlet is a tragedy`, and from the pronouns that follow."""
    tree, common_noun = trees[0], name[:1].lower() + name[1:]
    is_common = not name.startswith("The ") and f" {common_noun}" in tree.analysis.text
    subject = next((t for t in tree.analysis.sentences[0] if tree.labels[t] in SUBJECTS), 0)
    nouns = [tree.lower[noun] for noun in tree.all_children(tree.heads[subject], "attr")]
    nouns += [] if WORDS["works"].isdisjoint(nouns) else WORDS["works"]
    used = Counter(PRONOUNS[w] for each in trees[:3] for w in each.lower if w in PRONOUNS)
    used[gender_of(name) or ("male" if tree.kind(subject) == "PERSON" else "neuter")] += 1
    gender = "neuter" if is_common or "work" in nouns else max(used, key=used.__getitem__)
    parts = name.removesuffix(" Jr.").partition(" of ")[0].split()
    short_names = {name, name.removeprefix("The "), name.partition(",")[0], common_noun}
    kinds = {f"the {noun}".lower() for noun in (*nouns, *parts[-1:])}
    short_names |= kinds if gender == "neuter" else {*parts[:1], *parts[-1:]}
    before_verb = terms_of(" ".join(tree.lower[: tree.heads[subject]]))
    opening = subject if {*terms_of(name)} & {*before_verb} else None
    return Topic(common_noun if is_common else name, gender, short_names, opening)


def _heading(topic: Topic, tree: Tree, opening: str) -> Iterator[Fields]:
    """What an article's first words say by convention: the full name, and the dates of a life."""
    if topic.opening is None:
        return
    sentence = tree.analysis.written(tree.analysis.sentences[0])
    for node in filter(tree.is_name, tree.conjuncts(topic.opening)[: 1 + (" or " in sentence)]):
        if not {*terms_of(name := tree.text(tree.tokens(node)))} <= {*terms_of(topic.name)}:
            yield topic.name, ALIAS, name, sentence
    verbs = ("began", "ended") if topic.gender == "neuter" else ("was born", "died")
    for verb, date in zip(verbs, life_span(opening), strict=True):
        if date:
            link = "on" if len(date.removesuffix(" BC").split()) > 2 else "in"
            yield topic.name, f"{verb} {link}", date, with_asides(sentence, opening)


def _body(tree: Tree, topic: Topic | None, opening: int | None) -> Iterator[Fields]:
    names = set(filter(tree.is_name, tree.names))
    triples = _with_topic(tree, topic, opening) if topic else Triples(tree, names, {})
    for sentence in (each for each in tree.sentences if not tree.is_question(each)):
        stated = (each for each in find_clauses(tree, sentence) if is_asserted(tree, each.verb))
        found, text = {}, tree.analysis.written(sentence)
        for triple in (triple for clause in stated for triple in triples.of(clause)):
            subject, predicate, value = triple
            is_alias = opening in sentence and subject.head == TOPIC and predicate.endswith(_NAMING)
            predicate = ALIAS if is_alias and value.is_name and " " in value.text else predicate
            if _is_a_fact(tree, triple) and (not topic or _is_to_the_point(tree, triple)):
                found[subject.text, predicate, value.text, text] = True
        yield from found


def _with_topic(tree: Tree, topic: Topic, opening: int | None) -> Triples:
    """Its short names stand for the title, as does its pronoun at the start of a paragraph."""
    named = {opening} if opening is not None else set()
    for node in filter(tree.is_noun, range(len(tree.lower))):
        text = tree.text(tree.tokens(node) if node in tree.names else tree.base_phrase(node))
        is_bare = node in tree.names or tree.child(node, "prep", "relcl") is None
        if is_bare and (text if node in tree.names else text.lower()) in topic.short_names:
            named.add(node)
    first = (t for t in tree.analysis.sentences[0] if tree.labels[t] in OWNERS)
    named |= {t for t in islice(first, 1) if PRONOUNS.get(tree.lower[t]) == topic.gender}
    people = {node for node in tree.names if tree.kind(node) == "PERSON"}
    triples = Triples(tree, people | named, dict.fromkeys(named, topic.gender))
    named |= {token for token, phrase in triples.anaphors.items() if phrase.head in named}
    triples.anaphors |= dict.fromkeys(named, Phrase(topic.name, TOPIC, range(0), TOPIC))
    return triples


def _is_to_the_point(tree: Tree, triple: Triple) -> bool:
    """An article says much in passing. Kept are plain statements, and those that join names."""
    subject, predicate, value = triple
    if subject.name == TOPIC or subject.is_name:
        is_plain = subject.is_name and len(read_predicate(predicate).stems) <= 1
        return is_plain or tree.is_date(value.head) or value.name is not None
    return value.head == TOPIC or (value.is_name and predicate.endswith(" by"))


def _is_a_fact(tree: Tree, triple: Triple) -> bool:
    """Section 2: about a rigid designator, which `French troops` is not; and short enough."""
    subject, predicate, value = triple
    if max(subject.text.count(" "), value.text.count(" ")) >= MAX_ARGUMENT_WORDS:
        return False
    names = (p.name for p in (subject, value) if p.name is not None and not p.text.islower())
    is_rigid = any(name == TOPIC or tree.tags[name] != "JJ" for name in names)
    return is_rigid and predicate.count(" ") < MAX_PREDICATE_WORDS
