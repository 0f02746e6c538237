"""A whole study, from the observations."""

from collections.abc import Mapping, Sequence

from msgspec import Struct

from essaymark.records.results import Profile
from essaymark.training.study.fact_use import FactUse, describe_fact_use
from essaymark.training.study.observations import MIN_PROMPT_ESSAYS, StudiedEssay, by_prompt
from essaymark.training.study.word_association import (
    Augmentation,
    PromptCorrelations,
    PromptProfiles,
    Shape,
    augment_base,
    describe_shape,
    score_against_profile,
)


class Study(Struct, frozen=True, kw_only=True):
    essays: int
    shape: Shape | None
    """None if no essay has a profile."""
    collections: list[Shape]
    correlations: list[PromptCorrelations]
    augmentation: Augmentation
    facts: FactUse
    notes: list[str]


def conduct_study(
    observations: list[StudiedEssay], collections: Mapping[str, Sequence[Profile | None]]
) -> Study:
    """Correlations are always within a prompt, since prompts differ in scale and in topic."""
    profiled = [each for each in observations if each.profile]
    profiles = [each.profile for each in observations if each.profile]
    samples = [PromptProfiles.of(*group) for group in by_prompt(profiled).items()]
    others = {name: list(filter(None, texts)) for name, texts in collections.items()}
    gaps = {
        "Essays without a profile, which count only towards the tables of facts": (
            len(observations) - len(profiled)
        ),
        "Essays with a profile but no base score, which are left out of Table 3": sum(
            each.base_score is None for each in profiled
        ),
        f"Essays on prompts with fewer than {MIN_PROMPT_ESSAYS}, which have no correlations": (
            len(observations) - sum(map(len, by_prompt(observations).values()))
        ),
    }
    for name, texts in collections.items():
        gap = f"Texts of {name} without a profile, which are left out of Figure 1"
        gaps[gap] = len(texts) - len(others[name])
    return Study(
        essays=len(observations),
        shape=describe_shape("Essays", profiles) if profiles else None,
        collections=[describe_shape(name, texts) for name, texts in others.items() if texts],
        correlations=[score_against_profile(sample) for sample in samples],
        augmentation=augment_base(samples),
        facts=describe_fact_use(observations),
        notes=[
            *(f"{gap}: {count:,}." for gap, count in gaps.items() if count),
            *(f"No text in {name} has a profile." for name, texts in others.items() if not texts),
        ],
    )
