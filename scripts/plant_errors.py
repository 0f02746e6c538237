"""Learners' errors planted in edited prose, each labelled with the edit that would mend it."""

import random
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple

from essaymark.analysis import Analysis
from essaymark.analysis.lexicon import frequency, is_spelt_right
from essaymark.analysis.lexicon.stems import without_suffix

RAREST_WORD = 3.0
RAREST_LOOK_ALIKE = 3.8
INFLECTED = ("NN", "NNS", "VB", "VBZ", "VBD", "VBN", "VBG", "JJ", "RB")

# Each right word, then what learners write for it, likeliest first.
PREPOSITIONS = {
    "in": "on at to of for into with during",
    "on": "in at to for of about with",
    "at": "in on to for with",
    "to": "for in with at on of",
    "for": "to of in on during with about since",
    "of": "in for from about to on with at",
    "with": "to by of in for on from",
    "from": "of in by to since with for",
    "by": "with on in from for of at",
    "about": "of on for with in",
    "into": "in to on",
    "than": "that as from of",
    "as": "like for than in",
    "during": "in for while on at",
    "between": "among in of from",
    "among": "between in of",
    "over": "in on for during",
    "since": "from for",
    "through": "by in with",
}
INSERTED_PREPOSITIONS = ("to", "of", "in", "for", "on", "at", "with", "about")
STRAY_WORDS = ("that", "it", "is", "are", "be", "have", "do", "and", "so", "more", "they", "as")
NEAR_WORDS = """
    make/do made/did/done making/doing makes/does say/tell/speak/talk said/told/spoke says/tells
    many/much few/little fewer/less number/amount/quantity who/which what/that/which which/where
    other/another/others learn/study/teach/know learned/knew/studied high/big/tall large/high/great
    small/low/little highest/biggest lowest/least/smallest higher/bigger/more lower/less/smaller
    job/work jobs/works see/watch/look hear/listen rise/raise/grow rose/raised take/make/get/have
    took/made/got give/make/bring bring/take/carry become/be/get come/go came/went so/such very/too
    too/also/either some/any every/all/each all/whole both/either no/not/none and/but/or if/when
    because/since/why although/despite/however while/during/when how/what/as there/it/they
    percentage/percent opportunity/possibility/ability way/method/mean reason/cause problem/trouble
    economic/economical trip/travel home/house people/peoples/humans/persons most/more/almost
    good/well better/best/more last/latest/past first/firstly finally/lastly remember/remind
    earn/win/gain spend/pass/waste allow/let/permit affect/effect/influence lend/borrow
    can/could/may will/would should/must/shall ago/before until/by/till still/yet/already
"""
PRONOUNS = """
    its/it/their/his their/they/them/his them/they/it/their it/this/they he/she/it/him
    his/her/him/he our/us/we your/you my/me/i themselves/theirselves/them/yourself
"""
LOOK_ALIKES = """
    their/there/they're then/than to/too/two lose/loose whether/weather where/were/wear know/now/no
    from/form quite/quiet/quit through/though/thought/threw live/life/leave think/thing/thank
    things/thinks of/off choose/chose/choice being/been here/hear right/write whole/hole want/went
    feel/fell/fill accept/except advice/advise believe/belief our/are/hour new/knew by/buy one/on
    an/and/a is/it/in his/is/this as/has/us with/whit which/witch/wish would/world/wood
    because/cause maybe/may safe/save cost/coast piece/peace sure/shore
"""


class Word(NamedTuple):
    text: str
    spaced: bool
    edit: str = ""
    """What would mend it. A missing word counts on the next."""


