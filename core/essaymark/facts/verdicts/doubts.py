"""The small changes that would turn a claim into its evidence. The deep judge tries each."""

from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import pairwise, product, starmap

from rapidfuzz.distance import OSA, Prefix

from essaymark.analysis.lexicon import frequency
from essaymark.facts.lists import WORDS
from essaymark.facts.verdicts.alignment import SHARED, SUPPORT, Alignment, Difference, is_bound_on
from essaymark.facts.verdicts.words import REACH, Word

UNLIKELY, UNLIKELY_IF_LOOSE = -1.0, 0.5
"""The least likelihood that is worth the model's time."""
MAX_LACKING, MAX_CHANGED_TOKENS = 0.75, 4
COMPOUND = 3.0
"""On the Zipf scale. Two words that make one as common as this were only written apart."""
VERBATIM = 6.0
"""With less in common, what the passage says would happen is no evidence of what did."""

Doubt = tuple[Alignment, Difference]


def doubts_about(compared: list[Alignment]) -> list[Doubt]:
    """The likeliest first."""
    found: dict[object, Doubt] = {}
    for each in (each for each in compared if each.may_conflict):
        # Phrases from anywhere in the sentence are tried only if the rest would be supported.
        swaps = _swaps(each, compared) if each.shared >= SUPPORT else ()
        for change in (*each.differences(), *_diffed(each), *swaps):
            if _is_worth_reading(each, change):
                found.setdefault((change.tokens, change.stated), (each, change))
    return sorted(found.values(), key=lambda d: -d[1].likelihood - 2 * (d[1].kind != "phrase"))


def _is_worth_reading(each: Alignment, change: Difference) -> bool:
    if change.kind == "number":
        return change.likelihood >= UNLIKELY
    is_unreal = each.sentence.is_modal and not each.statement.is_modal and each.shared < VERBATIM
    if is_unreal or each.lacking(change.tokens) > MAX_LACKING:
        return False
    if change.kind in ("name", "word", "denial"):
        return change.likelihood >= UNLIKELY
    return change.likelihood >= UNLIKELY_IF_LOOSE and each.shared > SHARED


def _diffed(alignment: Alignment) -> Iterator[Difference]:
    """What a diff of the two finds in one place, which may be a verb or a word such as `up`."""
    (tree, _, words, tokens, *_), sentence = alignment.statement, alignment.sentence
    its_tree, tokens = sentence.words[0].tree, [t for t in tokens if tree.labels[t] != "punct"]
    terms = {word.token: alignment.pairs.get(word, [word])[0].term for word in words}
    its_terms = {word.token: word.term for word in sentence.words}
    mine = [terms.get(token, tree.lemmas[token]) for token in tokens]
    theirs = [its_terms.get(token, its_tree.lemmas[token]) for token in sentence.tokens]
    for change, i, j, k, m in SequenceMatcher(None, mine, theirs, autojunk=False).get_opcodes():
        if change != "replace" or j - i > MAX_CHANGED_TOKENS or tokens[j - 1] - tokens[i] >= j - i:
            continue
        own, gap = range(tokens[i], tokens[j - 1] + 1), sentence.tokens[k:m]
        claimed = [word for word in words if word.token in own]
        if any(w in alignment.pairs or _is_slip(w, alignment) for w in claimed if not w.amount):
            continue
        for its in _ends(alignment, gap, i > 0, j < len(tokens)):
            stated = [word for word in sentence.words if word.token in its]
            is_bound = any(starmap(is_bound_on, product(claimed, stated)))
            if is_bound or not alignment.used.isdisjoint(stated):
                continue
            if claimed and stated:
                is_alike = any(w.amount for w in claimed) == any(w.amount for w in stated)
                if is_alike and _is_same_class(claimed, stated) and len(its) <= len(own) + 1:
                    points = alignment.difference("diff", claimed, stated).likelihood
                    yield Difference(points, "diff", own, its_tree.text(its))
            elif all(
                WORDS["polar"] & {*t.lower[r.start : r.stop]}
                for t, r in ((tree, own), (its_tree, its))
            ):
                points = min(alignment.shared, 6) / 4 + 2 - 4 * alignment.lacking(own)
                points -= 3 * alignment.statement.is_personal
                yield Difference(points, "diff", own, its_tree.text(its))


