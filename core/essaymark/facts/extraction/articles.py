"""The rows that one text adds to a repository."""

from collections.abc import Iterator, Sequence

from essaymark.analysis import Analysis
from essaymark.facts.extraction.asides import life_span
from essaymark.facts.extraction.phrases import Phrase, alternatives
from essaymark.facts.extraction.reference import References, Topic, find_topic
from essaymark.facts.extraction.triples import Triple, sentence_triples
from essaymark.facts.relations import read_predicate
from essaymark.facts.repository.rows import ALIAS, Row, clean_row
from essaymark.facts.repository.terms import terms_of
from essaymark.facts.syntax.tree import Tree
from essaymark.lexicon import is_spelt_right

MAX_ARGUMENT_WORDS = 8
"""Section 6.2 would filter out any match on a longer argument."""
MAX_PREDICATE_WORDS = 8

_NAMING = ("known as", "called", "referred to as", "shortened to", "abbreviated as")


def article_rows(title: str, opening: str, paragraphs: Sequence[Analysis]) -> Iterator[Row]:
    """`opening` is the first paragraph with its asides; an untitled text has no topic."""
    trees = [Tree(paragraph) for paragraph in paragraphs if len(paragraph)]
    topic = find_topic(title, paragraphs, trees[0]) if title and trees else None
    triples = list(_heading_triples(topic, trees[0], opening)) if topic else []
    for tree in trees:
        is_first = tree is trees[0]
        for sentences in tree.paragraphs():
            references = References(tree, topic, is_first)
            for sentence in sentences:
                references.read(sentence)
                names = list(filter(tree.is_name, tree.names_in(sentence)))
                for triple in sentence_triples(references, sentence, names):
                    if _is_worth_keeping(tree, triple) and (
                        not topic or _is_about_topic(tree, triple)
                    ):
                        triples.append(_fields(triple, is_first and sentence.start == 0))
    for subject, predicate, value in triples:
        if row := clean_row(subject, predicate, value, 1, title):
            yield row


def _fields(triple: Triple, is_definition: bool) -> tuple[str, str, str]:
    names_topic = (
        is_definition and triple.subject.head < 0 and triple.value.name == triple.value.head
    )
    is_alias = (
        names_topic
        and triple.predicate.endswith(_NAMING)
        and (" " in triple.value.text or not is_spelt_right(triple.value.text.lower()))
    )
    return triple.subject.text, ALIAS if is_alias else triple.predicate, triple.value.text


def _heading_triples(topic: Topic, tree: Tree, opening: str) -> Iterator[tuple[str, str, str]]:
    """What an article's first words say by convention: the full name, and the dates of a life."""
    if topic.opening is None:
        return
    for node in alternatives(tree, topic.opening)[:2]:
        is_alternative = node == topic.opening or tree.lower[tree.tokens(node).start - 1] == "or"
        if tree.is_name(node) and is_alternative:
            name = tree.text(tree.tokens(node))
            if not set(terms_of(name)) <= set(terms_of(topic.name)):
                yield topic.name, ALIAS, name
    verbs = ("was born", "died") if topic.gender else ("began", "ended")
    for verb, date in zip(verbs, life_span(opening), strict=True):
        if date:
            yield (
                topic.name,
                f"{verb} {'on' if len(date.removesuffix(' BC').split()) > 2 else 'in'}",
                date,
            )


def _is_worth_keeping(tree: Tree, triple: Triple) -> bool:
    subject, predicate, value, asserted = triple
    if not asserted or triple.is_trivial or predicate.count(" ") >= MAX_PREDICATE_WORDS:
        return False
    if max(subject.text.count(" "), value.text.count(" ")) >= MAX_ARGUMENT_WORDS:
        return False
    if subject.head < 0 and subject.text.islower():
        return _is_name(tree, value)
    return _is_name(tree, subject) or _is_name(tree, value)


def _is_about_topic(tree: Tree, triple: Triple) -> bool:
    """An article says much in passing. What is kept is about its subject, or joins two names."""
    subject, predicate, value, _ = triple
    is_rigid = value.name is not None or tree.is_date(value.head)
    if subject.head < 0:
        return is_rigid or read_predicate(predicate).is_simple
    if subject.name == subject.head:
        is_joined = value.name == value.head or tree.is_date(value.head) or value.name == -1
        return is_joined or read_predicate(predicate).is_simple
    return value.head < 0 or (subject.name == -1 and is_rigid)


def _is_name(tree: Tree, phrase: Phrase) -> bool:
    """A phrase whose only name is an adjective, such as `French troops`, refers to nothing rigid."""
    if phrase.name is None or phrase.text.islower():
        return False
    return phrase.name < 0 or tree.tags[phrase.name] != "JJ"