class Forms:
    """Inflections and word families, as tagged prose shows them."""

    def __init__(self, analyses: Sequence[Analysis]) -> None:
        uses = Counter(
            (lemma, "VB" if tag == "VBP" else tag, word)
            for each in analyses
            for lemma, tag, word in zip(each.lemmas, each.tags, each.lower, strict=True)
            if lemma != "be" and word.isalpha() and frequency(word) >= RAREST_WORD
        )
        self.inflections = {
            (lemma, tag): word
            for (lemma, tag, word), count in reversed(uses.most_common())
            if count > 1 and tag in INFLECTED and (word == lemma) == (len(tag) == 2)
        }
        self._families = defaultdict(set)
        for (lemma, tag), word in self.inflections.items():
            if word == lemma and len(word) > 3:
                self._families[self._family(lemma)].add((word, tag))
        self._by_skeleton = defaultdict(set)
        for _, _, word in uses:
            if frequency(word) >= RAREST_LOOK_ALIKE:
                self._by_skeleton[_skeleton(word)].add(word)

    def look_alikes(self, word: str) -> list[str]:
        """Other words with the same consonants, as `heat` and `hit`, and about as long."""
        alike = self._by_skeleton.get(_skeleton(word), ())
        near = (other for other in alike if abs(len(other) - len(word)) <= 1)
        return sorted(other for other in near if without_suffix(other) != without_suffix(word))

    def relatives(self, lemma: str, tag: str) -> list[str]:
        """Words of the same family and another class, as `safe` and `safely` are to `safety`."""
        family = self._families.get(self._family(lemma), ())
        return sorted({word for word, other in family if word != lemma and other != tag[:2]})

    def _family(self, lemma: str) -> str:
        return without_suffix(lemma).removesuffix("ful").removesuffix("i")


def _skeleton(word: str) -> str:
    return re.sub(r"(.)\1", r"\1", re.sub("[aeiouy]+", "a", word.removesuffix("e")))


def _alternatives(groups: str) -> dict[str, list[str]]:
    found = defaultdict(list)
    for group in groups.split():
        for word in group.split("/"):
            found[word] += [other for other in group.split("/") if other != word]
    return dict(found)


_NEAR_WORDS, _PRONOUNS, _LOOK_ALIKES = map(_alternatives, (NEAR_WORDS, PRONOUNS, LOOK_ALIKES))
_OTHER_NUMBER = _alternatives("this/these that/those other/others another/other")
_BE_SWAPS = {
    "is": [("are", "agreement>is"), ("was", "tense>present"), ("be", "form>other")],
    "are": [("is", "agreement>are"), ("were", "tense>present"), ("be", "form>other")],
    "was": [("were", "agreement>was"), ("is", "tense>past"), ("has been", "tense>other")],
    "were": [("was", "agreement>were"), ("are", "tense>past"), ("have been", "tense>other")],
    "be": [("is", "form>VB"), ("are", "form>VB"), ("being", "form>VB"), ("been", "form>VB")],
    "been": [("be", "form>VBN"), ("being", "form>VBN")],
    "being": [("be", "form>VBG"), ("been", "form>VBG")],
}
# By the right tag: the tag written instead, its edit, and how often.
_VERB_SWAPS = {
    "VBZ": [("VB", "agreement>VBZ", 5), ("VBD", "tense>present", 2), ("VBG", "form>other", 1)],
    "VBP": [("VBZ", "agreement>VB", 4), ("VBD", "tense>present", 2), ("VBG", "form>other", 1)],
    "VBD": [("VB", "tense>past", 3), ("VBZ", "tense>past", 3), ("VBG", "form>other", 0.5)],
    "VB": [("VBG", "form>VB", 1.5), ("VBD", "form>VB", 1), ("VBZ", "form>VB", 1)],
    "VBG": [("VB", "form>VBG", 4), ("VBN", "form>VBG", 1)],
    "VBN": [("VB", "form>VBN", 4), ("VBG", "form>VBN", 1)],
}
_SOUND_SLIPS = "ie/ei ei/ie c/s s/c e/i i/e a/e e/a o/a ou/o ea/e y/i ph/f c/k t/th ch/sh u/o"


class Slip(NamedTuple):
    """One way to get a token wrong."""

    weight: float
    written: str
    """What stands in its place: nothing, other words, or itself after an extra word."""
    edit: str
    tokens: int = 1


