"""From rated essays to a model: what `essaymark train` does."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

from essaymark.errors import ModelError
from essaymark.knowledge import Knowledge, open_pack
from essaymark.progress import Progress, silent
from essaymark.prompts import Prompt
from essaymark.scorer import Scorer
from essaymark.scoring.groups import WORD_ASSOCIATION
from essaymark.scoring.measurer import Measurer
from essaymark.training.calibration import calibrate
from essaymark.training.examples import Example, lessons_of, measure_essays
from essaymark.training.fitting import fit
from essaymark.training.outcome import Training
from essaymark.training.ratings import LeftOut, RatedEssay, RatedFile
from essaymark.training.recipe import Recipe
from essaymark.training.scales import check_counts, settle_scales

REASONS_SHOWN = 3


class Trainer:
    def __init__(self, recipe: Recipe) -> None:
        self._recipe = recipe
        self._generic = Scorer(recipe.calibrate, recipe.pack) if recipe.calibrate else None
        if self._generic:
            self._measurer = self._generic.measurer
        else:
            knowledge = open_pack(recipe.pack)
            pairs = None if WORD_ASSOCIATION in recipe.without else knowledge.pairs
            self._measurer = Measurer(Knowledge(pairs, knowledge.extractions))

    def train(self, file: RatedFile, jobs: int = 1, progress: Progress = silent) -> Training:
        essays, left_out = [], list(file.left_out)
        needs_base = (self._recipe.calibrate or self._recipe).kind == "base_score"
        for rated in file.essays:
            if needs_base and rated.essay.base_score is None:
                left_out.append(LeftOut.of(rated, "the base score is empty"))
            else:
                essays.append(rated)
        with _explained_by(left_out):
            settle_scales(essays, self._recipe)  # Bad ratings should fail before the long work.
        return self.fit([*left_out, *self.measure(essays, jobs, progress)], progress)

    def measure(
        self, essays: Sequence[RatedEssay], jobs: int = 1, progress: Progress = silent
    ) -> Iterator[Example | LeftOut]:
        return measure_essays(essays, self._measurer, self._prompt, jobs, progress)

    def fit(self, measured: Sequence[Example | LeftOut], progress: Progress = silent) -> Training:
        examples = [each for each in measured if isinstance(each, Example)]
        left_out = [each for each in measured if isinstance(each, LeftOut)]
        with _explained_by(left_out):
            check_counts([example.rated for example in examples], self._recipe)
        # An unscorable essay's rating still shows how far the scale reaches.
        rated = [each.rated for each in measured if each.rated]
        lessons = lessons_of(examples, settle_scales(rated, self._recipe), self._recipe)
        if self._generic:
            return Training(*calibrate(lessons, self._generic, self._recipe), left_out)
        return Training(*fit(lessons, self._measurer, self._recipe, progress), left_out)

    def _prompt(self, prompt_id: str | None) -> Prompt | None:
        return self._recipe.prompts.get(prompt_id or "")


@contextmanager
def _explained_by(left_out: Iterable[LeftOut]) -> Iterator[None]:
    """Adds to a complaint about too few essays why the others could not be used."""
    try:
        yield
    except ModelError as error:
        reasons = Counter(each.reason for each in left_out).most_common(REASONS_SHOWN)
        details = "".join(f" Left out because {reason}: {count:,}." for reason, count in reasons)
        raise ModelError(f"{error}{details}") from error
