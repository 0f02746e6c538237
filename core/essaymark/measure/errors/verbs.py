"""A verb in the wrong form for the auxiliary before it."""

from collections.abc import Iterator

from essaymark.analysis.lexicon import frequency
from essaymark.analysis.lexicon.stems import IRREGULAR_VERBS
from essaymark.measure.errors.tokens import Tokens
from essaymark.records.results import WritingError

# `bore` may stand for `born`, `borne` or `bored`.
_PARTICIPLE_OF_PAST = {
    past: done for plain, past, done in IRREGULAR_VERBS if past not in (plain, done, "bore")
}
_PAST_FORMS = frozenset(
    form for plain, *forms in IRREGULAR_VERBS for form in forms if form != plain
)
_UNCHANGING = frozenset(plain for plain, _, done in IRREGULAR_VERBS if plain == done)
_MODALS = frozenset(["can", "could", "may", "might", "must", "should", "will", "would", "ca", "wo"])
_DO = frozenset({"do", "does", "did"})
_HAVE = frozenset({"have", "has", "had", "having", "'ve"})
_BE = frozenset({"am", "is", "are", "was", "were", "be", "been", "being", "'m", "'re"})
_NEGATIONS = frozenset({"not", "n't", "nt"})
# "What it does is", "all you can do is wait": one clause ends and the next begins.
_CLAUSE_OPENERS = frozenset({"what", "all", "thing", "who", "that", "whatever", "as", "way"})
_CLAUSE_OPENER_REACH = 6
RAREST_VERB = 4.0


def wrong_forms(tokens: Tokens) -> Iterator[WritingError]:
    for auxiliary in tokens.with_word(_MODALS | _DO | _HAVE | _BE | {"to"}):
        verb = auxiliary + 1
        while tokens.tags[verb] == "RB":
            verb += 1
        if (
            tokens.tags[verb].startswith("VB")
            and tokens.words[verb].islower()
            and tokens.lower[verb + 1] != "-"
            and (advice := _advice(tokens, auxiliary, verb))
        ):
            yield tokens.error("verb_form", advice, verb)


def _advice(tokens: Tokens, auxiliary: int, verb: int) -> str | None:
    helper, word, tag = tokens.lower[auxiliary], tokens.lower[verb], tokens.tags[verb]
    governed = tokens.heads[auxiliary] == verb
    if helper in _HAVE or helper in _BE:
        if word in _PARTICIPLE_OF_PAST and (helper in _HAVE or governed):
            return f'Write "{_PARTICIPLE_OF_PAST[word]}" after "{helper}".'
        if tag in ("VB", "VBP") and _is_bare_verb(tokens, auxiliary, verb):
            return f'After "{helper}" a verb needs a participle, such as its -ed or -ing form.'
    elif word != tokens.analysis.lemmas[verb] and _is_inflected(word):
        if helper == "to":
            wrong = governed and tag != "VBG" and tokens.labels[verb] in ("xcomp", "advcl", "acl")
        elif helper in _DO:
            wrong = tokens.lower[auxiliary + 1] in _NEGATIONS and governed
        else:
            wrong = tokens.tags[auxiliary] == "MD" and governed
        if wrong:
            return "The verb needs its plain form here."
    return None


def _is_inflected(word: str) -> bool:
    return word.endswith(("s", "ed", "ing")) or word in _PAST_FORMS


def _is_bare_verb(tokens: Tokens, auxiliary: int, verb: int) -> bool:
    word = tokens.lower[verb]
    earlier = tokens.lower[max(auxiliary - _CLAUSE_OPENER_REACH, 0) : auxiliary]
    return (
        word == tokens.analysis.lemmas[verb]
        and frequency(word) >= RAREST_VERB
        and word not in _UNCHANGING
        and tokens.heads[auxiliary] == verb
        and _CLAUSE_OPENERS.isdisjoint(earlier)
        and tokens.lower[auxiliary - 1] not in _DO
    )
