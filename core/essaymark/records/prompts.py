"""Prompts and the scales that their essays are scored on."""

import math
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import lru_cache
from itertools import islice
from pathlib import Path

import msgspec
from msgspec import Struct

from essaymark.errors import InputError

MAX_SCALE_POINTS = 1001
MAX_LEVEL_CHARACTERS = 40
PROMPTS_LISTED = 8
EXAMPLE = '[{"prompt_id": "arts", "text": "Should art be cut?", "min_score": 0, "max_score": 20}]'


class Scale(Struct, frozen=True, forbid_unknown_fields=True):
    min_score: float
    max_score: float
    step: float = 1

    def __post_init__(self) -> None:
        if not self.min_score < self.max_score or not self.step > 0:
            raise ValueError("a scale needs min_score below max_score and a step above 0")
        steps = (self.max_score - self.min_score) / self.step
        if not steps < MAX_SCALE_POINTS:
            raise ValueError(f"a scale may have at most {MAX_SCALE_POINTS:,} points")
        if not math.isclose(steps, round(steps), abs_tol=1e-6):
            raise ValueError(f"steps of {self.step:g} do not lead from min_score to max_score")

    def __str__(self) -> str:
        span = f"{self.min_score:g} to {self.max_score:g}"
        return span if self.step == 1 else f"{span} in steps of {self.step:g}"

    @property
    def points(self) -> tuple[float, ...]:
        steps = round((self.max_score - self.min_score) / self.step)
        return tuple(self._point(index) for index in range(steps + 1))

    def nearest(self, value: float) -> float:
        """The closest scale point; a value midway goes up."""
        within = min(max(value, self.min_score), self.max_score)
        return self._point(math.floor((within - self.min_score) / self.step + 0.5))

    def holds(self, value: float) -> bool:
        return math.isfinite(value) and math.isclose(self.nearest(value), value, abs_tol=1e-6)

    def first_from(self, cut: float) -> float | None:
        """The lowest point at or above the cut."""
        index = max(math.ceil((cut - self.min_score) / self.step - 1e-6), 0)
        return self._point(index) if self._point(index) <= self.max_score + 1e-9 else None

    def stretch(self, onto: "Scale") -> tuple[float, float]:
        """The gain and shift that take this scale's ends to the other's."""
        gain = (onto.max_score - onto.min_score) / (self.max_score - self.min_score)
        return gain, onto.min_score - gain * self.min_score

    def convert(self, value: float, onto: "Scale") -> float:
        gain, shift = self.stretch(onto)
        return value * gain + shift

    def _point(self, index: int) -> float:
        # Whole points are ints, so that JSON and CSV show 4 rather than 4.0.
        point = round(self.min_score + index * self.step, 9)
        return int(point) if point == int(point) else point


class Level(Struct, frozen=True, forbid_unknown_fields=True):
    """The scores from a cut up to the next one."""

    name: str
    cut: float = msgspec.field(name="from")

    def __post_init__(self) -> None:
        name = self.name
        if not (0 < len(name) <= MAX_LEVEL_CHARACTERS and name.isprintable() and name.strip()):
            raise ValueError(f"a level needs a name of up to {MAX_LEVEL_CHARACTERS} characters")
        if not abs(self.cut) < 1e9:
            raise ValueError(f"level {name!r} needs a finite cut")
        if name.strip().replace(".", "", 1).isdecimal() and float(name) != self.cut:
            raise ValueError(
                f"a rating of {name} would be read as a score, not as the level from "
                f"{self.cut:g}; call that level 'Level {name}'"
            )


class Prompt(Struct, frozen=True, omit_defaults=True):
    prompt_id: str
    text: str | None = None
    source_text: str | None = None
    min_score: float | None = None
    max_score: float | None = None
    step: float = 1
    traits: dict[str, Scale] = {}
    levels: tuple[Level, ...] = ()
    """From the lowest up, in whatever order they were given."""
    rubric: dict[str, str] = {}
    """What work is like from each score, or at each level, for the writer's page."""

    def __post_init__(self) -> None:
        if (self.min_score is None) != (self.max_score is None):
            raise ValueError("give both min_score and max_score, or neither")
        if self.levels:
            ordered = tuple(sorted(self.levels, key=lambda level: level.cut))
            msgspec.structs.force_setattr(self, "levels", ordered)
        if len({label_key(level.name) for level in self.levels}) < len(self.levels):
            raise ValueError("two levels have the same name")
        if len({level.cut for level in self.levels}) < len(self.levels):
            raise ValueError("two levels have the same cut")
        if (scale := self.scale) and (fault := self._level_fault(scale)):
            raise ValueError(fault)
        self.descriptors()

    def descriptors(self, scale: Scale | None = None) -> list[tuple[float, str, str]]:
        """The rubric from the lowest up: each score, its heading and its descriptor."""
        found = {}
        for heading, descriptor in self.rubric.items():
            level = level_called(self.levels, heading)
            is_score = heading.strip().removeprefix("-").replace(".", "", 1).isdecimal()
            if not (level or (is_score and (not scale or scale.holds(float(heading))))):
                raise ValueError(
                    f"the rubric's {heading[:50]!r} is neither one of the prompt's levels nor a "
                    f"score{f' on {scale}' if scale else ''}"
                )
            score = level.cut if level else float(heading)
            if score in found:
                raise ValueError(f"the rubric describes the score {score:g} twice")
            found[score] = score, level.name if level else heading.strip(), descriptor
        return sorted(found.values())

    def without_rubric(self, *, levels: bool = True) -> "Prompt":
        """The rubric has no part in a result, and the levels have none in its score."""
        return msgspec.structs.replace(self, rubric={}, levels=self.levels if levels else ())

    @property
    def scale(self) -> Scale | None:
        if self.min_score is None or self.max_score is None:
            return None
        return Scale(self.min_score, self.max_score, self.step)

    def check_levels(self, scored_on: Scale | None) -> None:
        """Raise unless the cuts and the rubric suit the scale on which a model scores it."""
        try:
            self.descriptors(scored_on)
        except ValueError as error:
            raise InputError(f"Prompt {self.prompt_id!r} cannot be used: {error}.") from error
        if not self.levels or scored_on is None:
            return
        fault = self._level_fault(scored_on)
        if self.scale not in (None, scored_on):
            fault = f"they are cuts on {self.scale}, and the model scores on {scored_on}"
        if fault:
            raise InputError(f"The levels of prompt {self.prompt_id!r} cannot be used: {fault}.")

    def _level_fault(self, scale: Scale) -> str | None:
        for level in self.levels:
            if level_name(self.levels, scale.first_from(level.cut)) != level.name:
                return f"no point of the scale, {scale}, is in level {level.name!r}"
        return None


