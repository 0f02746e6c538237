"""Agreement in number: subject with verb, and determiner with noun."""

from collections.abc import Iterator

from essaymark.analysis.lexicon import frequency
from essaymark.analysis.lexicon.lists import read_words
from essaymark.measure.errors.tokens import FINITE_TAGS, Tokens
from essaymark.records.results import WritingError

ONE, MANY = "singular", "plural"
# The tagger guesses at the number of rare nouns.
RAREST_NOUN = 3.7
FURTHEST_SUBJECT = 5
FURTHEST_PAST_A_CLAUSE = 9
DEMAND_REACH = 10

_DISAGREES = "The verb does not agree with its subject."
_EITHER_NUMBER = read_words(__package__, "either_number.txt")
_PRONOUNS = dict.fromkeys(("he", "she", "it", "this"), ONE) | dict.fromkeys(
    ("i", "you", "we", "they", "these", "those", "people", "children"), MANY
)
_DETERMINERS = dict.fromkeys(("a", "an", "this", "each", "every", "another"), ONE) | dict.fromkeys(
    ("these", "those", "many", "several", "few", "various", "multiple", "two", "three"), MANY
)
_DEMANDS = read_words(__package__, "demands.txt")
_SUPPOSINGS = frozenset(
    {"if", "though", "wish", "that", "as", "whether", "unless", "suppose", "imagine", "rather"}
    | {"only", "lest", "assume", "pretend"}
)
_BLESSERS = frozenset({"god", "heaven", "lord", "allah"})
_PHRASE_TAGS = frozenset({"IN", "DT", "JJ", "NN", "NNS", "PRP$"})
_BE_OR_HAVE = ("is", "are", "was", "were", "has", "have")
_KIN = frozenset(
    {"he", "she", "mother", "father", "mom", "mum", "dad", "brother", "sister", "friend", "teacher"}
)
_VERBS_LIKE_NOUNS = frozenset(
    {"like", "love", "hate", "work", "play", "need", "want", "live", "help", "study", "walk", "use"}
    | {"visit", "drink", "watch", "cook", "dance", "look", "talk", "drive", "care"}
)


def subjects_and_verbs(tokens: Tokens) -> Iterator[WritingError]:
    for subject in tokens.with_label("nsubj", "nsubjpass"):
        head = tokens.heads[subject]
        verb = tokens.finite_verb(head)
        if verb is None or not 0 < verb - subject <= FURTHEST_PAST_A_CLAUSE:
            continue
        wanted = _verb_number(tokens, verb)
        if wanted is None:
            continue
        noun = _antecedent(tokens, subject)
        number = ONE if _is_one_person(tokens, noun, verb) else _noun_number(tokens, noun)
        if tokens.lower[subject] == "i" and tokens.lower[verb] in ("was", "am", "'m"):
            continue
        if number not in (None, wanted) and _is_plain_clause(tokens, noun, subject, verb):
            yield tokens.error("agreement", _DISAGREES, verb)


def verbs_taken_for_others(tokens: Tokens) -> Iterator[WritingError]:
    """Without its -s, the tagger finds no verb in "Ana like her school" or "My dad work here"."""
    for verb in tokens.with_word(_VERBS_LIKE_NOUNS):
        subject = verb - 1
        first = subject - (tokens.tags[subject - 1] == "PRP$")
        is_name = tokens.tags[subject] == "NNP" and not tokens.lower[subject].endswith("s")
        if (is_name or tokens.lower[subject] in _KIN) and tokens.follows_stop(first):
            sentence = next(each for each in tokens.analysis.sentences if verb in each)
            tags = tokens.tags[sentence.start : sentence.stop]
            if (
                tokens.words[verb].islower()
                and tokens.words[sentence[-1]] == "."
                and tokens.tags[verb + 1] in ("PRP$", "DT", "PRP", "TO", "IN", "VBG")
                and FINITE_TAGS.isdisjoint(tags)
                and "," not in tags
            ):
                yield tokens.error("agreement", _DISAGREES, verb)


def _antecedent(tokens: Tokens, subject: int) -> int:
    """In "a student who work", the noun that `who` stands for."""
    is_relative = tokens.lower[subject] in ("who", "that") and tokens.tags[subject] != "DT"
    noun = subject - 1
    if is_relative and tokens.heads[tokens.heads[subject]] == noun:
        # After a preposition it may as well belong to an earlier noun: "one of those who is".
        return subject if tokens.labels[noun] in ("pobj", "conj") else noun
    return subject


def _verb_number(tokens: Tokens, verb: int) -> str | None:
    word, tag = tokens.lower[verb], tokens.tags[verb]
    if word in ("'s", "s", "am", "be", "ai") or not tokens.words[verb].islower():
        return None
    if word == "was" or (tag == "VBZ" and word.endswith("s")):
        return ONE
    return MANY if word == "were" or (tag == "VBP" and not word.endswith("ed")) else None


def _noun_number(tokens: Tokens, noun: int) -> str | None:
    word, tag = tokens.lower[noun], tokens.tags[noun]
    if word in _PRONOUNS:
        return _PRONOUNS[word]
    if (
        word in _EITHER_NUMBER
        or word in _BLESSERS
        or word.endswith(("ics", "ese"))
        or frequency(word) < RAREST_NOUN
    ):
        return None
    if not tokens.words[noun].islower() and not tokens.follows_stop(noun):
        return None
    if tag == "NNS" and word.endswith("s"):
        return MANY
    return ONE if tag == "NN" and (word.endswith("ss") or not word.endswith("s")) else None


