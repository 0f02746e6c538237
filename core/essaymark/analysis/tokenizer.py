"""spaCy's tokenizer, applied to student text as a rater would read it."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import accumulate, chain, compress, count
from operator import add, attrgetter
from typing import NamedTuple

import regex
import spacy.tokenizer
from spacy.vocab import Vocab

from essaymark.analysis.characters import MappedText, read_characters
from essaymark.analysis.layout import LINE, unwrapped
from essaymark.analysis.lexicon import is_name
from essaymark.analysis.tokens import MASK, Form, Token, is_word, stand_in
from essaymark.system.downloads import language_model

CACHED_CHUNKS = 2**15
LONGEST_CHUNK = 100
"""spaCy's time is quadratic in a run without spaces, so longer runs are cut by a plain rule."""
SHOUTED_WORDS = 5
"""Shorter runs of capitals are acronyms or emphasis."""
LONGEST_ACRONYM = 4
"""A list of acronyms has no word as long as running text does."""

_CHUNK = re.compile(r"\S+\s*")
_PLAIN_CUT = regex.compile(r"\w{1,50}|\W{1,50}")
_ADDRESS = re.compile(
    r"(?i)://|www\.|\w@\w+\.\w|\w\.(?:com|org|net|edu|gov|info|biz|io|co|ac|uk|eu|de|fr|ca|au|nz|za"
    r"|ng|ke|html?|pdf|docx?|od[tsp]|rtf|txt|md|[ct]sv|xlsx?|pptx?|json|xml|jpe?g|png|gif|svg|bmp"
    r"|tiff?|heic|mp[34]|wav|mov|avi|zip|rar|gz|exe|py|js|css|php|cpp|java|sql|ipynb)\b"
)
# A word or number between common marks, which spaCy would cut at just these groups.
_ORDINARY = re.compile(
    r"""([("]?)
    (?: ([A-Za-z]+[a-z]) (?: (-) ([A-Za-z]+[a-z]) | ('s) )? | ([0-9]{2,} (?:[,.][0-9]+)*) )
    ([)"]?) ([,;.]?) ((?<!")"?)""",
    re.VERBOSE,
)
_WHOLE = regex.compile(
    rf"(?P<mask>{MASK})|(?P<emoji>\p{{Extended_Pictographic}}|\p{{Regional_Indicator}})"
    r"|(?P<run>(?P<mark>[^\w\s])(?P=mark){3,}|[^\w\s@\p{So}]{8,})"
)
_MISSING_SPACE = regex.compile(
    r"""
    (?<= \p{L}{2} [)"]? [.!?]{1,3} ) (?= \p{L} (?! \.\p{L} ) )
    | (?<= \d [.!?] ) (?= \p{Lu} \p{Ll} )
    | (?<= \p{L} [)"]? [,;:] | \p{L} \) ) (?= \p{L}{2} | [aAI] )
    | (?<= \p{L}{2} ) (?= \( \p{L}{3} )
    """,
    regex.VERBOSE,
)
_CAPITALS = re.compile(r"[A-Z]{2}[^a-zß-ÿ]{10,}(?![a-z])")
_CAPITAL_WORD = re.compile(rf"(?P<mask>{MASK})|[A-ZÀ-Þ]+(?:'[A-Z]+)?")
_OPENS_SENTENCE = re.compile(r"""(?:^|[.!?]|[,:]\s")[\s"'()]*$""")

# Dictionaries are quicker with the very string that they were given before.
_lower = lru_cache(CACHED_CHUNKS)(str.lower)


class Tokenised(NamedTuple):
    """As in `Analysis`."""

    words: tuple[str, ...]
    lower: tuple[str, ...]
    forms: tuple[Form, ...]
    starts: tuple[int, ...]
    ends: tuple[int, ...]
    touches: tuple[bool, ...]
    masks: frozenset[int]
    word_indices: tuple[int, ...]
    paragraphs: tuple[range, ...]


class _Cut(NamedTuple):
    word: str
    form: Form
    is_mask: bool = False


