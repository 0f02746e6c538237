import msgspec
import pytest
from alembic import command
from msgspec.structs import replace
from sqlalchemy import select, text, update

from essaymark import __version__
from essaymark.errors import ConflictError
from essaymark.measure.frozen import current_extractions
from essaymark.model import Model
from essaymark.model.card import ModelCard
from essaymark.records.essays import Essay
from essaymark.records.prompts import Prompt
from essaymark_cli import dumps
from essaymark_store import control, intake, models, queue, runs, schema, status, tables
from essaymark_store.broker import Broker
from essaymark_store.database import transaction
from essaymark_store.tenants import DEFAULT
from essaymark_store.terms import Terms
from essaymark_worker import sweeper
from tests.rated_essays import trained
from tests.releases.released import RELEASES
from tests.service import example_texts, model_file, rows


def forget_parsed_models():
    models.load.cache_clear()
    models._cards.clear()


@pytest.fixture
def spoilt(api, call, work):
    """An administration with a result, whose model's file has since been damaged."""
    call(models.add, DEFAULT, "ours", model_file())
    call(intake.submit_one, DEFAULT, Essay("e1", example_texts()[0]), "a", Terms(model="ours"))
    work()
    exported = api.get("/v1/administrations/a/results?format=csv").text
    ours = tables.models.c.version == call(models.named, DEFAULT, "ours").version
    call(lambda c: c.execute(update(tables.models).where(ours).values(content=b"damaged")))
    forget_parsed_models()
    yield exported
    forget_parsed_models()


def test_a_card_survives_being_stored():
    for model in (Model.read(), trained().model, trained(generic=True).model):
        assert msgspec.json.decode(msgspec.json.encode(model.card), type=ModelCard) == model.card


@pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)
def test_a_released_models_card_is_made_by_the_migration(release, empty_database_url):
    dumps.load(empty_database_url, release / "database.dump")
    schema.migrate(empty_database_url)
    with transaction(empty_database_url) as connection:
        stored = connection.execute(select(tables.models.c["card", "content"])).all()
    assert len(stored) >= 5
    for card, content in stored:
        migrated = msgspec.json.decode(card, type=ModelCard)
        # The card names the extractions that the file does; the store maps them as it pins a run.
        todays = current_extractions(migrated.extractions)
        assert (
            msgspec.structs.replace(migrated, extractions=todays) == Model.from_bytes(content).card
        )


def test_stored_results_are_read_exported_and_rated_without_the_file(api, spoilt):
    assert api.get("/v1/administrations/a/results?format=csv").text == spoilt
    assert api.get("/v1/administrations/a").json()["drift"][0]["essays"] == 1
    rating = {"ratings": [{"essay_id": "e1", "rater": "r", "score": 3}]}
    assert api.post("/v1/administrations/a/ratings", json=rating).json()["accepted"] == 1
    assert api.get("/v1/essays/e1/history").json()["ratings"][0]["score"] == 3


def test_an_unreadable_model_fails_its_own_essays_only_until_it_is_added_again(
    call, work, spoilt, engine, redis_url
):
    call(intake.submit, DEFAULT, "a", rows(2, "late"), Terms())
    call(intake.submit, DEFAULT, "b", rows(2), Terms(model="starter"))
    for _ in range(queue.MAX_ATTEMPTS):
        call(queue.claim, call.run("a"), "lost", seconds=-1, most=1, most_bytes=99)
        sweeper.sweep(engine, Broker(redis_url))
    assert call(status.of, call.run("a")).counts["failed"] == 1
    call(control.rescore, call.run("a"), Terms(prompts={"new": Prompt("new")}))
    work()
    assert call(status.of, call.run("a")).counts["failed"] == 3
    assert call(status.of, call.run("b")).counts["unscorable"] == 2

    call(models.add, DEFAULT, "ours", model_file())
    call(control.retry, call.run("a"), "owner")
    work()
    assert call(status.of, call.run("a")).counts["failed"] == 0


def test_the_migration_makes_cards_even_for_a_model_that_it_cannot_read(engine, call, spoilt):
    versions = {model.name: model.version for model in call(models.list_all, DEFAULT)}
    whole = call(models.card, versions["ours"])
    with engine.connect() as connection:  # Never committed, since other tests share the database.
        config = schema.alembic_config(connection)
        connection.begin()
        command.downgrade(config, "0004")
        command.upgrade(config, "head")
        forget_parsed_models()
        salvaged = models.card(connection, versions["ours"])
        assert salvaged.salvaged
        assert salvaged.notes == whole.notes
        assert {"intercept", "grammar", "facts"} <= set(salvaged.groups) <= set(whole.groups)
        assert salvaged.scale(None) == whole.scale(None)
        assert status.of(connection, runs.current(connection, DEFAULT, "a")).counts["scored"] == 1
        assert connection.scalar(select(tables.runs.c.engines)) == ["0.1.0"]
        with pytest.raises(ConflictError, match="damaged"):
            intake.submit(connection, DEFAULT, "a", rows(2), Terms())
        models.add(connection, DEFAULT, "ours", model_file())
        assert models.card(connection, versions["ours"]) == whole


@pytest.mark.parametrize("kind", ["pairs", "extractions"])
def test_a_model_whose_knowledge_workers_lack_is_not_registered(call, kind):
    content = replace(Model.read(), **{kind: "0123"}).to_bytes()
    with pytest.raises(ConflictError, match=f"{kind} of version 0123.*knowledge load"):
        call(models.add, DEFAULT, "ours", content)
    assert "ours" not in [model.name for model in call(models.list_all, DEFAULT)]


def test_a_run_names_every_engine_that_scored_it(call, work):
    call(intake.submit, DEFAULT, "a", rows(1), Terms())
    work()
    assert call(status.of, call.run("a")).versions.engine == __version__
    call(lambda c: c.execute(text("UPDATE runs SET engines = '{0.0.9}'")))
    assert call(status.of, call.run("a")).versions.engine == "0.0.9"
    for count in (2, 3):
        call(intake.submit, DEFAULT, "a", rows(count), Terms())
        work()
    assert call(status.of, call.run("a")).versions.engine == f"0.0.9, {__version__}"
