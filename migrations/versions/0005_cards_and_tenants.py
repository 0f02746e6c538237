"""Tenants, models' cards, the engines that scored each run, and the rules of each fingerprint."""

import math
import zlib
from typing import Any

import msgspec
import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"

# What 0.1.0 wrote. It is spelt out here, since the code that read it has moved on.
MODEL_HEADER = b"essaymark model\n\x01"
FINGERPRINT_RULES = "572728610"

OWNED = ("keys", "administrations", "model_names", "tombstones")
FIRST_TENANTS = "INSERT INTO tenants (id, name) VALUES (0, ''), (1, 'default')"
SCORED_BY_FIRST_RELEASE = """
UPDATE runs SET engines = '{0.1.0}' WHERE EXISTS
    (SELECT FROM results WHERE run_id = runs.id AND status IN ('scored', 'unscorable'))
"""
ONE_RESULT_PER_PROMPT = """
SELECT document FROM results JOIN (
    SELECT DISTINCT ON (run_id, prompt_id) run_id, essay_key FROM standings
    WHERE status = 'scored' AND run_id IN (SELECT id FROM runs WHERE model_version = :version)
) AS chosen USING (run_id, essay_key)
"""


def upgrade() -> None:
    _add_tenants()

    op.add_column("models", sa.Column("card", sa.Text))
    _fill_cards(op.get_bind())
    op.alter_column("models", "card", nullable=False)

    engines = sa.Column("engines", sa.ARRAY(sa.Text), nullable=False, server_default="{}")
    op.add_column("runs", engines)
    op.execute(SCORED_BY_FIRST_RELEASE)

    rules = sa.Column("rules", sa.BigInteger, nullable=False, server_default=FINGERPRINT_RULES)
    op.add_column("fingerprints", rules)
    op.alter_column("fingerprints", "rules", server_default=None)


def downgrade() -> None:
    op.drop_column("fingerprints", "rules")
    op.drop_column("runs", "engines")
    op.drop_column("models", "card")
    if op.get_bind().scalar(sa.text("SELECT count(*) FROM tenants WHERE id > 1")):
        raise RuntimeError("Without tenants, every key would see everything. Erase them first.")
    for table in OWNED:
        op.drop_column(table, "tenant_id")
    op.drop_table("tenants")
    _make_names_unique()


def _add_tenants() -> None:
    op.create_table(
        "tenants",
        sa.Column("id", sa.Integer, sa.Identity(start=2, minvalue=0), primary_key=True),
        sa.Column("name", sa.Text, nullable=False, unique=True),
        sa.Column("retention_days", sa.Double),
        sa.Column(
            "created_at", sa.DateTime(timezone=True), nullable=False, server_default=sa.func.now()
        ),
        sa.Column("served_at", sa.DateTime(timezone=True)),
    )
    op.execute(FIRST_TENANTS)
    for table in OWNED:
        # An administration's essays have no foreign keys, so it must never go by cascade.
        cascade = None if table == "administrations" else "CASCADE"
        owner = sa.ForeignKey("tenants.id", ondelete=cascade)
        column = sa.Column("tenant_id", sa.Integer, owner, nullable=False, server_default="1")
        op.add_column(table, column)
        op.alter_column(table, "tenant_id", server_default=None)
    op.execute("UPDATE model_names SET tenant_id = 0 WHERE name = 'starter'")
    op.drop_index("keys_live_name_idx")
    op.drop_constraint("administrations_name_key", "administrations")
    op.drop_constraint("model_names_pkey", "model_names")
    op.drop_constraint("tombstones_pkey", "tombstones")
    _make_names_unique("tenant_id")


def _make_names_unique(*within: str) -> None:
    live = "revoked_at IS NULL"
    name = [*within, "name"]
    op.create_index("keys_live_name_idx", "keys", name, unique=True, postgresql_where=live)
    op.create_unique_constraint(f"administrations_{'_'.join(name)}_key", "administrations", name)
    op.create_primary_key("model_names_pkey", "model_names", name)
    op.create_primary_key("tombstones_pkey", "tombstones", [*within, "digest"])


def _fill_cards(connection: sa.Connection) -> None:
    read = sa.text("SELECT content, description FROM models WHERE version = :version")
    write = sa.text("UPDATE models SET card = :card WHERE version = :version")
    for version in connection.scalars(sa.text("SELECT version FROM models")).all():
        content, description = connection.execute(read, {"version": version}).one()
        card = _described(description)
        try:
            card |= _from_file(content, card)
        except (zlib.error, ValueError, LookupError, TypeError, AttributeError):
            results = connection.scalars(sa.text(ONE_RESULT_PER_PROMPT), {"version": version})
            card |= _from_results([msgspec.json.decode(each) for each in results], card)
        connection.execute(write, {"version": version, "card": msgspec.json.encode(card).decode()})


def _described(description: dict[str, Any]) -> dict[str, Any]:
    defaults = {"kind": "default", "generic": False, "notes": [], "traits": []}
    defaults |= {"pairs": None, "extractions": None}
    scorers = {
        each["prompt_id"] or "": {"scale": each["scale"], "traits": each["traits"], "summary": None}
        for each in description.get("scorers", ())
    }
    known = {name: description.get(name, default) for name, default in defaults.items()}
    return {"format": 1, **known, "scorers": scorers}


def _from_file(content: bytes, card: dict[str, Any]) -> dict[str, Any]:
    if not content.startswith(MODEL_HEADER):
        raise ValueError("not a model of format 1")
    model = msgspec.msgpack.decode(zlib.decompress(content[len(MODEL_HEADER) :]))
    scorers, additions = {}, set()
    for prompt_id, scorer in model["scorers"].items():
        summary = scorer["summary"]
        summary["features"] = {
            name: moments
            for name, moments in summary["features"].items()
            if all(map(math.isfinite, moments))
        }
        scorers[prompt_id] = card["scorers"][prompt_id] | {"summary": summary}
        additions.update(scorer["targets"]["score"]["regressions"][0]["additions"])
    base = next(iter(model["scorers"].values()))["targets"]["score"]["base"]
    knowledge = [group for group in ("word_association", "facts") if group in additions]
    groups = ["intercept", *base.get("means", ["base_score"]), *knowledge]
    return {"prompts": model["prompts"], "groups": groups, "scorers": scorers}


def _from_results(results: list[dict[str, Any]], card: dict[str, Any]) -> dict[str, Any]:
    """Results show an unreadable model's groups, and the scales of the prompts that it kept."""
    groups = dict.fromkeys(group for result in results for group in result["contributions"])
    prompts = {
        result["prompt_id"]: {"prompt_id": result["prompt_id"], **result["scale"]}
        for result in results
        if result["prompt_id"] and card["generic"]
    }
    return {"prompts": prompts, "groups": list(groups), "salvaged": True}
