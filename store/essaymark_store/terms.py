"""What a submission asks to be scored with, and how that becomes a run or joins one."""

from collections.abc import Iterable, Mapping

from msgspec import Struct
from sqlalchemy import Connection
from sqlalchemy.dialects.postgresql import insert

from essaymark.errors import ConflictError
from essaymark.evaluation.evaluate import natural_order
from essaymark.measure.frozen import current_extractions
from essaymark.model.card import ModelCard
from essaymark.records.prompts import Prompt, match_prompt
from essaymark_store import knowledge, models, runs, tables, tenants
from essaymark_store.names import check_name
from essaymark_store.review import listing
from essaymark_store.review.ledger import Ledger
from essaymark_store.runs import Pins, Run


class Terms(Struct, frozen=True, kw_only=True):
    model: str | None = None
    prompts: Mapping[str, Prompt] = {}
    pairs: str | None = None
    """A version of the pair counts, in the place of those that the model was trained with."""
    extractions: str | None = None
    replace: bool = False
    by: str = ""
    """The name of the key that asks, for the history."""


def open_run(
    connection: Connection, tenant_id: int, administration: str, terms: Terms
) -> tuple[Run, bool]:
    """The run that essays join, under the administration's lock, and whether both are new."""
    check_name("administration", administration)
    while (locked := runs.lock_administration(connection, tenant_id, administration)) is None:
        tenants.hold(connection, tenant_id)
        new = insert(tables.administrations).values(tenant_id=tenant_id, name=administration)
        connection.execute(new.on_conflict_do_nothing())
    run = runs.find(connection, tenant_id, administration)
    if run is None:
        name = terms.model or models.default_name(connection, tenant_id)
        pins = pin(connection, tenant_id, name, terms)
        return runs.start(connection, locked, 1, name, pins), True
    if terms.model and not runs.total(connection, run):
        # Every row so far was rejected, perhaps for the very reason that the model was wrong.
        pins = pin(connection, tenant_id, terms.model, terms)
        return runs.change(connection, run, model_name=terms.model, **pins.columns()), False
    _check_same_model(connection, run, terms)
    _card_to_score_with(connection, run.model_name, run.pins.model)
    return add_prompts(connection, run, terms.prompts), False


def pin(
    connection: Connection,
    tenant_id: int,
    model_name: str,
    terms: Terms,
    version: str | None = None,
) -> Pins:
    """`version` is the model's, where the name may have moved on since."""
    version = version or models.named(connection, tenant_id, model_name).version
    model = _card_to_score_with(connection, model_name, version)
    model.check_levels(terms.prompts)
    pins = Pins(
        version,
        terms.pairs or model.pairs,
        current_extractions(terms.extractions or model.extractions),
        runs.save_prompts(connection, terms.prompts),
    )
    if lack := knowledge.missing(connection, pins.pairs, pins.extractions):
        raise ConflictError(
            f"Scoring with {model_name!r} needs {lack}. Load the pack with `essaymark knowledge "
            "load PACK`, or name a version that is there."
        )
    return pins


def prompts_of(connection: Connection, run: Run) -> dict[str, Prompt]:
    """Those that the run was given, and those that its essays answer, however bare."""
    ledger = Ledger(connection, run)
    keys = {*ledger.prompts, *answered_prompts(connection, run)}
    held = {**ledger.model.prompts, **ledger.prompts}
    return {key: held.get(key) or Prompt(key) for key in sorted(keys, key=natural_order)}


def answered_prompts(connection: Connection, run: Run) -> set[str]:
    unnamed = models.card(connection, run.pins.model).scorer_key(None) or ""
    return {each or unnamed for each in listing.prompt_ids(connection, run)}


def _card_to_score_with(connection: Connection, model_name: str, version: str) -> ModelCard:
    card = models.card(connection, version)
    if card.salvaged:
        raise ConflictError(
            f"The database's copy of model {model_name!r} (version {version}) is damaged. Add the "
            "same file again with `essaymark models add`, or score with another model."
        )
    return card


def _check_same_model(connection: Connection, run: Run, terms: Terms) -> None:
    model = terms.model and models.named(connection, run.tenant_id, terms.model).version
    for kind, asked, pinned in (
        ("model", model, run.pins.model),
        ("pairs", terms.pairs, run.pins.pairs),
        ("extractions", *map(current_extractions, (terms.extractions, run.pins.extractions))),
    ):
        if asked and asked != pinned:
            raise ConflictError(
                f"{run.administration!r} is scored with model {run.model_name!r} ({kind} version "
                f"{pinned}), and essays that join it must be too, not with version {asked}. "
                "Name another administration, or move this one with `essaymark rescore`."
            )


def add_prompts(
    connection: Connection,
    run: Run,
    given: Mapping[str, Prompt],
    answered: Iterable[str | None] | None = None,
) -> Run:
    """A later wave may bring prompts, but none that would change an earlier essay's score.

    A run that is not current lacks later essays, so say which prompts its own have `answered`.
    """
    if not given:
        return run
    ledger = Ledger(connection, run)
    pinned, model = ledger.prompts, ledger.model
    model.check_levels(given)
    in_use = {**model.prompts, **pinned}
    # A program's prompts do not know of a rubric that has since been entered in the pages.
    new = {
        key: prompt
        for key, prompt in given.items()
        if key not in in_use or prompt not in (in_use[key], in_use[key].without_rubric())
    }
    if not new:
        return run
    answered = listing.prompt_ids(connection, run) if answered is None else answered
    if (clash := next((each for each in answered if match_prompt(each, new)), None)) is not None:
        raise ConflictError(
            f"Essays in {run.administration!r} already answer prompt {clash!r}, and were sent "
            "without this text, scale, levels or rubric. "
            "Use `essaymark rescore --prompts` to change it."
        )
    return runs.set_prompts(connection, run, {**pinned, **new})