def plant(analysis: Analysis, forms: Forms, rate: float, rng: random.Random) -> list[Word]:
    """The text with errors: `rate` is the chance of a slip whose weight is 1."""
    words: list[Word] = []
    openings = {sentence.start for sentence in analysis.sentences}
    index, missing, last_slip = 0, "", -2
    while index < len(analysis):
        word, spaced = analysis.words[index], not analysis.touches[index]
        slips = [] if index <= last_slip + 1 else _slips(analysis, index, forms, rng)
        if rng.random() >= rate * sum(slip.weight for slip in slips):
            words.append(Word(word, spaced, missing))
            index, missing = index + 1, ""
            continue
        slip = rng.choices(slips, [slip.weight for slip in slips])[0]
        written = slip.written.split()
        opens = index in openings and word[0].isupper()
        if slip.edit.endswith("-") and (word == "I" or analysis.tags[index].startswith("NNP")):
            written[-1] = word
        if written and (opens or (word.istitle() and len(written) == 1)):
            written[0] = written[0][0].upper() + written[0][1:]
        for number, text in enumerate(written):
            # Where a word is added before the right one, only the added word is wrong.
            right = number > 0 and slip.edit.endswith("-")
            attached = text == "," or (number == 0 and word.isalpha() and not spaced)
            words.append(Word(text, not attached, "" if right else slip.edit))
        missing = "" if written else slip.edit
        index += slip.tokens
        last_slip = index - 1
        if opens and not written:
            following = analysis.words[index]
            words.append(Word(following[0].upper() + following[1:], spaced, missing))
            index, missing = index + 1, ""
    return words


def _slips(analysis: Analysis, index: int, forms: Forms, rng: random.Random) -> list[Slip]:
    if index + 1 >= len(analysis):
        return []
    word = analysis.words[index]
    if word.isalpha() and analysis.lower[index + 1] in ("n't", "'s", "'re", "'ve", "'ll", "-"):
        return [Slip(6, word, "apostrophe", 2)] if analysis.tags[index + 1] == "POS" else []
    if word.isalpha() and analysis.touches[index]:
        return []
    return [slip for kind in _KINDS for slip in kind(analysis, index, forms, rng)]


def _opens_bare_phrase(analysis: Analysis, index: int) -> bool:
    """Whether a noun phrase with no determiner begins here."""
    tags = analysis.tags
    before = tags[index - 1] if index else "."
    follows_break = before in ("IN", "TO", ".", ",", "CC") or before.startswith("VB")
    return follows_break and tags[index] in ("NN", "NNS", "JJ", "NNP")


def _articles(analysis: Analysis, index: int, forms: Forms, rng: random.Random) -> list[Slip]:
    word, following = analysis.lower[index], analysis.lower[index + 1]
    if word == "the":
        other = "an" if following[0] in "aeiou" else "a"
        return [Slip(2, "", "article+the"), Slip(0.5, other, "article>the")]
    if word in ("a", "an") and analysis.tags[index] == "DT":
        return [Slip(4, "", "article+a"), Slip(1, "the", "article>a")]
    if _opens_bare_phrase(analysis, index):
        article = rng.choice(["the", "the", "an" if word[0] in "aeiou" else "a"])
        return [Slip(1.0, f"{article} {word}", "article-")]
    return []


def _prepositions(analysis: Analysis, index: int, forms: Forms, rng: random.Random) -> list[Slip]:
    word, tags, labels = analysis.lower[index], analysis.tags, analysis.labels
    slips = []
    if word in PREPOSITIONS and tags[index] == "IN":
        others = PREPOSITIONS[word].split()
        other = rng.choices(others, [1 / (rank + 1) for rank in range(len(others))])[0]
        slips.append(Slip(1.2 if word == "of" else 2.5, other, f"preposition>{word}"))
        if word in INSERTED_PREPOSITIONS:
            slips.append(Slip(0.8, "", f"preposition+{word}"))
    head = analysis.heads[index]
    opens_object = "dobj" in (labels[index], labels[head]) and tags[index - 1].startswith("VB")
    if opens_object or (word in ("home", "there", "abroad", "every") and index > 0):
        slips.append(Slip(0.9, f"{rng.choice(INSERTED_PREPOSITIONS)} {word}", "preposition-"))
    return slips


