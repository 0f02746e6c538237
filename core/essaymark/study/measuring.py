"""Taking a study's measurements of texts."""

from collections import Counter
from collections.abc import Sequence
from functools import partial

from essaymark.analysis import Analysis
from essaymark.association import profile
from essaymark.essays import Essay
from essaymark.facts import build_queries, check_facts, named_entities
from essaymark.knowledge import Knowledge
from essaymark.parallel import map_batches
from essaymark.progress import Progress
from essaymark.results import Profile
from essaymark.scorer import Scorer
from essaymark.scoring.groups import WORD_ASSOCIATION
from essaymark.scoring.prompt_scorer import SCORE
from essaymark.study.observations import FactCounts, Observation
from essaymark.training.ratings import RatedEssay

NO_PROMPT = "all essays"


def observe(
    essays: Sequence[RatedEssay],
    knowledge: Knowledge,
    base: Scorer | None,
    jobs: int,
    progress: Progress,
) -> list[Observation]:
    """Of each essay whole, as the papers did. With no `base`, essays bring their own base score."""
    observations = []
    for _, observation in map_batches(partial(_observe, knowledge, base), essays, jobs):
        observations.append(observation)
        progress("Measuring essays", len(observations), len(essays))
    return observations


def profile_collection(
    name: str, texts: Sequence[str], knowledge: Knowledge, jobs: int, progress: Progress
) -> list[Profile]:
    def profiles(batch: list[str]) -> list[Profile | None]:
        return [_profile(analysis, knowledge) for analysis in Scorer.analyse(batch)]

    found = []
    for done, (_, each) in enumerate(map_batches(profiles, texts, jobs), 1):
        found.append(each)
        progress(f"Measuring {name}", done, len(texts))
    return [each for each in found if each]


def _observe(
    knowledge: Knowledge, base: Scorer | None, batch: list[RatedEssay]
) -> list[Observation]:
    analyses = Scorer.analyse([rated.essay.text for rated in batch])
    return [
        Observation(
            essay_id=rated.essay.essay_id,
            prompt_id=rated.essay.prompt_id or NO_PROMPT,
            score=rated.ratings[SCORE],
            base_score=_base_score(base, rated.essay, analysis) if base else rated.essay.base_score,
            words=len(analysis.word_indices),
            profile=_profile(analysis, knowledge),
            facts=_fact_counts(analysis, knowledge),
        )
        for rated, analysis in zip(batch, analyses, strict=True)
    ]


def _base_score(scorer: Scorer, essay: Essay, analysis: Analysis) -> float | None:
    """The model's score as it would be without the profile, which is what is on trial."""
    result = scorer.score_analysed(essay, analysis)
    if result.raw_score is None:
        return None
    return result.raw_score - result.contributions.get(WORD_ASSOCIATION, 0)


def _profile(analysis: Analysis, knowledge: Knowledge) -> Profile | None:
    return None if knowledge.pairs is None else profile(analysis, knowledge.pairs)


def _fact_counts(analysis: Analysis, knowledge: Knowledge) -> FactCounts:
    repositories = [] if knowledge.extractions is None else [knowledge.extractions]
    facts = check_facts(analysis, repositories)
    counts = {"entities": facts.entities, "queries": facts.queries}
    if repositories:
        counts |= {"matched": facts.matched, "filtered": facts.filtered}
    paths = Counter(query.path for query in build_queries(analysis))
    return FactCounts(len(named_entities(analysis)), counts, dict(paths))
