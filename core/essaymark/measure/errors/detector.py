"""The errors that deep models find: a small network on the encoder's states for each token.

It gives each token's odds of being wrong, and the chance of each edit that might mend it.
`scripts/train_detector.py` makes its weights.
"""

import hashlib
import io
import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from importlib.resources import files
from itertools import takewhile
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, softmax

from essaymark.analysis import Analysis
from essaymark.analysis.graphs import Floats
from essaymark.analysis.lexicon import adjacency, frequency, is_attested, is_name
from essaymark.measure.errors.articles import indefinite_article
from essaymark.measure.errors.exemptions import unexempt
from essaymark.measure.errors.tokens import AUXILIARY_LABELS, CODES
from essaymark.records.results import WritingError

WEIGHTS_FILE = "detector.npz"
# These were chosen on REALEC's development part and the development half of the edited prose.
LEAST_ODDS = 0.1
"""As a logarithm, like the shifts."""
USUAL_ERROR_RATE = 0.08
USUAL_RATE_TOKENS = 30
"""How much text it takes for a writer's own rate to count as much as the usual one."""
WRITER_WEIGHT = 2.0
WRITER_SHIFTS = (-3.0, 0.5)

# These were chosen by reading the marks on 60 essays of ELLIPSE and IELTS.
LEAST_WORD_CHOICE_ODDS = 1.0
"""Below this, most words that seemed ill chosen were right."""
SURE = 0.85
"""The chance that an edit needs before a message names it."""
LIKELY = 0.6
"""The chance that a kind needs before there is a mark. Below it, most were misnamed."""

GROUPS = CODES | {
    "tense": "grammar",
    "number": "grammar",
    "missing_word": "grammar",
    "extra_word": "grammar",
    "word_order": "grammar",
    "preposition": "usage",
    "word_choice": "usage",
}


class Advice(NamedTuple):
    code: str
    tags: tuple[str, ...]
    """How the tag of a token that it can apply to begins. Empty for any word."""
    message: str
    suggestion: str = ""
    """Stands for the message where the word that is needed is sure."""


_VERBS = ("VB", "MD", "NN")  # The tagger often takes a verb in the wrong form for a noun.
_PREPOSITIONS = ("IN", "TO", "RP")
_IN_NOUN_PHRASE = ("NN", "JJ", "RB", "CD", "VBG", "VBN")
_BEFORE = 'Put "{}" before this word.'

# An edit is one of these, then any word or tag that it asks for. + adds before, - removes, >
# replaces.
ADVICE = {
    "article+": Advice("article", (), "An article is missing before this word.", _BEFORE),
    "article-": Advice("article", ("DT",), "No article is needed here."),
    "article>": Advice("article", ("DT",), "This is the wrong article.", 'Write "{}" here.'),
    "preposition+": Advice("preposition", (), "A preposition is missing before this.", _BEFORE),
    "preposition-": Advice("preposition", _PREPOSITIONS, "No preposition is needed here."),
    "preposition>": Advice(
        "preposition",
        _PREPOSITIONS,
        "This preposition does not fit here.",
        'This preposition does not fit here: try "{}".',
    ),
    "number>": Advice(
        "number",
        ("NN",),
        "Check whether this noun should be singular or plural.",
        'Check singular and plural: write "{}".',
    ),
    "agreement>": Advice(
        "agreement",
        _VERBS,
        "The verb does not agree with its subject.",
        'The verb does not agree with its subject: write "{}".',
    ),
    "tense>": Advice(
        "tense", ("VB", "MD"), "Check the tense of this verb.", 'Check the tense: try "{}".'
    ),
    "form>": Advice(
        "verb_form",
        (*_VERBS, "TO", "IN"),
        "The verb needs another form here.",
        'The verb needs another form here: write "{}".',
    ),
    "form+": Advice("verb_form", _VERBS, "The verb needs another form here.", _BEFORE),
    "verb+": Advice("missing_word", (), 'A verb, such as "is" or "are", is missing before this.'),
    "word+": Advice("missing_word", (), "A word seems to be missing before this one."),
    "word-": Advice("extra_word", (), "This word is not needed here."),
    "word_form": Advice(
        "word_form",
        ("NN", "VB", "JJ", "RB"),
        "Use another form of this word: check whether a noun, verb, adjective or adverb fits.",
    ),
    "word_choice": Advice("word_choice", (), "This word does not fit here. Try another."),
    "look_alike": Advice(
        "confused_word",
        (),
        "Check the spelling: you may mean a word that looks or sounds like this.",
    ),
    "pronoun": Advice("pronoun", ("PRP", "DT"), "Check that this is the right pronoun."),
    "determiner": Advice("number", ("DT", "JJ"), "This word does not match its noun in number."),
    "capital": Advice("capital", (), "This word needs no capital letter."),
    "compound": Advice("compound", (), "Check whether this should be written as one word."),
    "word_order": Advice("word_order", (), "Check the order of the words here."),
    "spelling": Advice("spelling", (), "Check the spelling of this word."),
    "apostrophe": Advice("apostrophe", ("NN",), "A possessive needs an apostrophe."),
    "comma+": Advice("punctuation", (), "A comma is missing before this word."),
    "comma-": Advice("punctuation", (",",), "No comma is needed here."),
    "stop+": Advice("run_on", (), "A new sentence seems to begin here, with no full stop."),
    "stop>": Advice("run_on", (",",), "A comma alone joins two sentences."),
}
_ABOUT_THE_GAP = ("article+", "preposition+", "verb+", "word+", "comma+", "stop+", "apostrophe")
_WIDE_CODES = ("fragment", "run_on")
"""A rule's mark of these kinds is about the sentence, and leaves its words to be judged."""


