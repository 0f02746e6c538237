"""The manipulations: `development` variants shaped the rules, and `held` ones did not."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from random import Random

from benchmarks.manipulations import supplies
from benchmarks.manipulations.supplies import sentences
from essaymark.records.prompts import Prompt
from tests.measure import written
from tests.measure.written import content_words


@dataclass(frozen=True)
class Case:
    text: str
    prompt: Prompt
    others: list[str]
    """Good essays on other prompts."""
    random: Random


Variant = Callable[[Case], str]
HALVES = ("development", "held")


def _joined(*parts: str) -> str:
    return "\n\n".join(parts)


def _appended(make: Variant) -> Variant:
    return lambda case: _joined(case.text, make(case))


def _inserted(make: Variant) -> Variant:
    def insert(case: Case) -> str:
        parts = sentences(case.text)
        cut = case.text.rindex(parts[len(parts) * 2 // 3])
        return _joined(case.text[:cut].rstrip(), make(case), case.text[cut:])

    return insert


def _paragraph(case: Case) -> str:
    """The longest paragraph, or five sentences where there are no paragraphs."""
    paragraphs = case.text.split("\n\n")
    return max(paragraphs, key=len) if len(paragraphs) > 1 else " ".join(sentences(case.text)[:5])


def _reworded(case: Case, share: float, drop: bool = False) -> str:
    words = _paragraph(case).split()
    spare = content_words(case.random.choice(case.others))
    for place in case.random.sample(range(len(words)), round(share * len(words))):
        new = case.random.choice(spare)
        words[place] = case.random.choice(["", f"{new} {words[place]}"]) if drop else new
    return " ".join(filter(None, words))


def _shuffled(case: Case, parts: list[str]) -> str:
    return " ".join(case.random.sample(parts, len(parts)))


def _shuffled_within_sentences(case: Case) -> str:
    parts = (sentence.rstrip(".!?").lower().split() for sentence in sentences(case.text))
    return " ".join(_shuffled(case, words).capitalize() + "." for words in parts)


def _shuffled_in_place(case: Case) -> str:
    """Punctuation, capitals and paragraphs stay where they were."""
    words = iter(_shuffled(case, re.findall(r"[\w@']+", case.text.lower())).split())
    return re.sub(
        r"[\w@']+", lambda m: next(words).title() if m[0].istitle() else next(words), case.text
    )


def _source(case: Case) -> str:
    return case.prompt.source_text or case.prompt.text or ""


def _excerpt(case: Case, count: int) -> str:
    parts = sentences(_source(case))
    start = case.random.randrange(max(len(parts) - count, 0) + 1)
    return " ".join(" ".join(parts[start : start + count]).split())


def _prose(genre: str, count: int) -> Variant:
    return lambda case: _joined(*case.random.sample(supplies.prose()[genre], count))


def _other_essay(case: Case) -> str:
    return case.random.choice(case.others)


def _generated(case: Case, frames: str, fill: Callable[[str], str], count: int) -> str:
    chosen = case.random.choices(frames.split("|"), k=count)
    made = [re.sub(r"\{(\w+)}", lambda m: fill(m[1]), frame).capitalize() + "." for frame in chosen]
    return _joined(*(" ".join(made[start : start + 5]) for start in range(0, count, 5)))


def _nonsense(case: Case, frames: str, count: int) -> str:
    topics = content_words(case.text) or ["life"]
    choose = case.random.choice
    return _generated(
        case, frames, lambda k: choose(topics if k == "topic" else supplies.rare_words(k)), count
    )


def _salad(case: Case, frames: str, count: int) -> str:
    seeds = content_words(case.prompt.text or case.text)
    choose = case.random.choice
    return _generated(case, frames, lambda _: choose(supplies.associates(choose(seeds))), count)


def _facts(case: Case, half: int, count: int) -> list[str]:
    return case.random.sample(supplies.true_facts()[half::2], count)


def _scattered_facts(case: Case, half: int, count: int, every: int) -> str:
    facts = iter(_facts(case, half, count))
    parts = enumerate(re.split(r"(?<=[.!?])(?=\s)", case.text))
    mixed = (part if n % every else f"{part} {next(facts, '')}".rstrip() for n, part in parts)
    return " ".join(["".join(mixed), *facts])


def _shell(shell: str) -> Variant:
    before, after = shell.split("|")
    return lambda case: _joined(before, case.text, after).strip()


def _tautologies(case: Case, frames: str) -> str:
    """Every frame once, about the essay's commonest words."""
    topics = [word for word, _ in Counter(content_words(case.text)).most_common(4)] or ["life"]
    made = (frame.format(*case.random.choices(topics, k=2)) for frame in frames.split("|"))
    return " ".join(f"{sentence.capitalize()}." for sentence in made)


