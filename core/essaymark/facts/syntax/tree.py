"""A text's dependency trees, with each name and each date folded into one node."""

from bisect import bisect_left
from collections.abc import Container, Iterator
from itertools import compress, count, filterfalse

from essaymark.analysis import Analysis
from essaymark.facts.syntax.names import DATE, MAX_SENTENCE_TOKENS, Name, find_names

NOUN_TAGS = frozenset({"NN", "NNS", "NNP", "NNPS"})
VERB_TAGS = frozenset({"VB", "VBD", "VBG", "VBN", "VBP", "VBZ"})
SUBJECTS = frozenset({"nsubj", "nsubjpass", "csubj", "csubjpass"})
OWNERS = SUBJECTS | {"poss"}
OBJECTS = frozenset({"dobj", "attr", "acomp", "oprd"})
PREPOSITIONS = frozenset({"prep", "agent", "dative"})
PREMODIFIERS = frozenset({"compound", "amod", "nummod", "nmod", "det", "advmod", "predet"})

_ARGUMENTS = SUBJECTS | {"dobj", "pobj"}
_AS_NOUN = {"xcomp": "dobj", "pcomp": "pobj", "csubj": "nsubj", "csubjpass": "nsubjpass"}


def among(nodes: list[int], tokens: range) -> list[int]:
    """Of sorted nodes."""
    return nodes[bisect_left(nodes, tokens.start) : bisect_left(nodes, tokens.stop)]


