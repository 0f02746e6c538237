"""Sentence boundaries in the wrong place: fragments, comma splices and fused sentences."""

from collections.abc import Iterator
from itertools import pairwise

from essaymark.analysis.lexicon import frequency, is_spelt_right
from essaymark.analysis.lexicon.lists import read_words
from essaymark.measure.errors.spelling import likeliest
from essaymark.measure.errors.tokens import FINITE_TAGS, MASK_TAG, STOPS, SUBJECT_LABELS, Tokens
from essaymark.records.results import WritingError

FEWEST_FRAGMENT_TOKENS, MOST_VERBLESS_TOKENS = 4, 14
FEWEST_CLAUSE_TOKENS = 4
MOST_UNPUNCTUATED_TOKENS = 55
FEWEST_RUN_ON_CLAUSES = 5
RAREST_TAGGED_WORD = 1.5
"""A rarer one, a misspelling or a word of dialect, may be the verb."""

_SUBORDINATORS = frozenset({"because", "although", "whereas", "unless", "which", "if", "when"})
_FRAGMENT_OPENERS = frozenset(
    {
        "because",
        "like",
        "such",
        "especially",
        "for",
        "also",
        "not",
        "just",
        "and",
        "or",
        "from",
        "by",
        "with",
    }
)
_SUBJECT_PRONOUNS = frozenset({"i", "we", "they", "he", "she", "it", "you", "this", "there"})
_REPORTING_VERBS = read_words(__package__, "reporting_verbs.txt")
_ASIDE_MARKS = frozenset({'"', "'", ";", ":", "(", ")", "—", "--", "–"})
_CONJUNCTIONS = _SUBORDINATORS | {"and", "but", "or", "so", "yet", "that", "while", "since", "as"}
_CLAUSE_END_TAGS = frozenset({"NN", "NNS", "NNP", "JJ", "PRP", "RP", "VBN"})
_DEPENDENT_OPENER_TAGS = frozenset({"WRB", "WDT", "WP", "IN"})


def fragments(tokens: Tokens) -> Iterator[WritingError]:
    for sentence in tokens.analysis.sentences:
        first, last = sentence[0], sentence[-1]
        if (
            len(sentence) >= FEWEST_FRAGMENT_TOKENS
            and tokens.words[last] == "."
            and tokens.words[first].istitle()
            and tokens.follows_stop(first)
            and _ASIDE_MARKS.isdisjoint(tokens.words[first:last])
            and (_lacks_verb(tokens, sentence) or _lacks_main_clause(tokens, sentence))
        ):
            yield tokens.error("fragment", "This is not a complete sentence.", first, last)


def _lacks_verb(tokens: Tokens, sentence: range) -> bool:
    """The tagger can take a verb for a noun, so the opening must also suggest an afterthought."""
    tags, words = tokens.tags, tokens.words
    if any(
        tags[i] in FINITE_TAGS
        or tags[i] in ("VBN", MASK_TAG)
        or (tags[i], tags[i - 1]) == ("VB", "RB")
        for i in sentence
    ) or any(tags[i] == "VB" and tags[i - 1] != "TO" for i in sentence):
        return False
    ordinary = [tokens.lower[sentence[0]], *(words[i] for i in sentence if words[i].islower())]
    if min(map(frequency, ordinary)) < RAREST_TAGGED_WORD:
        return False
    afterthought = tokens.lower[sentence[0]] in _FRAGMENT_OPENERS or tags[sentence[0]] == "VBG"
    could_hide_verb = "NNS" in tags[sentence.start : sentence.stop]
    is_short = len(sentence) <= MOST_VERBLESS_TOKENS
    return (afterthought and (is_short or not could_hide_verb)) or (
        is_short and not could_hide_verb and tags[sentence[0]] in ("DT", "JJ")
    )


def _lacks_main_clause(tokens: Tokens, sentence: range) -> bool:
    first = sentence[0]
    if tokens.lower[first] not in _SUBORDINATORS or tokens.lower[first + 1] in ("of", "so", "not"):
        return False
    if tokens.tags[first + 1] in ("VBG", "VBN"):
        return False
    if sum(tokens.tags[index] in FINITE_TAGS for index in sentence) > 1:
        # Without a comma, the parser often misses where the main clause begins.
        return False
    verb = tokens.heads[first]
    return tokens.heads[verb] == verb and "," not in tokens.words[first : sentence.stop]


