"""The rows that one text adds to a repository."""

import re
from collections.abc import Iterator, Sequence

from essaymark.analysis import Analysis
from essaymark.facts.extraction.clauses import find_clauses
from essaymark.facts.extraction.phrases import TOPIC, Phrase, Phrases, alternatives
from essaymark.facts.extraction.stance import is_asserted, is_question
from essaymark.facts.extraction.topic import Topic, find_topic, topic_mentions
from essaymark.facts.extraction.triples import Triple, short_triples
from essaymark.facts.repository.rows import ALIAS, MAX_ARGUMENT_WORDS, Row, clean_row
from essaymark.facts.repository.terms import terms_of
from essaymark.facts.syntax.predicates import has_one, read_predicate
from essaymark.facts.syntax.tree import Tree
from essaymark.lexicon import is_spelt_right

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


def article_rows(title: str, opening: str, paragraphs: Sequence[Analysis]) -> Iterator[Row]:
    """`opening` is the first paragraph with its asides; an untitled text has no topic."""
    trees = [Tree(paragraph) for paragraph in paragraphs if len(paragraph)]
    topic = find_topic(title, trees) if title and trees else None
    found = list(_heading_triples(topic, trees[0], opening)) if topic else []
    for tree in trees:
        found += _body_triples(tree, topic, topic.opening if topic and tree is trees[0] else None)
    for subject, predicate, value, sentence in found:
        if row := clean_row(subject, predicate, value, 1, title, sentence):
            yield row


def _heading_triples(topic: Topic, tree: Tree, opening: str) -> Iterator[Fields]:
    """What an article's first words say by convention: the full name, and the dates of a life."""
    if topic.opening is None:
        return
    sentence = tree.analysis.written(tree.analysis.sentences[0])
    for node in filter(tree.is_name, alternatives(tree, topic.opening)[:2]):
        name = tree.text(tree.tokens(node))
        is_alternative = node == topic.opening or tree.lower[tree.tokens(node).start - 1] == "or"
        if is_alternative and not set(terms_of(name)) <= set(terms_of(topic.name)):
            yield topic.name, ALIAS, name, sentence
    verbs = ("was born", "died") if topic.gender else ("began", "ended")
    for verb, date in zip(verbs, life_span(opening), strict=True):
        if date:
            link = "on" if len(date.removesuffix(" BC").split()) > 2 else "in"
            yield topic.name, f"{verb} {link}", date, with_asides(sentence, opening)


def with_asides(first_sentence: str, opening: str) -> str:
    aside = _OPENING_ASIDE.match(opening)
    return aside[0] + first_sentence[len(without_asides(aside[0])) :] if aside else first_sentence


def _body_triples(tree: Tree, topic: Topic | None, opening: int | None) -> Iterator[Fields]:
    if topic:
        mentions = topic_mentions(tree, topic, opening)
        phrases = Phrases(tree, {t: Phrase(topic.name, TOPIC, range(0), TOPIC) for t in mentions})
    else:
        phrases = Phrases.of_names(tree, filter(tree.is_name, tree.names))
    for sentence in tree.sentences:
        is_named = tree.names_in(sentence) or not phrases.anaphors.keys().isdisjoint(sentence)
        if not is_named or is_question(tree, sentence):
            continue
        stated = (each for each in find_clauses(tree, sentence) if is_asserted(tree, each.verb))
        found, text = {}, tree.analysis.written(sentence)
        for triple in (triple for clause in stated for triple in short_triples(phrases, clause)):
            if _is_a_fact(tree, triple) and (not topic or _is_to_the_point(tree, triple)):
                is_alias = opening in sentence and _names_topic(triple)
                predicate = ALIAS if is_alias else triple.predicate
                found[triple.subject.text, predicate, triple.value.text, text] = True
        yield from found


def _names_topic(triple: Triple) -> bool:
    subject, predicate, value = triple
    is_distinct = " " in value.text or not is_spelt_right(value.text.lower())
    return subject.head == TOPIC and predicate.endswith(_NAMING) and value.is_name and is_distinct


def _is_a_fact(tree: Tree, triple: Triple) -> bool:
    """Section 2: about a rigid designator, which `French troops` is not; and short enough."""
    subject, predicate, value = triple
    if max(subject.text.count(" "), value.text.count(" ")) >= MAX_ARGUMENT_WORDS:
        return False
    names = (p.name for p in (subject, value) if p.name is not None and not p.text.islower())
    is_rigid = any(name == TOPIC or tree.tags[name] != "JJ" for name in names)
    return is_rigid and predicate.count(" ") < MAX_PREDICATE_WORDS


def _is_to_the_point(tree: Tree, triple: Triple) -> bool:
    """An article says much in passing. Kept are plain statements, and those that join names."""
    subject, predicate, value = triple
    is_dated, reading = tree.is_date(value.head), read_predicate(predicate)
    if subject.name == TOPIC and (is_dated or value.name is not None):
        return True
    if subject.is_name:
        return is_dated or value.is_name or value.name == TOPIC or len(reading.stems) <= 1
    names_maker = any(has_one("agent", sense.relation) for sense in reading.sole_senses)
    return value.head == TOPIC or (value.is_name and names_maker)