def _nouns(analysis: Analysis, index: int, forms: Forms, rng: random.Random) -> list[Slip]:
    word, lemma, tag = analysis.lower[index], analysis.lemmas[index], analysis.tags[index]
    if tag == "NNS" and lemma != word and is_spelt_right(lemma):
        return [Slip(1.8, lemma, "number>NNS")]
    if tag == "NN" and word.isalpha() and not word.endswith("s"):
        return [Slip(0.5, forms.inflections.get((lemma, "NNS"), f"{word}s"), "number>NN")]
    if word in ("people", "children", "women", "men", "million", "billion", "thousand"):
        return [Slip(1, f"{word}s", "number>NN")]
    if tag in ("DT", "JJ") and word in _OTHER_NUMBER:
        return [Slip(1.2, rng.choice(_OTHER_NUMBER[word]), "determiner")]
    if tag == "JJ" and word.isalpha() and analysis.tags[index + 1] == "NNS":
        return [Slip(0.4 if is_spelt_right(f"{word}s") else 0.1, f"{word}s", "word_form")]
    return []


def _verbs(analysis: Analysis, index: int, forms: Forms, rng: random.Random) -> list[Slip]:
    word, lemma, tag = analysis.lower[index], analysis.lemmas[index], analysis.tags[index]
    following, before = analysis.lower[index + 1], analysis.tags[index - 1]
    if word in _BE_SWAPS:
        swaps = zip((2, 1.2, 0.4, 0.4), _BE_SWAPS[word], strict=False)
        return [Slip(1.2, "", "verb+be"), *(Slip(weight, *swap) for weight, swap in swaps)]
    if tag == "TO" and analysis.tags[index + 1] == "VB":
        gerund = forms.inflections.get((following, "VBG"))
        wrong = [rng.choice([gerund, f"for {gerund}", f"for {following}"])] if gerund else []
        return [Slip(1.2, "", "form+to"), *(Slip(1, text, "form>other", 2) for text in wrong)]
    if word in ("will", "would") and analysis.tags[index + 1] == "VB":
        return [Slip(0.7, "", "tense>other")]
    slips = [
        Slip(weight / 2, other, edit)
        for other_tag, edit, weight in _VERB_SWAPS.get(tag, ())
        if (other := forms.inflections.get((lemma, other_tag), word)) != word
    ]
    if word in ("have", "has") and analysis.tags[index + 1] == "VBN":
        slips.append(Slip(1, "", "tense>other"))
    elif tag in ("VBZ", "VBP", "VBD") and analysis.labels[index] != "aux":
        be = {"VBZ": "is", "VBP": "are", "VBD": "was"}[tag]
        slips.append(Slip(0.6, f"{be} {word}", "word-"))
        if tag == "VBD" and (done := forms.inflections.get((lemma, "VBN"))):
            slips.append(Slip(0.4, f"{rng.choice(['has', 'have'])} {done}", "tense>other"))
        if tag != "VBD":
            slips.append(Slip(0.2, f"will {lemma}", "tense>other"))
    elif tag == "VB" and before in ("MD", "PRP", "RB"):
        slips.append(Slip(0.7, f"to {word}", "word-"))
    elif tag == "VBG" and before.startswith(("VB", "IN")) and lemma != word:
        slips.append(Slip(0.7, f"to {lemma}", "form>other"))
    return slips