def level_rank(levels: Sequence[Level], score: float) -> int:
    """From 0 for the lowest level; -1 below its cut."""
    return sum(score >= level.cut - 1e-9 for level in levels) - 1


def level_name(levels: Sequence[Level], score: float | None) -> str | None:
    rank = level_rank(levels, score) if levels and score is not None else -1
    return levels[rank].name if rank >= 0 else None


def level_called(levels: Sequence[Level], name: str) -> Level | None:
    key = label_key(name)
    return next((level for level in levels if label_key(level.name) == key), None)


@lru_cache(1024)
def label_key(label: str) -> str:
    """Equal for names of prompts, levels or subgroups that differ only in case or spacing."""
    return "".join(unicodedata.normalize("NFKC", label).casefold().split())


def usual_spellings(labels: Iterable[str]) -> dict[str, str]:
    """For each label, the commonest of those that differ from it only in case or spacing."""
    counts = Counter(labels)
    rarest_first = sorted(counts, key=lambda label: (counts[label], label))
    usual = {label_key(label): label for label in rarest_first}
    return {label: usual[label_key(label)] for label in counts}


def match_prompt(prompt_id: str | None, known: Collection[str]) -> str | None:
    """The known ID that `prompt_id` means: itself, else the only one like it."""
    if not prompt_id or prompt_id in known:
        return prompt_id or None
    key = label_key(prompt_id)
    alike = {each for each in known if label_key(each) == key}
    return alike.pop() if len(alike) == 1 else None


def prompt_among(prompt_id: str | None, given: Collection[str]) -> str | None:
    """As `match_prompt`; and an essay that names no prompt answers the only one given."""
    if prompt_id:
        return match_prompt(prompt_id, given)
    named = {label_key(each): each for each in given if each}
    return named.popitem()[1] if len(named) == 1 else None


def not_among(prompt_id: str | None, given: Collection[str]) -> str:
    """Why an essay is turned away, rather than scored on a scale that is not its prompt's."""
    listed = ", ".join(map(repr, islice(filter(None, given), PROMPTS_LISTED)))
    listed += " and others" * (len(given) > PROMPTS_LISTED)
    if not prompt_id:
        return f"the essay has no prompt ID, and several prompts are given: {listed}"
    return f"prompt {prompt_id!r} is not among the prompts given: {listed}"


def parse_prompts(document: str | bytes) -> dict[str, Prompt]:
    """Prompts by ID, from a JSON list."""
    try:
        entries = msgspec.json.decode(document, type=list[dict[str, object]])
        for position, entry in enumerate(entries, 1):
            _check_keys(position, entry)
            if isinstance(entry.get("prompt_id"), int):
                entry["prompt_id"] = str(entry["prompt_id"])
        prompts = msgspec.convert(entries, list[Prompt], strict=False)
    except (msgspec.DecodeError, RecursionError, UnicodeError) as error:
        raise InputError(
            f"The prompts are not a JSON list of prompts: {error}. For example: {EXAMPLE}"
        ) from error
    for prompt_id, count in Counter(prompt.prompt_id for prompt in prompts).items():
        if count > 1:
            raise InputError(f"Prompt {prompt_id!r} is listed {count} times; keep one.")
    return {prompt.prompt_id: prompt for prompt in prompts}


def _check_keys(position: int, entry: Mapping[str, object]) -> None:
    keys = Prompt.__struct_fields__
    if unknown := [repr(key[:50]) for key in entry if key not in keys]:
        raise InputError(
            f"Entry {position} of the prompts has unknown keys: {', '.join(unknown[:20])}. "
            f"A prompt may have {', '.join(keys)}. For example: {EXAMPLE}"
        )


def read_prompts(path: Path) -> dict[str, Prompt]:
    try:
        return parse_prompts(path.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text; save it as UTF-8.") from error