class Detection(NamedTuple):
    suspects: NDArray[np.intp]
    """The tokens that are probably wrong."""
    edits: Floats
    """For each of them, the chance of each edit."""
    mean_chance: float
    """Of being wrong, over all tokens. It counts the slips that are too doubtful to mark."""


class TokenFeatures(NamedTuple):
    """What the lexicon and the parser know of each token."""

    numbers: Floats
    """Near 1 in size."""
    roles: list[tuple[str, str]]
    """Its tag and its dependency label."""
    partners: NDArray[np.intp]
    """The tokens that it may have to agree with: its head, and its subject or else itself."""

    @classmethod
    def of(cls, analysis: Analysis) -> "TokenFeatures":
        zipf = np.array([frequency(word) for word in analysis.lower])
        unknown = (zipf == 0) & [word.isalpha() for word in analysis.words]
        lower = np.array([word.islower() for word in analysis.words])
        bits = adjacency((".", *analysis.lower, "."))
        numbers = [zipf / 4, unknown & lower, unknown & ~lower, bits[:-1] / 3, bits[1:] / 3]
        links = list(enumerate(zip(analysis.heads, analysis.labels, strict=True)))
        subjects = {head: index for index, (head, label) in links if label.startswith("nsubj")}
        partners = [
            (head, subjects.get(head if label in AUXILIARY_LABELS else index, index))
            for index, (head, label) in links
        ]
        return cls(
            3 * np.column_stack([*numbers, np.log1p(analysis.tag_margins)]).astype(np.float32),
            list(zip(analysis.tags, analysis.labels, strict=True)),
            np.array(partners),
        )


