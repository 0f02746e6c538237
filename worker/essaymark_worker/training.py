"""Training a model on an administration's ratings, in a side worker that ends with its task."""

import os
from collections import Counter
from collections.abc import Sequence
from threading import Lock
from uuid import uuid4

import structlog
from sqlalchemy import Engine

from essaymark.errors import EssaymarkError
from essaymark.system import logs
from essaymark.system.processes import Progress
from essaymark.system.settings import read_settings
from essaymark.training import administration, report
from essaymark.training.data import RatedEssay, Recipe
from essaymark.training.trainer import Trainer
from essaymark_store import models, runs, trainings
from essaymark_store.database import create_engine, outage
from essaymark_store.trainings import TrainingJob
from essaymark_worker.scorers import ScorerCache
from essaymark_worker.supervision import serve

QUEUE = "training"
TASK = "essaymark.train_model"
NICENESS = 5
SMALLEST_GROUP = 5
INTERNAL_ERROR = "Training met an internal error. The workers' log has it."

log = structlog.get_logger()


class TrainingWorker:
    """It takes one job, so that a cancelled one stops at once and all memory is given back."""

    def __init__(self, engine: Engine, scorers: ScorerCache, lease_seconds: int) -> None:
        self._engine, self._scorers, self._lease_seconds = engine, scorers, lease_seconds
        self._lease = uuid4().hex
        self._progress: tuple[str, int, int | None] | None = None
        self._has_ended = False
        self._lock = Lock()

    def look(self) -> list[int] | None:
        """Renew the job's lease, or say which job to take. None once there is no more to do."""
        with self._lock, self._engine.begin() as connection:
            due = [] if self._progress else trainings.next_due(connection)
            at = None if self._has_ended else self._progress
            if at and trainings.renew(connection, self._lease, self._lease_seconds, *at):
                return []
            self._has_ended |= not due
            return None if self._has_ended else due

    def take(self, job_id: int) -> None:
        with self._lock:
            if self._progress or self._has_ended:
                return
            with self._engine.begin() as connection:
                job = trainings.claim(connection, job_id, self._lease, self._lease_seconds)
            if job is None:
                return
            self._note("Reading the ratings", 0, None)
        try:
            self._train(job, self._note)
        except Exception as error:
            if outage(error):
                raise  # The lease runs out, and the job starts again.
            is_ours = isinstance(error, EssaymarkError)
            # Our own messages can name an essay, so they stay out of the log.
            log.warning("training failed", job=job.id, exc_info=None if is_ours else error)
            with self._engine.begin() as connection:
                trainings.fail(connection, self._lease, str(error) if is_ours else INTERNAL_ERROR)
        finally:
            self._has_ended = True

    def _note(self, stage: str, done: int, total: int | None) -> None:
        self._progress = (stage, done, total)

    def _train(self, job: TrainingJob, progress: Progress) -> None:
        asked = job.request
        with self._engine.begin() as connection:
            sources = [runs.latest(connection, runs.by_id(connection, each)) for each in job.runs]
            texts = [text for run in sources for text in trainings.rated_essays(connection, run)]
            held = [
                prompt for run in sources for prompt in trainings.prompts_in_use(connection, run)
            ]
            generic = models.load(connection, job.pins.model) if asked.calibrate else None
        if asked.prompt_id:
            texts = administration.on_prompt(texts, asked.prompt_id)
        recipe = Recipe(
            kind=asked.kind,
            generic=asked.generic,
            deep=asked.deep,
            without=frozenset(asked.without),
            notes=(asked.note,) if asked.note else (),
            calibrate=generic,
        )
        recipe = administration.with_held_prompts(recipe, held, texts)
        rated = administration.rated_file(texts, asked.traits, asked.by, recipe)
        _pool_small_groups(rated.essays)
        progress("Loading the language models", 0, None)
        trainer = Trainer(recipe, knowledge=self._scorers.knowledge(job.pins))
        training = trainer.train(rated, progress=progress)
        progress("Writing the report", 0, None)
        on_ratings = list(administration.cautions(texts, asked.traits, recipe))
        kept = report.report_on(training, on_ratings)
        with self._engine.begin() as connection:
            trainings.finish(connection, self._lease, training.model.to_bytes(), kept)


def _pool_small_groups(essays: Sequence[RatedEssay]) -> None:
    """The report outlasts any deletion, so a column such as Name must carry no writer into it."""
    sizes = Counter(cell for each in essays for cell in each.subgroups.items())
    for each in essays:
        for column, group in each.subgroups.items():
            if group and sizes[column, group] < SMALLEST_GROUP:
                each.subgroups[column] = f"Groups of under {SMALLEST_GROUP} essays"


def main() -> None:
    os.nice(NICENESS)  # Scoring comes first.
    logs.configure()
    settings = read_settings()
    engine = create_engine(settings.require("database_url"))
    scorers = ScorerCache(engine, settings.home / "knowledge")
    worker = TrainingWorker(engine, scorers, settings.lease_seconds)
    serve(settings.require("redis_url"), QUEUE, TASK, lambda job, _: worker.take(job), worker.look)


if __name__ == "__main__":
    main()