def _wording(analysis: Analysis, index: int, forms: Forms, rng: random.Random) -> list[Slip]:
    word, tag, label = analysis.lower[index], analysis.tags[index], analysis.labels[index]
    following, next_tag = analysis.lower[index + 1], analysis.tags[index + 1]
    slips = []
    if word in _NEAR_WORDS:
        slips.append(Slip(0.8, rng.choice(_NEAR_WORDS[word]), "word_choice"))
    if word in _PRONOUNS:
        slips.append(Slip(0.8, rng.choice(_PRONOUNS[word]), "pronoun"))
    if word in _LOOK_ALIKES:
        slips.append(Slip(0.4, rng.choice(_LOOK_ALIKES[word]), "look_alike"))
    if len(word) > 3 and analysis.words[index].islower() and (alike := forms.look_alikes(word)):
        slips.append(Slip(0.3, rng.choice(alike), "look_alike"))
    if tag in INFLECTED and (relatives := forms.relatives(analysis.lemmas[index], tag)):
        slips.append(Slip(1.5 if tag in ("JJ", "RB") else 0.7, rng.choice(relatives), "word_form"))
    if tag in ("JJR", "JJS") and word not in ("more", "most", "less", "least"):
        slips.append(Slip(1.5, f"{'more' if tag == 'JJR' else 'most'} {word}", "word-"))
    if (tag in ("PRP", "EX") and label in ("nsubj", "expl", "dobj")) or tag in ("WDT", "WP"):
        slips.append(Slip(0.8, "", "word+"))
    if word in ("do", "does", "did") and following == "not":
        slips += [Slip(2, "", "verb+be"), Slip(2, rng.choice(["is", "are"]), "form>other")]
    elif word in ("and", "that", "as", "than") and following.isalpha():
        slips.append(Slip(0.25, "", "word+"))
    elif tag.startswith(("VB", "NN")) and label != "compound" and following.isalpha():
        slips.append(Slip(0.05, "", "word+"))
    if word.isalpha() and analysis.words[index].islower():
        slips.append(Slip(0.06, f"{rng.choice(STRAY_WORDS)} {word}", "word-"))
    if tag in ("VBZ", "VBP", "MD") and analysis.tags[index - 1] in ("NN", "NNS"):
        pronoun = "it" if analysis.tags[index - 1] == "NN" else "they"
        slips.append(Slip(0.3, f"{pronoun} {word}", "word-"))
    pair = (tag[:2], next_tag[:2])
    movable = pair in (("JJ", "NN"), ("RB", "VB"), ("PR", "VB"), ("PR", "MD"), ("RB", "JJ"))
    if movable and analysis.words[index].islower() and following.isalpha():
        slips.append(Slip(0.25, f"{analysis.words[index + 1]} {word}", "word_order", 2))
    return slips


def _punctuation(analysis: Analysis, index: int, forms: Forms, rng: random.Random) -> list[Slip]:
    word, tag, following = analysis.lower[index], analysis.tags[index], analysis.words[index + 1]
    if word == "," and following.isalpha():
        # Before a conjunction, good writers differ.
        if analysis.tags[index + 1] == "CC":
            return []
        opening = any(0 < index - sentence.start <= 3 for sentence in analysis.sentences)
        return [Slip(4 if opening else 1.2, "", "comma+")]
    if word == "." and analysis.tags[index + 1] in ("PRP", "DT", "EX", "RB"):
        opening = following if following == "I" else following.lower()
        return [Slip(0.8, opening, "stop+", 2), Slip(0.8, f", {opening}", "stop>comma-", 2)]
    if index and analysis.words[index - 1].isalpha() and analysis.words[index].islower():
        if word in ("that", "what", "how", "who", "if", "to", "than"):
            return [Slip(1.2 if word == "that" else 0.3, f", {word}", "comma-")]
        return [Slip(0.2 if tag in ("VBZ", "VBP", "MD") else 0.02, f", {word}", "comma-")]
    return []


def _letters(analysis: Analysis, index: int, forms: Forms, rng: random.Random) -> list[Slip]:
    word, slips = analysis.words[index], []
    if word.islower() and analysis.tags[index].startswith(("NN", "JJ", "VB", "PRP")):
        slips.append(Slip(0.05, word.title(), "capital"))
    if word.islower() and len(word) > 5:
        for at in range(2, len(word) - 2):
            if min(frequency(word[:at]), frequency(word[at:])) >= RAREST_LOOK_ALIKE + 0.5:
                slips.append(Slip(0.6, f"{word[:at]} {word[at:]}", "compound"))
    return slips


def _spelling(analysis: Analysis, index: int, forms: Forms, rng: random.Random) -> list[Slip]:
    word = analysis.words[index]
    if len(word) < 5 or not (word.isalpha() and word.islower()):
        return []
    at = rng.randrange(1, len(word) - 1)
    sound, slip = rng.choice(_SOUND_SLIPS.split()).split("/")
    written = rng.choice(
        [
            word[:at] + word[at + 1 :],
            word[:at] + word[at] + word[at:],
            word[:at] + word[at + 1] + word[at] + word[at + 2 :],
            *[word[:at] + word[at:].replace(sound, slip, 1)] * 3,
        ]
    )
    if written == word:
        return []
    return [Slip(0.4, written, "look_alike" if is_spelt_right(written) else "spelling")]


_KINDS: tuple[Callable[[Analysis, int, Forms, random.Random], list[Slip]], ...] = (
    _articles,
    _prepositions,
    _nouns,
    _verbs,
    _wording,
    _punctuation,
    _letters,
    _spelling,
)