class Detector:
    def __init__(self, content: bytes) -> None:
        self.version = hashlib.sha256(content).hexdigest()[:16]
        with np.load(io.BytesIO(content)) as stored:
            names = set(stored) - {"names"}
            self._weights = {name: stored[name].astype(np.float32) for name in names}
            self._edits, roles, self._inflections, related = json.loads(stored["names"].tobytes())
        self._roles = {role: number for number, role in enumerate(roles, 1)}
        self._has_relatives = frozenset(related)
        self._advice = [next(key for key in ADVICE if e.startswith(key)) for e in self._edits]

    def project(self, states: Floats) -> Floats:
        """The first layer, on one window's states. It is all that needs keeping of them."""
        return np.hstack(list(states)) @ self._weights["states"]

    def detect(self, evidence: TokenFeatures, projected: Floats) -> Detection:
        """`projected` has a row for each token."""

        def layer(name: str, *inputs: Floats) -> Floats:
            return np.hstack(inputs) @ self._weights[name] + self._weights[f"{name}_bias"]

        roles = [[self._roles.get(role, 0) for role in both] for both in evidence.roles]
        first = projected + layer("numbers", evidence.numbers)
        first += self._weights["roles"][roles].sum(axis=1)
        first -= first.mean(axis=1, keepdims=True)
        first = (first / first.std(axis=1, keepdims=True)).clip(0)
        second = layer("second", *_with_neighbours(first), *first[evidence.partners.T]).clip(0)
        scores = layer("last", second + layer("third", *_with_neighbours(second)).clip(0))
        odds = for_this_writer(scores[:, 0])
        suspects = np.flatnonzero(odds >= LEAST_ODDS)
        edits = softmax(scores[suspects, 1:], axis=1)
        edits[odds[suspects] < LEAST_WORD_CHOICE_ODDS, self._edits.index("word_choice")] = 0
        return Detection(suspects, edits, float(expit(scores[:, 0]).mean()))

    def errors(
        self, analysis: Analysis, detection: Detection, known: Sequence[WritingError]
    ) -> list[WritingError]:
        """Those that the rules have not `known`. Neighbours of one kind make one mark."""
        taken = _tokens_under([e for e in known if e.code not in _WIDE_CODES], analysis)
        joins = _tokens_under([e for e in known if e.code == "run_on"], analysis)
        # A mask hides whether its neighbours suit it.
        taken.update(index + step for index in analysis.masks for step in (-1, 0, 1))
        found: list[WritingError] = []
        previous = -2
        for index, chances in zip(
            detection.suspects.tolist(), detection.edits.tolist(), strict=True
        ):
            if index in taken or not (advised := self._advised(analysis, index, chances)):
                continue
            code, message = advised
            if index in joins and code in ("run_on", "punctuation"):
                continue
            start, end = _whole_word(analysis, index)
            if index == previous + 1 and (found[-1].code == code or found[-1].end > start):
                earlier = found.pop()
                start, code, message = earlier.start, earlier.code, earlier.message
            found.append(WritingError(GROUPS[code], code, message, start, end))
            previous = index
        return unexempt(analysis, found)

    def _advised(
        self, analysis: Analysis, index: int, chances: Sequence[float]
    ) -> tuple[str, str] | None:
        by_key: dict[str, list[tuple[float, str]]] = defaultdict(list)
        by_code: dict[str, float] = defaultdict(float)
        for chance, edit, key in zip(chances, self._edits, self._advice, strict=True):
            wanted = edit.removeprefix(key)
            if key in ("word_form", "form>"):
                key = self._kind_of_form(key, analysis, index)
            elif key in ("pronoun", "preposition>") and _is_sound_alike(analysis, index):
                key = "look_alike"
            if key and _applies(key, wanted, analysis, index):
                by_key[key].append((chance, wanted))
                by_code[ADVICE[key].code] += chance
        if not (keys := [key for key in by_key if by_code[ADVICE[key].code] >= LIKELY]):
            return None
        key = max(keys, key=lambda key: sum(chance for chance, _ in by_key[key]))
        chance, wanted = max(by_key[key])
        advice = ADVICE[key]
        word = next(self._words_for(wanted, key, analysis, index), analysis.lower[index])
        if chance >= SURE and advice.suggestion and word != analysis.lower[index]:
            return advice.code, advice.suggestion.format(word)
        return advice.code, advice.message

    def _kind_of_form(self, key: str, analysis: Analysis, index: int) -> str:
        """A word can be in the wrong form only if it has others. If not, no advice is sound."""
        lemma, tag = analysis.lemmas[index], analysis.tags[index]
        is_verb = tag.startswith(("VB", "MD", "TO", "IN")) or f"{lemma} VBG" in self._inflections
        before = range(index - 1, max(index - 3, -1), -1)
        follows = next((analysis.lemmas[at] for at in before if analysis.tags[at] != "RB"), "")
        needs_verb = key == "form>" or (follows == "be" and lemma == analysis.lower[index])
        if tag in ("VBD", "VBG", "VBN", "VBZ") or (needs_verb and is_verb):
            return "form>"
        return "word_form" if lemma in self._has_relatives else ""

    def _words_for(self, wanted: str, key: str, analysis: Analysis, index: int) -> Iterator[str]:
        if wanted == "a":
            yield indefinite_article(analysis.lower[min(index + (">" in key), len(analysis) - 1)])
        elif wanted == "NN" and (
            analysis.labels[index] == "compound" or analysis.lower[index - 1] == "this"
        ):
            return  # "A students life" may want an apostrophe, and "this things" another word.
        elif wanted.isupper():
            if form := self._inflections.get(f"{analysis.lemmas[index]} {wanted}"):
                yield form
        elif wanted and not key.startswith(("tense", "form>")):
            yield wanted