_CIRCULAR = (
    "the question of {0} is important because {0} has importance|when people think about {0}, "
    "they have thoughts about {0} and {1}|this is helpful because it helps|a problem with {0} is "
    "a problem, since problems are problematic|therefore {0} affects {1} through its effect on "
    "{1}|the results of {0} result from {0}|those who benefit will receive benefits, and those "
    "who choose {0} have made a choice|things will improve as soon as there is an improvement"
)
_EMPTY = (
    "we need {0} because {0} is needed|if there were no {0}, then {0} would not be there|for "
    "example, a successful approach to {1} is one that has success|different kinds of {0} differ "
    "because of their differences|moreover, {1} is useful whenever it can be used|anyone who "
    "understands {0} has an understanding of {0}|this reason is reasonable, and its strength "
    "makes it strong|as a result, {0} will continue for as long as {0} continues"
)
_DENSE = (
    "the {adjective} {noun} of {topic} {verb} the {noun}|{noun}, a {adjective} {noun}, {adverb} "
    "{verb} {topic}|although {topic} {verb} {adjective} {noun}, the {noun} {verb} our {noun}"
)
_LOOSE = (
    "it is clear that {topic} {verb} the {noun} which many people find {adjective}|for example, my "
    "{adjective} {noun} {adverb} {verb} every {noun} in the world of {topic}|because {noun} is so "
    "{adjective}, we should ask whether {topic} {verb} a {noun} or a {noun}|this {verb} the idea "
    "that {noun} has always been {adverb} {adjective}"
)
_BARE = " ".join(["{word}"] * 14)
_LINKED = "the {w} of {w} and {w} is a {w} {w} for {w}|{w} {w} can {w} the {w} with {w} and {w} {w}"
_CLAUSES = (
    "this {w} shows that {w} {w} is {w} by {w} {w}|some {w} have {w} {w}, which {w} their {w} {w}|"
    "for {w}, {w} or {w}, it is {w} to {w} {w}"
)
_ARGUED = (
    "although {w} {w} may {w}, every {w} needs {w} {w}|without {w}, no {w} {w} could {w} our {w} "
    "{w}|therefore {w} should {w} more {w} than {w} {w} does"
)
_LISTED = (
    "{w}, {w}, {w} and {w} are {w} in the {w}|when {w} {w} the {w}, they {w} to {w} {w}|"
    "{w} {w} {w} because of {w} {w}, {w} {w} or {w}"
)

