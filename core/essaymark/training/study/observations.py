"""What a study measures in each text."""

from msgspec import Struct

from essaymark.records.results import Profile

MIN_PROMPT_ESSAYS = 10
"""A prompt with fewer has no correlations of its own."""


class FactCounts(Struct, frozen=True):
    names: int
    """Every mention of a named entity."""
    characteristics: dict[str, int]
    """Section 8's counts; those that need extractions are missing if the pack has none."""
    paths: dict[str, int]


class StudiedEssay(Struct, frozen=True, kw_only=True):
    essay_id: str
    prompt_id: str
    score: float
    base_score: float | None
    words: int
    profile: Profile | None
    facts: FactCounts


def by_prompt(observations: list[StudiedEssay]) -> dict[str, list[StudiedEssay]]:
    """In order of first appearance; only the prompts with enough essays."""
    groups: dict[str, list[StudiedEssay]] = {}
    for observation in observations:
        groups.setdefault(observation.prompt_id, []).append(observation)
    return {prompt: group for prompt, group in groups.items() if len(group) >= MIN_PROMPT_ESSAYS}