@cache
def shared_detector() -> Detector:
    return Detector(files(__package__).joinpath(WEIGHTS_FILE).read_bytes())


def for_this_writer(odds: Floats) -> Floats:
    """An odd word is less likely to be an error where the rest of the text has few."""
    chances = expit(odds)
    others = chances.sum() - chances + USUAL_RATE_TOKENS * USUAL_ERROR_RATE
    rates = others / (len(odds) + USUAL_RATE_TOKENS)
    return odds + (WRITER_WEIGHT * np.log(rates / USUAL_ERROR_RATE)).clip(*WRITER_SHIFTS)


def _with_neighbours(rows: Floats) -> tuple[Floats, ...]:
    padded = np.pad(rows, ((1, 1), (0, 0)))
    return padded[:-2], rows, padded[2:]


def _is_sound_alike(analysis: Analysis, index: int) -> bool:
    """As `your` with no noun is for `you're`, and `than` with nothing compared for `then`."""
    if analysis.lower[index] == "than":
        return {"JJR", "RBR"}.isdisjoint(analysis.tags[max(index - 6, 0) : index])
    following = analysis.tags[index + 1 : index + 6]
    phrase = takewhile(lambda tag: tag.startswith(_IN_NOUN_PHRASE), following)
    has_noun = any(tag.startswith("NN") for tag in phrase)
    return analysis.lower[index] in ("your", "their", "its") and not has_noun


def _applies(key: str, wanted: str, analysis: Analysis, index: int) -> bool:
    """Whether the advice could be true of this token, whatever the network thinks."""
    word, tag = analysis.lower[index], analysis.tags[index]
    if key in ("article-", "article>"):
        return word in ("a", "an", "the") and (wanted != "the") == (word == "the" or not wanted)
    if key == "capital":
        opens = any(sentence.start == index for sentence in analysis.sentences)
        return analysis.words[index].istitle() and not (opens or word == "i" or is_name(word))
    if key == "spelling":
        is_known = frequency(word) or is_attested(word)
        return analysis.words[index].islower() and word.isalpha() and not is_known
    if key in ("preposition-", "preposition>") and analysis.labels[index] in ("mark", "aux"):
        return False
    if tag.startswith("NNP") and key not in _ABOUT_THE_GAP:
        return False
    if tags := ADVICE[key].tags:
        return tag.startswith(tags) and wanted not in (word, tag)
    return word[-1].isalpha() or (key in _ABOUT_THE_GAP and wanted != word)


def _whole_word(analysis: Analysis, index: int) -> tuple[int, int]:
    """The span of a token, with the other half of a contraction such as `ca` + `n't`."""

    def continues(at: int) -> bool:
        words = analysis.words[at - 1 : at + 1]
        return (
            0 < at < len(analysis) and analysis.touches[at] and all(w[-1].isalpha() for w in words)
        )

    return analysis.starts[index - continues(index)], analysis.ends[index + continues(index + 1)]


def _tokens_under(errors: Sequence[WritingError], analysis: Analysis) -> set[int]:
    spans = np.searchsorted(analysis.starts, [(error.start, error.end) for error in errors])
    return {index for span in spans.tolist() for index in range(*span)}