class Tokenizer:
    def __init__(self) -> None:
        # A vocabulary without lexical attributes makes new words several times cheaper.
        self._spacy = spacy.tokenizer.Tokenizer(Vocab()).from_disk(language_model() / "tokenizer")
        self._special_cases = frozenset(self._spacy.rules)
        self._special_stems = frozenset(
            stem for case in self._special_cases for stem in re.findall(r"[A-Za-z]{2,}", case)
        )
        self._cached_tokens = lru_cache(CACHED_CHUNKS)(self._chunk_tokens)
        self._words_of = lru_cache(8 * CACHED_CHUNKS)(self._chunk_words)

    def tokens(self, body: MappedText) -> Tokenised:
        """Of a text that has been read, with a paragraph on each line."""
        tokens: list[Token] = []
        starts: list[int] = []
        paragraphs = []
        for offset, paragraph in _paragraphs(body.text):
            chunks = _CHUNK.findall(paragraph)
            is_plain = max(map(len, chunks)) <= LONGEST_CHUNK
            found = map(self._cached_tokens if is_plain else self._any_tokens, chunks)
            own = list(chain.from_iterable(found))
            paragraphs.append(range(len(tokens), len(tokens) + len(own)))
            tokens += own
            starts += accumulate(map(attrgetter("width"), own[:-1]), initial=offset)
        words, lower, forms, masks, are_words, touches, _ = (
            list(zip(*tokens, strict=True)) or [()] * 7
        )
        ends = list(map(add, starts, map(len, words)))
        if not isinstance(body.starts, range):  # Something was edited.
            starts, ends = [body.starts[at] for at in starts], [body.ends[at - 1] for at in ends]
        return Tokenised(
            words=words,
            lower=lower,
            forms=forms,
            starts=tuple(starts),
            ends=tuple(ends),
            touches=touches,
            masks=frozenset(compress(count(), masks)),
            word_indices=tuple(compress(count(), are_words)),
            paragraphs=tuple(paragraphs),
        )

    def paragraphs(self, text: str) -> list[list[str]]:
        """The words alone of a plain text, which is several times faster."""
        reading = unwrapped(read_characters(MappedText.of(text))).text
        return [
            list(chain.from_iterable(map(self._words_of, paragraph.split())))
            for _, paragraph in _paragraphs(reading)
        ]

    def _chunk_words(self, chunk: str) -> tuple[str, ...]:
        return tuple([cut.word for cut in self._split_chunk(chunk)])

    def _any_tokens(self, chunk: str) -> tuple[Token, ...]:
        """The cache counts chunks, and one chunk can be a whole essay."""
        return (self._cached_tokens if len(chunk) <= LONGEST_CHUNK else self._chunk_tokens)(chunk)

    def _chunk_tokens(self, chunk: str) -> tuple[Token, ...]:
        """Of a run of characters without spaces, which spaces may follow."""
        tokens: list[Token] = []
        cuts, spaces = self._split_chunk(chunk.rstrip()), len(chunk) - len(chunk.rstrip())
        for number, (word, form, is_mask) in enumerate(cuts, 1):
            lower = _lower(word) if len(word) <= LONGEST_CHUNK else word.lower()
            # `dont`, `im` and `cannot` are cut too, and each is one word.
            counts = is_word(lower) and not is_mask and not (tokens and tokens[-1].lower.isalpha())
            width = len(word) + spaces * (number == len(cuts))
            tokens.append(Token(word, lower, form, is_mask, counts, bool(tokens), width))
        return tuple(tokens)

    def _split_chunk(self, chunk: str) -> list[_Cut]:
        ordinary = _ORDINARY.fullmatch(chunk) if len(chunk) <= LONGEST_CHUNK else None
        if ordinary is None or not self._special_stems.isdisjoint(ordinary.groups()):
            return self._split_unusual(chunk)
        return [
            _Cut(word, Form(word, "", ordinary.end(group) == len(chunk)))
            for group, word in enumerate(ordinary.groups(), start=1)
            if word
        ]

    def _split_unusual(self, chunk: str) -> list[_Cut]:
        cuts: list[_Cut] = []
        done = 0
        for whole in _WHOLE.finditer(chunk):
            cuts += self._split_text(chunk, done, whole.start())
            word, is_mask = whole[0], whole["mask"] is not None
            seen = stand_in(word) if is_mask else ":)" if whole["emoji"] else word[:3]
            done = whole.end()
            space_after = done == len(chunk) or chunk[done].isalpha()
            cuts.append(_Cut(word, Form(seen, "", space_after), is_mask))
        return [*cuts, *self._split_text(chunk, done, len(chunk))]

    def _split_text(self, chunk: str, start: int, end: int) -> Iterator[_Cut]:
        text = chunk[start:end]
        if len(text) > LONGEST_CHUNK:
            parts = _PLAIN_CUT.findall(text)
        elif text.rstrip(",;:)") in self._special_cases or _ADDRESS.search(text):
            parts = [text]
        else:
            parts = _MISSING_SPACE.split(text)
        for part in filter(None, parts):
            with self._spacy.vocab.memory_zone():
                pieces = [(token.text, token.norm_) for token in self._spacy(part)]
            part_end = start + len(part)
            for word, norm in pieces:
                stop = start + len(word)
                space_after = stop == part_end and (stop < end or end == len(chunk))
                yield _Cut(word, Form(word, norm, space_after))
                start = stop


def _paragraphs(reading: str) -> Iterator[tuple[int, str]]:
    for line in LINE.finditer(reading):
        yield line.start(), _in_ordinary_case(line[0])


def _in_ordinary_case(paragraph: str) -> str:
    """Long runs of capitals are recased, since the tagger would take every word for a name."""
    pieces: list[str] = []
    done = 0
    for word in _shouted_words(paragraph):
        opens = _OPENS_SENTENCE.search(paragraph, max(0, word.start() - 8), word.start())
        pieces += paragraph[done : word.start()], _recased(word[0], bool(opens))
        done = word.end()
    return "".join(pieces) + paragraph[done:]


def _shouted_words(paragraph: str) -> Iterator[re.Match[str]]:
    words: list[re.Match[str]] = []
    longest = earliest = read = 0
    for run in _CAPITALS.finditer(paragraph):
        start = run.start()
        # The run may open with words of one letter.
        while start > earliest and not paragraph[start - 1].islower():
            start -= 1
        if start > earliest:
            words, longest = [], 0
        else:
            # It continues the run before. Reading that again would take quadratic time.
            start = read
        for word in _CAPITAL_WORD.finditer(paragraph, start, run.end()):
            if not word["mask"] and not paragraph[word.end() : word.end() + 1].islower():
                words.append(word)
                longest = max(longest, len(word[0]))
        earliest, read = run.span()
        if len(words) >= SHOUTED_WORDS and longest > LONGEST_ACRONYM:
            yield from words
            earliest, words, longest = words[-1].end(), [], 0


def _recased(word: str, opens_sentence: bool) -> str:
    stem = word.partition("'")[0].lower()
    if opens_sentence or stem == "i" or is_name(stem):
        return word.capitalize()
    return word.lower()
