"""Sections 5 and 6.1: queries <NE, ?, NP> along the paths of Table 3, and their looser forms."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import islice, takewhile
from typing import NamedTuple

from essaymark.analysis import Analysis
from essaymark.analysis.lexicon import STOP_WORDS, frequency
from essaymark.facts.repository.terms import Terms, terms_of
from essaymark.facts.syntax.entities import Entities, expand_anaphors, find_entities
from essaymark.facts.syntax.names import DATE
from essaymark.facts.syntax.tree import NOUN_TAGS, PREPOSITIONS, SUBJECTS, Tree, among

PATHS = ("↑", "↓", "↑↑", "↓↓", "↑↓", "↑↓↓", "↑↓↓↓", "↑↑↓")
MAX_MENTION_QUERIES = 12
MAX_STEPS = 12
"""The most nodes that one step may fan out to."""
MAX_CONTEXT_TOKENS = 200
VERY_FREQUENT = 5.6
"""On the Zipf scale: about one word in 2,500."""
CAPITALISED_FREQUENCY = 0.001
"""Rarer than any word in the vocabulary, though not than one outside it."""

_PREFIXES = {path[:length] for path in PATHS for length in range(len(path) + 1)}
_STEPS = {path: [(s, path + s) for s in "↑↓" if path + s in _PREFIXES] for path in _PREFIXES}
_INSIDE_PHRASE = frozenset(
    {"compound", "nmod", "amod", "det", "punct", "cc", "conj", "aux", "case"}
)


class Query(NamedTuple):
    entity: str
    words: tuple[str, ...]
    """The noun phrase, up to its head."""
    tags: tuple[str, ...]
    path: str
    context: range
    """The tokens of its sentence, and of those that an anaphor leads back through."""


def build_queries(analysis: Analysis) -> list[Query]:
    tree = Tree(analysis)
    return list(queries_of(tree, find_entities(tree)))


def queries_of(tree: Tree, entities: Entities) -> Iterator[Query]:
    analysis = tree.analysis
    for sentence, mentions, context in expand_anaphors(tree, entities.counted):
        context = context[-MAX_CONTEXT_TOKENS:]
        has_verb = mentions and among(tree.verbs, sentence)
        for mention, name in mentions.items():
            entity = tree.text(tree.tokens(name))
            is_linked = has_verb or tree.labels[mention] == "poss"
            for node, path in islice(select_noun_phrases(tree, mention), MAX_MENTION_QUERIES):
                # Names that only stand side by side say nothing about each other.
                is_beside = node in tree.names and not is_linked and tree.labels[node] != "pobj"
                if is_beside or node in entities.listed or mentions.get(node) == name:
                    continue
                tokens = tree.tokens(node) if tree.kind(node) == DATE else tree.base_phrase(node)
                start = tree.tokens(mention).stop if mention in tokens else tokens.start
                part = slice(start, tokens.stop)
                if (words := analysis.words[part]) and analysis.masks.isdisjoint(tokens):
                    yield Query(entity, words, analysis.tags[part], path, context)


def select_noun_phrases(tree: Tree, entity: int) -> Iterator[tuple[int, str]]:
    """Section 5.2: the head of each noun phrase at the end of a path, nearest first."""
    seen = set(tree.conjuncts(tree.first_conjunct(entity)))
    reached = [(entity, "")]
    for node, path in reached:
        for step, longer in _STEPS[path]:
            for other in (_up if step == "↑" else _down)(tree, node)[:MAX_STEPS]:
                if other not in seen:
                    seen.add(other)
                    reached.append((other, longer))
                    if tree.is_noun(other):
                        yield other, longer


# As in the paper's collapsed Stanford dependencies, a preposition is a link rather than a step,
# and conjuncts share their links.


def _up(tree: Tree, node: int) -> list[int]:
    node = tree.first_conjunct(node) if not tree.is_verb(node) else node
    head = tree.heads[node]
    while tree.labels[head] in PREPOSITIONS and not tree.is_noun(head):
        head = tree.heads[head]
    if head == node or tree.labels[node] == "conj":
        return []
    if tree.labels[node] not in SUBJECTS:
        return [head]
    return [v for v in tree.conjuncts(head) if v == head or tree.child(v, *SUBJECTS) is None]


def _down(tree: Tree, node: int) -> list[int]:
    below = []
    pending = list(tree.children[node])
    for child in pending:
        label = tree.labels[child]
        if label in _INSIDE_PHRASE:
            continue
        if label in PREPOSITIONS and not tree.is_noun(child):
            pending += tree.children[child]
        elif tree.children[child] or tree.is_noun(child):
            below += tree.conjuncts(child)
    return below


def relax(words: Sequence[str], tags: Sequence[str]) -> list[str]:
    """Without determiners and very frequent premodifiers."""
    kept = [
        word
        for word, tag in zip(words[:-1], tags, strict=False)
        if tag != "DT" and (word[0].isupper() or frequency(word) < VERY_FREQUENT)
    ]
    return [*kept, words[-1]]


def np1(words: Sequence[str], tags: Sequence[str]) -> list[str]:
    """The sequence of nouns that ends with the head."""
    nouns = len(list(takewhile(NOUN_TAGS.__contains__, reversed(tags[:-1]))))
    return list(words[-1 - nouns :])


def np2(words: Sequence[str]) -> list[str]:
    """The rarest word; of equally rare ones, the leftmost."""
    candidates = [word for word in words if word[0].isalpha() and word.lower() not in STOP_WORDS]
    return [min(candidates, key=_frequency)] if candidates else []


def np3(words: Sequence[str]) -> list[str]:
    """The rightmost capitalised word, if there is one."""
    return [word for word in words if word[0].isupper()][-1:]


@lru_cache(maxsize=2**14)
def variants(words: tuple[str, ...], tags: tuple[str, ...]) -> tuple[Terms, ...]:
    """The relaxed phrase and its three variants, each once. Articles are never looked up."""
    forms = (relax(words, tags), np1(words, tags), np2(words), np3(words))
    return tuple(dict.fromkeys(filter(None, (terms_of(" ".join(form)) for form in forms))))


def _frequency(word: str) -> float:
    return CAPITALISED_FREQUENCY if word[0].isupper() else frequency(word)