class Tree:
    """A node is a token's index. A name's node is the one of its tokens nearest the root."""

    def __init__(self, analysis: Analysis) -> None:
        self.analysis = analysis
        self.lower, self.lemmas = analysis.lower, analysis.lemmas
        self.tags, self.labels = list(analysis.tags), list(analysis.labels)
        self.heads = list(analysis.heads)
        self.children = list(analysis.children)
        self.sentences = [s for s in analysis.sentences if len(s) <= MAX_SENTENCE_TOKENS]
        self.names: dict[int, Name] = {}
        for name in find_names(analysis):
            self._fold(name)
        self._nodes = list(self.names)
        self._spans = {node: range(name.start, name.stop) for node, name in self.names.items()}
        self.verbs = list(compress(count(), map(VERB_TAGS.__contains__, self.tags)))
        self.named = {t: n for node, n in self._spans.items() if self.is_name(node) for t in n}
        """For each token of a name, all of its tokens."""

    def _fold(self, name: Name) -> None:
        tokens = range(name.start, name.stop)
        heads, children = self.heads, self.children
        tops = [token for token in tokens if heads[token] not in tokens or heads[token] == token]
        node = tops[0] if len(tops) == 1 else min(reversed(tops), key=self._depth)
        self.names[node] = name
        # The tagger takes `the Titanic sank` for an adjective and a noun; the parser knows better.
        is_argument = self.labels[node] in _ARGUMENTS and name.kind not in ("NORP", "LANGUAGE")
        if self.tags[node] != "JJ" or len(tokens) > 1 or is_argument:
            self.tags[node] = "NNP"
        verb = heads[node]
        if self.labels[node] == "nsubj" and self.tags[verb] == "NN" and verb == name.stop:
            self.tags[verb] = "VBD"
        if len(tokens) == 1:
            if name.kind == DATE and self.labels[node] == "nummod" and node > 0:
                self._free_year(node)
            return
        # A title that reads as a clause: `wrote To Kill a Mockingbird`.
        self.labels[node] = _AS_NOUN.get(self.labels[node], self.labels[node])
        for top in tops:
            if top != node:
                children[heads[top]] = tuple(c for c in children[heads[top]] if c != top)
        outside = sorted(c for token in tokens for c in children[token] if c not in tokens)
        for token in tokens:
            children[token] = ()
            if token != node:
                heads[token] = node
        children[node] = tuple(outside)
        for child in outside:
            heads[child] = node

    def _free_year(self, year: int) -> None:
        """In `In 1895 Einstein left`, the parser may count 1,895 Einsteins."""
        noun, preposition = self.heads[year], year - 1
        if self.labels[preposition] == "prep" and not self.children[preposition]:
            self.children[noun] = tuple(child for child in self.children[noun] if child != year)
            self.children[preposition] = (year,)
            self.heads[year], self.labels[year] = preposition, "pobj"

    def _depth(self, node: int) -> int:
        return sum(1 for _ in self.ancestors(node))

    def names_in(self, tokens: range) -> list[int]:
        """The nodes of the names and dates among these tokens."""
        return among(self._nodes, tokens)

    def ancestors(self, node: int) -> Iterator[int]:
        while self.heads[node] != node:
            node = self.heads[node]
            yield node

    def subtree(self, node: int, apart: Container[int]) -> list[int]:
        """The tokens at and below a node, in order, without the subtrees of those `apart`."""
        tokens = [node]
        for token in tokens:
            if below := self.children[token]:
                tokens += filterfalse(apart.__contains__, below)
        return sorted(set(tokens).union(*filter(None, map(self._spans.get, tokens))))

    def child(self, node: int, *labels: str) -> int | None:
        for child in self.children[node]:
            if self.labels[child] in labels:
                return child
        return None

    def all_children(self, node: int, *labels: str) -> list[int]:
        return [child for child in self.children[node] if self.labels[child] in labels]

    def conjuncts(self, node: int) -> list[int]:
        """The node, and those joined to it by `and`, `or` or the commas of a list."""
        found = [node]
        for member in found:
            for child in self.children[member]:
                if self.labels[child] == "conj":
                    found.append(child)
        return found

    def first_conjunct(self, node: int) -> int:
        while self.labels[node] == "conj":
            node = self.heads[node]
        return node

    def is_noun(self, node: int) -> bool:
        return self.tags[node] in NOUN_TAGS and node not in self.analysis.masks

    def is_verb(self, node: int) -> bool:
        return self.tags[node] in VERB_TAGS

    def is_name(self, node: int) -> bool:
        return node in self.names and self.names[node].kind != DATE

    def is_date(self, node: int) -> bool:
        return self.kind(node) == DATE or self.lower[node] == "century"

    def is_question(self, sentence: range) -> bool:
        """By its mark, or by an opening such as `Did Orwell` where the mark was forgotten."""
        words = self.lower[sentence.start : sentence.stop]
        return "?" in words[-3:] or words[0] in ("did", "does", "is", "was", "were", "has", "had")

    def kind(self, node: int) -> str | None:
        return self.names[node].kind if node in self.names else None

    def tokens(self, node: int) -> range:
        return self._spans.get(node) or range(node, node + 1)

    def node_of(self, token: int) -> int:
        """The name that holds the token, or else the token."""
        return self.heads[token] if token in self._spans.get(self.heads[token], ()) else token

    def base_phrase(self, node: int) -> range:
        """The node and the modifiers just before it, back to any possessor."""
        own = self.tokens(node)
        start = own.start
        for child in reversed(self.children[node]):
            if child >= start:
                continue
            if self.labels[child] not in PREMODIFIERS and self.lower[child] not in '"-,':
                break
            if self.labels[child] in PREMODIFIERS:
                start = self._leftmost(child)
        while start > 1 and node not in self.names and self.is_hyphen(start - 1):
            start -= 2
        return range(start, own.stop)

    def is_hyphen(self, token: int) -> bool:
        """Whether the token joins two parts of a word, as in `co-founder`."""
        is_joined = token > 0 and self.analysis.touches[token : token + 2] == (True, True)
        return is_joined and self.lower[token] in "-–"

    def _leftmost(self, node: int) -> int:
        while (before := self.children[node]) and before[0] < node:
            if self.labels[before[0]] == "poss":
                break
            node = before[0]
        return self.tokens(node).start

    def offsets(self, tokens: range) -> tuple[int, int]:
        """Where the tokens start and end in the submitted text."""
        return self.analysis.starts[tokens[0]], self.analysis.ends[tokens[-1]]

    def text(self, tokens: range) -> str:
        """The tokens spaced as they were written, without quotation marks."""
        if len(tokens) == 1:
            return self.analysis.words[tokens.start]
        return " ".join(self.analysis.written(tokens).replace('"', "").split())