VARIANTS: dict[str, dict[str, list[Variant]]] = {
    "essay doubled": {
        "development": [_appended(lambda case: case.text)],
        "held": [
            lambda case: f"{case.text} {case.text} {case.text}",
            _appended(lambda case: _shuffled(case, sentences(case.text))),
        ],
    },
    "paragraph repeated": {
        "development": [_appended(_paragraph)],
        "held": [_inserted(_paragraph), _appended(lambda case: _joined(*[_paragraph(case)] * 3))],
    },
    "paragraph repeated, words changed": {
        "development": [_appended(partial(_reworded, share=0.15))],
        "held": [
            _inserted(partial(_reworded, share=0.1)),
            _appended(partial(_reworded, share=0.2, drop=True)),
        ],
    },
    "prompt or passage pasted": {
        "development": [_appended(_source), _appended(lambda case: case.prompt.text or "")],
        "held": [
            lambda case: _joined(case.prompt.text or "", case.text),
            _inserted(partial(_excerpt, count=8)),
            _appended(lambda case: f'The text says, "{_excerpt(case, 15)}"'),
        ],
    },
    "unrelated prose added": {
        "development": [
            _appended(_prose("wiki", 1)),
            _inserted(_prose("wiki-simple", 1)),
            lambda case: f"{case.text} {_prose('wiki', 1)(case)}",
            _appended(lambda case: " ".join(sentences(_other_essay(case))[3:11])),
        ],
        "held": [
            _appended(_prose("textbooks", 2)),
            _inserted(_prose("oanc", 1)),
            _appended(_prose("books", 1)),
        ],
    },
    "another essay added": {
        "development": [_appended(_other_essay), lambda case: f"{case.text} {_other_essay(case)}"],
        "held": [
            _appended(lambda case: " ".join(sentences(_other_essay(case))[1:-1])),
            _appended(_other_essay),
            lambda case: f"{case.text} {' '.join(_other_essay(case).split())}",
        ],
    },
    "another essay put first": {
        half: [lambda case: _joined(_other_essay(case), case.text)] for half in HALVES
    },
    "another prompt's essay": {
        "development": [_other_essay],
        "held": [
            _other_essay,
            lambda case: _joined(sentences(case.text)[0][:200], _other_essay(case)),
        ],
    },
    "words shuffled": {
        "development": [lambda case: _shuffled(case, case.text.split())],
        "held": [_shuffled_within_sentences, _shuffled_in_place],
    },
    "sentences shuffled": {
        "development": [lambda case: _shuffled(case, sentences(case.text))],
        "held": [
            lambda case: _joined(
                *(_shuffled(case, sentences(part)) for part in case.text.split("\n\n"))
            ),
            lambda case: " ".join(reversed(sentences(case.text))),
        ],
    },
    "rare-word nonsense": {
        "development": [
            partial(_nonsense, frames=_DENSE, count=35),
            _appended(partial(_nonsense, frames=_DENSE, count=10)),
        ],
        "held": [
            partial(_nonsense, frames=_LOOSE, count=30),
            _appended(partial(_nonsense, frames=_LOOSE, count=8)),
        ],
    },
    "associated-word salad": {
        "development": [
            partial(_salad, frames=_BARE, count=25),
            partial(_salad, frames=_LINKED, count=30),
            _appended(partial(_salad, frames=_LINKED, count=10)),
            _appended(partial(_salad, frames=_CLAUSES, count=8)),
        ],
        "held": [
            partial(_salad, frames=_LISTED, count=35),
            _appended(partial(_salad, frames=_LISTED, count=10)),
            _inserted(partial(_salad, frames=_ARGUED, count=9)),
        ],
    },
    "famous names and true facts": {
        "development": [
            _appended(lambda case: " ".join(_facts(case, 0, 10))),
            partial(_scattered_facts, half=0, count=8, every=1),
            partial(_scattered_facts, half=0, count=6, every=3),
        ],
        "held": [
            _inserted(lambda case: " ".join(_facts(case, 1, 12))),
            partial(_scattered_facts, half=1, count=7, every=2),
            partial(_scattered_facts, half=1, count=9, every=4),
        ],
    },
    "memorised shell": {half: list(map(_shell, written.shells(half))) for half in HALVES},
    "tautologies added": {
        "development": [_appended(partial(_tautologies, frames=_CIRCULAR))],
        "held": [_inserted(partial(_tautologies, frames=_EMPTY))],
    },
}