def _is_one_person(tokens: Tokens, noun: int, verb: int) -> bool:
    """Teams, bands and peoples have names too, so it takes a person's, and an everyday verb."""
    word = tokens.lower[verb]
    return (
        noun in tokens.people
        and noun == verb - 1
        and not tokens.lower[noun].endswith("s")
        and tokens.lower[noun] not in _BLESSERS
        and tokens.follows_stop(noun - (noun - 1 in tokens.people))
        and (word in _VERBS_LIKE_NOUNS or word in ("have", "do", "go", "say", "think", "know"))
    )


def _is_plain_clause(tokens: Tokens, noun: int, subject: int, verb: int) -> bool:
    """Whether nothing could excuse the mismatch: no list, amount, quotation or subjunctive."""
    is_near = verb - subject <= FURTHEST_SUBJECT
    if not (is_near and tokens.only_adverbs_between(subject, verb)):
        between = tokens.tags[subject + 1 : verb]
        is_phrase = is_near and between[0] == "IN" and _PHRASE_TAGS.issuperset(between)
        if tokens.lower[verb] not in _BE_OR_HAVE:
            return False
        if not is_phrase and not _is_relative_clause(tokens, subject, verb):
            return False
    if tokens.dependents(noun, {"conj", "cc", "nummod", "appos"}):
        return False
    first = noun
    while tokens.tags[first - 1] in ("DT", "JJ", "NN", "PRP$", "HYPH", "POS", "NNP", "VBN"):
        first -= 1
        if noun - first > FURTHEST_SUBJECT:
            return False
    before, tag_before = tokens.lower[first - 1], tokens.tags[first - 1]
    if _is_subjunctive(tokens, first, verb):
        return False
    if tokens.tags[noun] == "PRP":
        return before not in ("and", "or", "of", "to", "for") or tokens.lower[noun] == "they"
    # "Using phones is", "the price of cars is": the true subject may lie further back.
    is_preposition = tag_before == "IN" and tokens.labels[first - 1] != "mark"
    return not is_preposition and tag_before not in ("VBG", "VB", "CC", "CD", "MASK", "``", "TO")


def _is_relative_clause(tokens: Tokens, subject: int, verb: int) -> bool:
    """Whether just one lies between them, as in "the books that I read is"."""
    tags = tokens.tags[subject + 1 : verb]
    return (
        tokens.tags[subject] in ("NN", "NNS")
        and tags[0] in ("PRP", "WDT", "WP")
        and "PRP" not in (tags[-1], tokens.tags[verb + 1])
        and tokens.labels[tokens.heads[subject]] == "ROOT"
        and any(subject < clause < verb for clause in tokens.dependents(subject, {"relcl"}))
        and sum(tag in FINITE_TAGS for tag in tags) == 1
        and {"CC", ",", "``", ":", "MASK"}.isdisjoint(tags)
    )


def _is_subjunctive(tokens: Tokens, subject: int, verb: int) -> bool:
    """As in "if she were" and "we ask that she leave". `subject` is where its phrase begins."""
    lemmas = tokens.analysis.lemmas
    if not subject or tokens.tags[verb] == "VBZ" or tokens.lower[verb] in ("are", "was"):
        return False
    if tokens.lower[verb] == "were":
        return lemmas[subject - 1] in _SUPPOSINGS
    # The word may be far off in "it is vital for us all that", or in "and that".
    reach = DEMAND_REACH * (1 + (tokens.lower[subject - 2] == "and"))
    start = subject - (reach if tokens.lower[subject - 1] == "that" else 1)
    while start < subject and (start < 0 or "." in tokens.words[start:subject]):
        start += 1
    return not _DEMANDS.isdisjoint(lemmas[start:subject])


def there_is(tokens: Tokens) -> Iterator[WritingError]:
    for there in tokens.with_label("expl"):
        verb = there + 1
        if tokens.lower[verb] in ("is", "was", "'s") and tokens.heads[there] == verb:
            for noun in tokens.dependents(verb, {"attr"}):
                counted = {"a", "an", "no", "one"}.isdisjoint(tokens.lower[verb:noun])
                if counted and _noun_number(tokens, noun) == MANY:
                    yield tokens.error("agreement", "A plural noun needs a plural verb.", verb)


def determiners_and_nouns(tokens: Tokens) -> Iterator[WritingError]:
    tags = tokens.tags
    for determiner in tokens.with_word(_DETERMINERS.keys()):
        noun = tokens.heads[determiner]
        if (
            noun - determiner in (1, 2)
            and (noun == determiner + 1 or tags[noun - 1] == "JJ")
            and tokens.labels[determiner] in ("det", "amod", "nummod")
            and tokens.lower[noun - 1] not in ("few", "many", "several", "dozen", "other")
            and tags[noun + 1] not in ("NN", "NNS", "NNP", "HYPH", "POS", "CC", "JJ", "VBG", ",")
            and tags[determiner - 1] not in ("NN", "NNP", "HYPH")
            and _noun_number(tokens, noun) not in (None, _DETERMINERS[tokens.lower[determiner]])
        ):
            wanted = _DETERMINERS[tokens.lower[determiner]]
            message = f'"{tokens.lower[determiner].title()}" goes with a {wanted} noun.'
            yield tokens.error("agreement", message, determiner, noun)
