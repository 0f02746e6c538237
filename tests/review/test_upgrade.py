"""What release 0.1 stored of a review is whole after the upgrade."""

import json

from alembic import command
from sqlalchemy import text

from essaymark.model import Model
from essaymark.service.review.documents import NewRating
from essaymark_store import essays, keys, runs, schema
from essaymark_store.database import transaction
from essaymark_store.review import assignments, concerns, corrections, ratings
from essaymark_store.tenants import DEFAULT
from tests.releases.released import RELEASES

# `Ann` and `ann` have settled a discrepancy in one essay. Another is overridden and has a welfare
# advisory, and a third is held by `ann`.
RELEASED_ROWS = """
INSERT INTO keys (name, role, digest) VALUES
    ('Ann', 'rater', '1'), ('ann', 'rater', '2'), ('office', 'admin', '3');
INSERT INTO administrations (name) VALUES ('spring');
INSERT INTO policies VALUES (1, '{"kind": "confirmatory"}');
INSERT INTO runs (administration_id, number, model_name, model_version)
    SELECT 1, 1, 'starter', version FROM models;
INSERT INTO essays (administration_id, essay_id, revision, text) VALUES
    (1, 'twice', 1, 'A'), (1, 'sad', 1, 'B'), (1, 'held', 1, 'C');
INSERT INTO results (run_id, essay_key, priority, text_bytes, status, document)
    SELECT 1, id, 2, 1, 'scored', json_build_object('essay_id', essay_id, 'status', 'scored')
    FROM essays;
INSERT INTO ratings (essay_key, rater, trait, score) VALUES (1, 'Ann', '', 6), (1, 'ann', '', 5);
INSERT INTO standings (essay_key, run_id, administration_id, essay_id, status, score, raw_score,
    advisories, flagged, final_score, final_basis, priority, sampled, first_rating, within_share)
VALUES (1, 1, 1, 'twice', 'scored', 2, 2, '{}', false, 5.5, 'raters', 0, false, 6, false),
    (2, 1, 1, 'sad', 'scored', 2, 2, '{welfare}', true, 3.14, 'override', 0, false, NULL, false);
INSERT INTO changes (essay_key, cause, "by", reason, previous_basis, final_score, final_basis)
VALUES (1, 'rating', 'Ann, ann', NULL, 'awaiting_rater', 5.5, 'raters'),
    (2, 'override', 'office', 'Appeal', 'awaiting_rater', 3.14, 'override');
INSERT INTO assignments (essay_key, rater, expires_at) VALUES (3, 'ann', now() + interval '2 days');
"""


def test_released_ratings_overrides_and_holds_are_whole_and_can_be_put_right(empty_database_url):
    starter = Model.read(RELEASES[0] / "starter.model")
    with transaction(empty_database_url) as connection:
        command.upgrade(schema.alembic_config(connection), "0004")
        model = {"version": starter.version, "content": starter.to_bytes()}
        model["about"] = json.dumps(starter.describe())
        connection.execute(text("INSERT INTO models VALUES (:version, :about, :content)"), model)
        connection.exec_driver_sql(RELEASED_ROWS)
    schema.migrate(empty_database_url)

    with transaction(empty_database_url) as connection:
        run = runs.current(connection, DEFAULT, "spring")

        def history(essay_id):
            found = essays.history(connection, DEFAULT, essay_id, "spring")
            return found, found.results[0].result.final_score

        twice, final = history("twice")
        assert [(each.rater, each.score) for each in twice.ratings] == [("Ann", 6), ("ann", 5)]
        assert (final, twice.events[0].by, twice.events[0].key) == (5.5, "Ann, ann", None)
        again = [NewRating("twice", "ann", 5), NewRating("twice", "Ann", 6)]
        assert ratings.add(connection, run, again, "office").duplicate == 2
        corrections.void(connection, run, "twice", "ann", "One person", "office")
        twice, final = history("twice")
        assert ([each.ended for each in twice.ratings], final) == ([None, "void"], None)

        (closed,) = concerns.close(connection, run, "sad", "Referred last term", "office")
        sad, final = history("sad")
        assert (closed.raised_by, final, [each.key for each in sad.events]) == (
            None,
            3.14,
            ["office"],
        )

        held = assignments.held_by(connection, keys.by_name(connection, DEFAULT, "ann"), None)
        assert [each.essay_id for each in held] == ["held"]
