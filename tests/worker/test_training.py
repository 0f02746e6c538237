from functools import partial

import pytest
import redis
from msgspec.structs import replace
from sqlalchemy import func, update

from essaymark.errors import ConflictError, InputError
from essaymark.records.prompts import Scale
from essaymark.training.administration import rated_file
from essaymark.training.data import Recipe, settle_scales
from essaymark_store import keys, models, trainings
from essaymark_store.tenants import DEFAULT
from essaymark_store.trainings import TrainingRequest
from essaymark_worker.supervision import SideProcess
from tests.rated_essays import rated_essays
from tests.real_stack import until
from tests.review.programme import Programme, outcome

CALIBRATION = TrainingRequest(
    name="ours", administrations=("spring",), calibrate="starter", by=("Name",)
)


@pytest.fixture
def start(api, call):
    """Starts a job on 36 rated essays, of which the first six are flagged."""
    spring, rated = Programme(api, call), rated_essays(36, any_length=True)
    essays = [
        {"essay_id": each.essay.essay_id, "text": each.essay.text, "Name": f"Writer {n}"}
        for n, each in enumerate(rated)
    ]
    spring.post("essays", essays=essays)
    spring.finish({f"e{n}": outcome(3, *["off_topic"] * (n < 6)) for n in range(36)})
    spring.rate(*((each.essay.essay_id, "ann", each.ratings["score"]) for each in rated))
    return partial(call, trainings.start, call(keys.by_name, DEFAULT, "owner"))


def lapse(connection):
    connection.execute(update(trainings.trainings).values(free_at=func.now()))


def test_a_job_outlives_its_worker_and_redis_and_calibrates_on_typical_essays(
    start, call, engine, api_settings, monkeypatch
):
    for name in ("home", "database_url", "redis_url"):
        monkeypatch.setenv(f"ESSAYMARK_{name.upper()}", str(getattr(api_settings, name)))
    job = start(CALIBRATION)
    assert start(CALIBRATION).id == job.id
    assert call(trainings.claim, job.id, "one that dies", 60)
    assert call(trainings.next_due) == []
    call(lapse)
    broker = redis.Redis.from_url(api_settings.redis_url)
    process = SideProcess(engine, "essaymark_worker.training", trainings.next_due)
    look = partial(call, trainings.numbered, DEFAULT, job.id)
    try:
        process.tend()
        until(lambda: broker.keys("*training*"))
        broker.flushall()
        stages = set()
        until(lambda: stages.add(look().stage) or not look().is_pending)
    finally:
        process.stop()
    assert look().error is None
    assert (look().status, look().attempts, len(stages) > 1) == ("finished", 2, True)
    call(trainings.fail, "one that dies", "Too late.")
    model = call(models.named, DEFAULT, "ours")
    _, report = call(trainings.report_of, DEFAULT, model.version)
    assert (model.kind, report.evaluation.n, look().error) == ("calibrated", 30, None)
    assert "6 of 36 rated essays were flagged" in report.notes[1]
    assert [(g.name, g.n) for g in report.evaluation.subgroups[0].groups] == [
        ("Groups of under 5 essays", 30)
    ]
    with pytest.raises(ConflictError, match="already named"):
        start(CALIBRATION)


def test_a_job_that_keeps_killing_its_worker_fails(start, call):
    job = start(CALIBRATION)
    for attempt in range(trainings.MAX_ATTEMPTS + 1):
        taken = call(trainings.claim, job.id, f"lease {attempt}", 60)
        call(lapse)
    assert taken is None
    assert "cut off 3 times" in call(trainings.numbered, DEFAULT, job.id).error


def test_a_cancelled_job_loses_its_lease_and_registers_nothing(start, call):
    job = start(CALIBRATION)
    call(trainings.claim, job.id, "lease", 60)
    assert call(trainings.renew, "lease", 60, "Analysing essays", 1, 30)
    call(trainings.cancel, DEFAULT, job.id)
    assert not call(trainings.renew, "lease", 60, "Analysing essays", 2, 30)
    call(trainings.finish, "lease", b"", None)
    assert call(trainings.numbered, DEFAULT, job.id).status == "cancelled"


def test_an_error_names_the_essay_and_goes_when_that_is_deleted(start, api, call):
    texts = call(lambda connection: list(trainings.rated_essays(connection, call.run("spring"))))
    recipe = Recipe(scale=Scale(2, 5))
    with pytest.raises(InputError, match="Essay 'e0' has score 1, which is off") as refusal:
        settle_scales(rated_file(texts, [], [], recipe).essays, recipe)
    call(trainings.claim, start(CALIBRATION).id, "lease", 60)
    call(trainings.fail, "lease", str(refusal.value))
    assert len(call(trainings.recent, DEFAULT)) == 1
    api.delete("/v1/essays/e0")
    assert call(trainings.recent, DEFAULT) == []


def test_choices_that_cannot_work_are_refused_before_any_job(start, api, call):
    api.post("/v1/administrations/unrated/essays", json=[{"text": "Words."}]).raise_for_status()
    for choices, said in (
        ({"administrations": ("unrated",)}, "People have scored 0 essays"),
        ({"traits": ("voice",)}, "No essay has a rating for the trait 'voice'"),
        ({"without": ("facts",)}, "cannot leave out"),
    ):
        with pytest.raises(InputError, match=said):
            start(replace(CALIBRATION, **choices))
    assert call(trainings.recent, DEFAULT) == []
