"""Rated essays from the service, in the form that a file of them would take."""

from collections import Counter
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from essaymark.errors import InputError
from essaymark.files.table import name_key
from essaymark.model.card import ANY_PROMPT, SCORE
from essaymark.records.essays import Essay
from essaymark.records.prompts import Prompt, match_prompt
from essaymark.service.review.documents import RatedText
from essaymark.training.data import RatedEssay, RatedFile, Recipe, UnusedRow

NOT_AT_RANDOM = ("welfare", "flagged", "uncertain")


def rated_file(
    texts: Sequence[RatedText], traits: Sequence[str], by: Sequence[str], recipe: Recipe
) -> RatedFile:
    """Only people's scores are learnt: an override if there is one, else the first rating."""
    if not texts:
        raise InputError("No essay has been rated yet. Add ratings first.")
    traits = _named(traits, {name for each in texts for name in each.traits}, "rated trait")
    by = _named(by, {name for each in texts for name in each.input}, "column")
    essays, left_out = [], []
    for each in texts:
        first, second = (*each.scores, None, None)[:2]
        if (score := first if each.override is None else each.override) is None:
            reason = "its rater marked it unscorable" if each.scores else "only traits are rated"
            left_out.append(UnusedRow(0, each.essay_id, each.prompt_id, reason))
            continue
        if recipe.calibrate and _is_atypical(each):
            reason = "it was flagged or uncertain, and calibration needs typical essays"
            left_out.append(UnusedRow(0, each.essay_id, each.prompt_id, reason))
            continue
        rated = {name: each.traits[name] for name in traits if name in each.traits}
        essays.append(
            RatedEssay(
                Essay(each.essay_id, each.text, each.prompt_id, each.base_score),
                {SCORE: score} | rated,
                # An override has seen the ratings, so their agreement with it would mean nothing.
                second_rating=second if each.override is None else None,
                subgroups={name: each.input.get(name, "") for name in by},
            )
        )
    return RatedFile(essays, left_out)


def on_prompt(texts: Sequence[RatedText], prompt_id: str) -> list[RatedText]:
    [meant] = _named([prompt_id], {each.prompt_id for each in texts if each.prompt_id}, "prompt")
    return [each for each in texts if each.prompt_id == meant]


def with_held_prompts(recipe: Recipe, held: Sequence[Prompt], texts: Sequence[RatedText]) -> Recipe:
    """The recipe's own prompts and scale come before those that the service holds."""
    wanted = {each.prompt_id or ANY_PROMPT for each in texts}
    prompts: dict[str, Prompt] = {}
    for prompt in held:
        key = prompt.prompt_id
        if key not in wanted or match_prompt(key, recipe.prompts):
            continue
        if recipe.scale:
            prompt = replace(prompt, min_score=None, max_score=None, step=1)
        if prompts.setdefault(key, prompt) != prompt:
            raise InputError(
                f"The administrations differ on prompt {key!r}. Say which is meant with --prompts."
            )
    return replace(recipe, prompts=prompts | recipe.prompts)


def cautions(texts: Sequence[RatedText], traits: Sequence[str], recipe: Recipe) -> Iterator[str]:
    if picked := sum(map(_is_atypical, texts)):
        use = "Calibration left them out." if recipe.calibrate else "Rate a random sample too."
        yield (
            f"{picked:,} of {len(texts):,} rated essays were flagged or uncertain, and are not "
            f"typical. {use}"
        )
    if overridden := sum(each.override is not None for each in texts):
        yield f"Essays whose override stands in the place of a rating: {overridden:,}."
    asked = set(map(name_key, traits))
    unused = Counter(name for each in texts for name in each.traits if name_key(name) not in asked)
    if unused:
        listed = ", ".join(f"{name} ({count:,})" for name, count in sorted(unused.items()))
        usable = any(map(recipe.can_score, unused))
        remedy = "Name one with --trait." if usable else "Calibration cannot add a trait."
        yield f"Ratings of these traits were not used: {listed}. {remedy}"


def _is_atypical(text: RatedText) -> bool:
    return text.flagged or text.reason in NOT_AT_RANDOM


def _named(wanted: Sequence[str], known: set[str], kind: str) -> list[str]:
    spelt = {name_key(name): name for name in known}
    for name in wanted:
        if name_key(name) not in spelt:
            listed = ", ".join(map(repr, sorted(known))) or "none"
            raise InputError(f"The rated essays have no {kind} {name!r}. They have: {listed}.")
    return [name if name in known else spelt[name_key(name)] for name in wanted]
