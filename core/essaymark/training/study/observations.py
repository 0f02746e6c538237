"""What a study measures in each text."""

from collections import Counter
from collections.abc import Sequence
from functools import partial

from msgspec import Struct
from msgspec.structs import replace

from essaymark.analysis import Analysis
from essaymark.association import profile
from essaymark.errors import InputError
from essaymark.facts import check_facts
from essaymark.facts.counts.queries import build_queries
from essaymark.facts.syntax.entities import named_entities
from essaymark.knowledge import Knowledge
from essaymark.measure.measurer import with_analyses
from essaymark.model.card import SCORE
from essaymark.model.groups import WORD_ASSOCIATION
from essaymark.records.essays import Essay
from essaymark.records.prompts import usual_spellings
from essaymark.records.results import Profile, Result
from essaymark.scorer import Scorer
from essaymark.system.processes import Progress, map_batches
from essaymark.training.data import RatedFile, UnusedRow

MIN_PROMPT_ESSAYS = 10
"""A prompt with fewer has no correlations of its own."""

NO_PROMPT = "all essays"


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


def observe(
    file: RatedFile, knowledge: Knowledge, base: Scorer | None, jobs: int, progress: Progress
) -> tuple[list[StudiedEssay], list[UnusedRow]]:
    """Of each essay whole, as the papers did. With no `base`, essays bring their own base score."""
    rated = {each.essay.essay_id: each for each in file.essays}

    def measure(essays: Sequence[Essay], analyses: Sequence[Analysis]) -> list[StudiedEssay]:
        base_scores = [essay.base_score for essay in essays]
        if base:
            base_scores = list(map(_base_score, base.score_analysed(essays, analyses)))
        return list(map(observation, essays, analyses, base_scores))

    def observation(essay: Essay, analysis: Analysis, base_score: float | None) -> StudiedEssay:
        return StudiedEssay(
            essay_id=essay.essay_id,
            prompt_id=essay.prompt_id or NO_PROMPT,
            score=rated[essay.essay_id].ratings[SCORE],
            base_score=base_score,
            words=len(analysis.word_indices),
            profile=_profile(analysis, knowledge),
            facts=_fact_counts(analysis, knowledge),
        )

    observations, essays, left_out = [], [], list(file.left_out)
    usual = usual_spellings(each.essay.prompt_id or "" for each in file.essays)
    for each in file.essays:
        essay = replace(each.essay, prompt_id=usual[each.essay.prompt_id or ""] or None)
        reason = None
        if base:
            essay = base.model.card.placed(essay, base.prompts or {})
            reason = base.model.card.unlisted_prompt(essay, base.prompts or {})
        if reason:
            left_out.append(UnusedRow.of(each, reason))
        else:
            essays.append(essay)
    deep = bool(base and base.model.deep)
    measured = map_batches(partial(with_analyses, work=measure), essays, jobs, deep)
    for done, (essay, found) in enumerate(measured, 1):
        if found:
            observations.append(found)
        else:
            left_out.append(UnusedRow.of(rated[essay.essay_id], "essaymark failed to measure it"))
        progress("Measuring essays", done, len(essays))
    if not observations:
        first = "".join(f" Row {row.row}: {row.reason}." for row in left_out[:1])
        raise InputError(f"There is no essay with a score to study.{first}")
    return observations, left_out


def profile_collection(
    name: str, essays: Sequence[Essay], knowledge: Knowledge, jobs: int, progress: Progress
) -> list[Profile | None]:
    profiles = partial(with_analyses, work=lambda _, batch: [_profile(a, knowledge) for a in batch])
    found = []
    for done, (_, each) in enumerate(map_batches(profiles, essays, jobs), 1):
        found.append(each)
        progress(f"Measuring {name}", done, len(essays))
    return found


def _base_score(result: Result) -> float | None:
    """The model's score as it would be without the profile, which is what is on trial."""
    if result.raw_score is None:
        return None
    return result.raw_score - result.contributions.get(WORD_ASSOCIATION, 0)


def _profile(analysis: Analysis, knowledge: Knowledge) -> Profile | None:
    return None if knowledge.pairs is None else profile(analysis, knowledge.pairs)


def _fact_counts(analysis: Analysis, knowledge: Knowledge) -> FactCounts:
    facts = check_facts(analysis, knowledge.extractions).facts
    counts = {"entities": facts.entities, "queries": facts.queries}
    if knowledge.extractions is not None:
        counts |= {"matched": facts.matched, "filtered": facts.filtered}
    paths = Counter(query.path for query in build_queries(analysis))
    return FactCounts(len(named_entities(analysis)), counts, dict(paths))