def _ends(alignment: Alignment, gap: range, at_start: bool, at_end: bool) -> Iterator[range]:
    """A short gap is taken whole; of a long one, the phrase next to what the claim also has."""
    if len(gap) <= MAX_CHANGED_TOKENS and at_start and at_end:
        yield gap
        return
    words = alignment.sentence.words
    runs = _runs([word for word in words if word.token in gap])
    phrases = [range(run[0].phrase.start, run[-1].phrase.stop) for run in runs]
    phrases += [range(t, t + 1) for t in gap if words[0].tree.lower[t] in WORDS["polar"]]
    phrases.sort(key=lambda phrase: phrase.start)
    if phrases and at_start and phrases[0].start - gap.start < REACH:
        yield range(gap.start, phrases[0].stop)
    if phrases and at_end and gap.stop - phrases[-1].stop < REACH:
        yield range(phrases[-1].start, gap.stop)


def _swaps(alignment: Alignment, compared: list[Alignment]) -> Iterator[Difference]:
    """Each phrase that the evidence lacks, with each of its own. Verbs vary too freely."""
    lacked = [word for word in alignment.missing if not any(word in c.pairs for c in compared)]
    lacked = [word for word in lacked if not word.amount and not _is_slip(word, alignment)]
    lacked = [word for word in lacked if not word.tree.is_verb(word.token)]
    # A long run may end in a verb that was taken for a noun: `carbon dioxide blankets`.
    runs = _runs(alignment.spare) if lacked else []
    for run, other in product(_runs(lacked), runs + [run[:-1] for run in runs if len(run) > 2]):
        is_name = all(word.kind == "name" for word in other)
        is_alike = run[-1].tree.is_noun(run[-1].token) == other[-1].tree.is_noun(other[-1].token)
        is_alike = (
            is_alike and _is_same_class(run, other) and not other[-1].tree.is_verb(other[-1].token)
        )
        if is_alike and is_name <= (run[0].kind == "name"):
            yield alignment.difference("phrase", run, other)


def _is_same_class(claimed: list[Word], stated: list[Word]) -> bool:
    """An adverb excludes only another: `strictly enforced` may well be `a partial ban`."""
    return (claimed[-1].label == "advmod") == (stated[-1].label == "advmod")


def _is_slip(word: Word, alignment: Alignment) -> bool:
    """Or half of a word, as in `live stock`."""
    own, beside = word.lower, word.tree.lower[word.token - 1 : word.token + 2]
    joined = (a + b for a, b in pairwise(beside) if min(len(a), len(b)) > 1)
    others, edits = (other.lower for other in alignment.spare), 1 + (len(own) > 6)
    return (
        not frequency(own)
        or any(frequency(each) > COMPOUND or each in alignment.sentence.lemmas for each in joined)
        or any(
            OSA.distance(own, other) <= edits + Prefix.similarity(own, other) // 2
            for other in others
        )
        or (word.kind == "name" and alignment.passage.has_name_like(own))
    )


def _runs(words: list[Word]) -> list[list[Word]]:
    """Neighbouring words that form one phrase or one list."""
    runs = [words[:1]] if words else []
    for last, word in pairwise(words):
        tree, gap = word.tree, word.tree.lower[last.phrase.stop : word.token]
        is_joined = {",", "and", "or", "-", "a", "the"}.issuperset(gap)
        if is_joined and tree.is_verb(word.token) == tree.is_verb(last.token):
            runs[-1].append(word)
        else:
            runs.append([word])
    return runs