def comma_splices(tokens: Tokens) -> Iterator[WritingError]:
    """The parser hangs the first of two unjoined clauses on the second, as if it were reported."""
    for earlier in tokens.with_label("ccomp"):
        later = tokens.heads[earlier]
        if later < earlier or tokens.analysis.lemmas[later] in _REPORTING_VERBS:
            continue
        subject, opening = _subject(tokens, later), _subject(tokens, earlier)
        if subject is None or opening is None or tokens.lower[subject] not in _SUBJECT_PRONOUNS:
            continue
        start = _sentence_start(tokens, opening)
        if (
            start is None
            or subject - start < FEWEST_CLAUSE_TOKENS
            or not _ASIDE_MARKS.isdisjoint(tokens.words[start:later])
            or not _DEPENDENT_OPENER_TAGS.isdisjoint(tokens.tags[start : min(start + 2, opening)])
            or tokens.dependents(earlier, {"mark"})
            or tokens.lower[subject - 1] in _CONJUNCTIONS
            or (start < opening and not is_spelt_right(tokens.lower[start]))
            or any(
                child > earlier
                for child in tokens.dependents(later, {"cc", "advcl"})
                if child < later
            )
            or tokens.lower[opening - 1] in ("only", "more")
        ):
            continue
        if tokens.words[subject - 1] == "," and tokens.tags[subject - 2] != "RB":
            yield tokens.error("run_on", "A comma alone joins two sentences.", subject - 2, subject)
        elif (
            tokens.tags[subject - 1] in _CLAUSE_END_TAGS
            and tokens.heads[subject - 1] != later
            and tokens.lower[subject - 2] != "in"
            and not _is_misspelt_conjunction(tokens, subject - 1)
        ):
            yield _fused(tokens, subject)


def _subject(tokens: Tokens, head: int) -> int | None:
    """The subject of a finite clause in statement order."""
    verb = tokens.finite_verb(head)
    subjects = tokens.dependents(head, SUBJECT_LABELS)
    return subjects[0] if verb is not None and subjects and subjects[0] < verb else None


def _sentence_start(tokens: Tokens, subject: int) -> int | None:
    nearby = range(subject, max(subject - MOST_VERBLESS_TOKENS, -1), -1)
    return next(filter(tokens.follows_stop, nearby), None)


def fused_sentences(tokens: Tokens) -> Iterator[WritingError]:
    """Where the parser finds two sentences and the writer marked one, or one goes on and on."""
    words = tokens.words
    for before, after in pairwise(tokens.analysis.sentences):
        first = after[0]
        if (
            first not in tokens.paragraph_starts
            and words[first - 1].isalpha()
            and words[first - 1].islower()
            and _CONJUNCTIONS.isdisjoint(tokens.lower[first - 1 : first + 1])
            and not _is_misspelt_conjunction(tokens, first - 1)
            and _is_clause(tokens, before)
            and _is_clause(tokens, after)
        ):
            yield _fused(tokens, first)
    marks = sorted({*tokens.with_word(STOPS | {",", ";", ":"}), *tokens.paragraph_starts})
    for first, stop in pairwise([*marks, len(tokens.analysis)]):
        if stop - first > MOST_UNPUNCTUATED_TOKENS:
            clauses = sum(tag in FINITE_TAGS for tag in tokens.tags[first:stop])
            if clauses >= FEWEST_RUN_ON_CLAUSES:
                message = "Many clauses run on with no punctuation."
                yield tokens.error(
                    "run_on", message, first + (not words[first].isalpha()), stop - 1
                )


def _is_misspelt_conjunction(tokens: Tokens, index: int) -> bool:
    word = tokens.lower[index]
    return word.isalpha() and not is_spelt_right(word) and likeliest(word) in _CONJUNCTIONS


def _is_clause(tokens: Tokens, sentence: range) -> bool:
    roots = (index for index in sentence if tokens.heads[index] == index)
    return len(sentence) >= FEWEST_CLAUSE_TOKENS and any(
        _subject(tokens, root) is not None for root in roots
    )


def _fused(tokens: Tokens, first: int) -> WritingError:
    return tokens.error("run_on", "Two sentences meet with no punctuation.", first - 1, first)
