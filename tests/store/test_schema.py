from concurrent.futures import ThreadPoolExecutor

import pytest
from alembic import command
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import inspect, text

from essaymark.errors import InputError, UnavailableError
from essaymark.model import STARTERS
from essaymark_store import bootstrap, schema, tables
from essaymark_store.database import transaction

FIRST_SCHEMA_ROWS = """
INSERT INTO models VALUES ('v', '{}', '');
INSERT INTO administrations (name) VALUES ('spring');
INSERT INTO runs (administration_id, number, model_name, model_version) VALUES (1, 1, 'm', 'v');
INSERT INTO essays (administration_id, essay_id, revision, text) VALUES (1, '007', 1, 'Kept.');
INSERT INTO results (run_id, essay_key, priority, text_bytes) VALUES (1, 1, 2, 5);
"""
WHAT_IS_KEPT = "SELECT essay_id, text, status, queued FROM essays, results, runs"


def test_the_migrations_build_exactly_the_tables_that_the_code_defines(database_url):
    with transaction(database_url) as connection:
        context = MigrationContext.configure(connection, opts={"compare_server_default": True})
        assert compare_metadata(context, tables.metadata) == []


def test_file_names_give_the_same_order_as_alembic(database_url):
    with transaction(database_url) as connection:
        scripts = ScriptDirectory.from_config(schema.alembic_config(connection))
    assert tuple(each.revision for each in scripts.walk_revisions())[::-1] == schema.revisions()


def test_essays_survive_every_upgrade_and_downgrade(empty_database_url):
    first, *later = schema.revisions()
    with transaction(empty_database_url) as connection:
        config = schema.alembic_config(connection)
        command.upgrade(config, first)
        connection.execute(text(FIRST_SCHEMA_ROWS))
        steps = [(command.upgrade, "+1")] * len(later) + [(command.downgrade, "-1")] * len(later)
        for move, step in steps:
            move(config, step)
            assert connection.execute(text(WHAT_IS_KEPT)).all() == [("007", "Kept.", "queued", 1)]
        command.downgrade(config, "base")
        assert inspect(connection).get_table_names() == ["alembic_version"]
        command.upgrade(config, "head")


def test_hosts_that_start_together_prepare_the_database_once(empty_database_url):
    with ThreadPoolExecutor() as pool:
        list(pool.map(bootstrap.prepare, [empty_database_url] * 2))
    with transaction(empty_database_url) as connection:
        bootstrap.check_prepared(connection)
        assert connection.scalar(text("SELECT count(*) FROM models")) == len(STARTERS)


def test_a_database_from_a_later_release_is_refused(database_url):
    with transaction(database_url) as connection:
        connection.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(InputError, match="Upgrade essaymark"):
        schema.migrate(database_url)


def test_a_bad_url_is_refused_without_repeating_its_password(database_url):
    with pytest.raises(InputError) as refusal:
        schema.migrate("mysql://me:hunter2@nowhere")
    assert "hunter2" not in str(refusal.value)
    with pytest.raises(UnavailableError, match="does not exist"):
        schema.migrate(f"{database_url}_absent")
