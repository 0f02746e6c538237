"""What submitting a file would do, and first guesses at how to submit it.

The preview is the submission itself, rolled back, so the two cannot disagree.
"""

import copy
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import count
from pathlib import PurePosixPath

from msgspec import Struct
from msgspec.structs import replace
from sqlalchemy import (
    Connection,
    Text,
    literal_column,
    select,
    text,
)

from essaymark import files
from essaymark.errors import ChoiceError, EssaymarkError, InputError
from essaymark.files import EssayFile, EssayRow, Reading, Rejection, Source, Table
from essaymark.files.columns import NO_COLUMN
from essaymark.files.table import Notes, has_words, tidy
from essaymark.records.essays import MAX_ID_CHARACTERS, Essay
from essaymark.records.prompts import Prompt, label_key
from essaymark.service.protocol import FileReport, Receipt, RejectedRow
from essaymark_store import intake, models, receipts, resent, runs, tables
from essaymark_store.database import among
from essaymark_store.names import is_storable
from essaymark_store.review.ledger import Ledger
from essaymark_store.runs import Run
from essaymark_store.tables import administrations, essays
from essaymark_store.tenants import Caller
from essaymark_store.terms import Terms

ROWS_SHOWN = 5
CHARACTERS_SHOWN = 140
MOST_LISTED = 50
"""Of rejected rows, and of prompt IDs."""
MOST_EDITED = 40
"""Of prompts in one form."""


class Choices(Struct, frozen=True, kw_only=True):
    administration: str
    model: str | None = None
    reading: Reading = Reading()
    prompts: dict[str, Prompt] = {}
    replace: bool = False


class PromptUse(Struct, frozen=True):
    prompt_id: str | None
    essays: int
    matched: str | None
    """The ID of the prompt that describes it, given now, earlier or with the model."""


class Preview(Struct, kw_only=True):
    """What these choices would do. It is filled in as far as the file could be read."""

    choices: Choices
    joins: int | None = None
    """How many essays the administration holds, if it exists."""
    problem: str | None = None
    problem_option: str | None = None
    sheets: tuple[str, ...] = ()
    unsent_sheets: tuple[str, ...] = ()
    """Where several sheets hold essays, the file is kept until each has been sent."""
    columns: dict[str, str] = {}
    """Their names, each under what to choose it by. Documents have none."""
    rows: list[tuple[int, list[str]]] = []
    file: FileReport | None = None
    prompts: list[PromptUse] = []
    prompt_ids: int = 0
    accepted: int = 0
    replaced: int = 0
    duplicate: int = 0
    updated: int = 0
    rejected: int = 0
    rejected_rows: tuple[RejectedRow, ...] = ()
    notes: tuple[str, ...] = ()

    @property
    def prompts_to_edit(self) -> list[Prompt]:
        """Those that were given, and a bare one for each of the file's IDs that matches none."""
        bare: dict[str, Prompt] = {}
        for name in (use.prompt_id or "" for use in self.prompts if use.matched is None):
            bare.setdefault(label_key(name), Prompt(name))  # In its commonest spelling.
        return [*self.choices.prompts.values(), *bare.values()][:MOST_EDITED]

    def prompts_after(
        self, edited: Mapping[str, Prompt], from_file: Mapping[str, Prompt]
    ) -> dict[str, Prompt]:
        """One that is left bare is not given. A file's take the place of any with their IDs."""
        replaced = set(map(label_key, from_file))
        return {
            name: prompt
            for name, prompt in {**self.choices.prompts, **edited}.items()
            if label_key(name) not in replaced
            and (prompt != Prompt(name) or prompt == self.choices.prompts.get(name))
        } | dict(from_file)


def tried(
    connection: Connection,
    key: Caller,
    source: Source,
    choices: Choices,
    agreed: Preview | None = None,
) -> tuple[Receipt | None, Preview]:
    """Submit the file, and roll that back unless it does no more than what was `agreed` to."""
    preview = Preview(choices=choices)
    with connection.begin_nested() as trial:
        receipt = _submit(connection, key, source, preview)
        if agreed and receipt and receipt.number and not _surprises(preview, agreed):
            return receipt, preview
        trial.rollback()
    return None, preview


def settled(
    connection: Connection, key: Caller, source: Source, choices: Choices, seen: Preview
) -> Choices:
    """With the administration's own spelling, and its columns if it is newly named."""
    before, reading = seen.choices, choices.reading
    if reading.sheet != before.reading.sheet:
        reading = Reading(
            sheet=reading.sheet, encoding=reading.encoding, prompt_id=reading.prompt_id
        )
    name = intake.spelt_as_stored(connection, key.tenant_id, choices.administration)
    if run := runs.find(connection, key.tenant_id, name):
        if name != before.administration or reading.sheet != before.reading.sheet:
            reading = _remembered(connection, run, source, reading)
        if name != before.administration:
            choices = replace(choices, model=run.model_name)
    model = choices.model or models.to_offer(connection, key.tenant_id)[0]
    return replace(choices, administration=name, reading=reading, model=model)


def guessed(connection: Connection, key: Caller, source: Source, run: Run | None) -> Choices:
    if run := run or _holder(connection, key, source):
        reading = _remembered(connection, run, source, Reading())
        return Choices(administration=run.administration, model=run.model_name, reading=reading)
    stem = " ".join(PurePosixPath(source.name.removesuffix(".gz")).stem[:100].split()) or "Essays"
    names = (f"{stem} ({number})" if number > 1 else stem for number in count(1))
    spelt = (intake.spelt_as_stored(connection, key.tenant_id, name) for name in names)
    free = next(name for name in spelt if not runs.find(connection, key.tenant_id, name))
    return Choices(administration=free, model=models.to_offer(connection, key.tenant_id)[0])


def _surprises(now: Preview, seen: Preview) -> bool:
    """Whether it would reject or replace more than was shown, or join what it was not shown to."""
    elsewhere = seen.joins is None or now.choices.administration != seen.choices.administration
    more = now.rejected > seen.rejected or now.replaced > seen.replaced
    return more or (now.joins is not None and elsewhere)


class _CountedFile(EssayFile):
    prompt_ids: Counter[str | None]

    def __iter__(self) -> Iterator[EssayRow | Rejection]:
        self.prompt_ids = Counter()
        for row in super().__iter__():
            sent = row.essay if isinstance(row, EssayRow) else row
            self.prompt_ids[sent.prompt_id] += 1
            yield row


def _submit(
    connection: Connection, key: Caller, source: Source, preview: Preview
) -> Receipt | None:
    """Fills in the preview as it goes. After None, the caller must roll back."""
    choices = preview.choices
    run = runs.find(connection, key.tenant_id, choices.administration)
    preview.joins = runs.total(connection, run) if run else None
    # The name may have moved on to another version since the run began.
    model = None if run and choices.model == run.model_name else choices.model
    terms = Terms(model=model, prompts=choices.prompts, replace=choices.replace, by=key.name)
    try:
        table = files.essay_table(source, choices.reading)
        _show(table, preview)
        rows = _CountedFile(source, table, choices.reading)
        preview.file = rows.report()
        receipt = intake.submit(connection, key.tenant_id, choices.administration, rows, terms)
    except EssaymarkError as error:
        preview.problem = str(error).encode(errors="replace").decode()
        if isinstance(error, ChoiceError):
            preview.problem_option = error.option
            preview.sheets = error.choices if error.option == "sheet" else preview.sheets
        return None
    preview.file, preview.notes = receipt.file, receipt.notes
    preview.accepted, preview.duplicate = receipt.accepted, receipt.duplicate
    preview.replaced, preview.updated = len(receipt.replaced), len(receipt.updated)
    preview.rejected, preview.rejected_rows = len(receipt.rejected), receipt.rejected[:MOST_LISTED]
    _match_prompts(connection, key, preview, rows.prompt_ids)
    return receipt


def _show(table: Table, preview: Preview) -> None:
    def cut(cell: str) -> str:
        start = tidy(cell)
        return f"{start[:CHARACTERS_SHOWN]}…" if len(cell) > CHARACTERS_SHOWN else start

    preview.sheets = table.sheets
    if table.has_columns:
        preview.columns = {_chosen_by(table, name): name for name in table.columns}
    preview.rows = [(row.number, list(map(cut, row.cells))) for row in table.head[:ROWS_SHOWN]]


def _chosen_by(table: Table, column: str) -> str:
    index = table.columns.index(column)
    return column if table.matches(column) == [index] else str(index + 1)


def _match_prompts(
    connection: Connection, key: Caller, preview: Preview, found: Counter[str | None]
) -> None:
    choices = preview.choices
    if run := runs.find(connection, key.tenant_id, choices.administration):
        ledger = Ledger(connection, run)
        model, given = ledger.model, ledger.prompts
    else:
        version = models.named(connection, key.tenant_id, choices.model or models.STARTER).version
        model, given = models.card(connection, version), choices.prompts
    for prompt_id, uses in found.most_common(MOST_LISTED):
        meant = model.placed(Essay("", "", prompt_id), given).prompt_id
        prompt = model.prompt(meant, given)
        preview.prompts.append(PromptUse(prompt_id, uses, prompt.prompt_id if prompt else None))
    preview.prompt_ids = len(found)


def _holder(connection: Connection, key: Caller, source: Source) -> Run | None:
    """The latest administration to hold one of the file's first essays: it has been mended."""
    try:
        rows = files.essay_table(source, Reading()).head
    except InputError:
        return None
    cells = {cell for row in rows for cell in row.cells if is_storable(cell)}
    hashes = [resent.text_hash(cell) for cell in cells if has_words(cell)]
    ids = [cell.strip() for cell in cells if len(cell) <= MAX_ID_CHARACTERS]
    holders = select(essays.c.administration_id).where(
        essays.c.administration_id == administrations.c.id,
        among(literal_column(tables.TEXT_HASH, Text), hashes),
    )
    named = holders.where(among(essays.c.essay_id, ids)).exists()
    made = holders.where(text(f"essay_id ~ '{tables.MADE_ID}'")).exists()
    query = select(administrations.c.name).where(administrations.c.tenant_id == key.tenant_id)
    name = connection.scalar(
        query.where(named | made).order_by(administrations.c.id.desc()).limit(1)
    )
    return runs.find(connection, key.tenant_id, name) if name else None


def _remembered(connection: Connection, run: Run, source: Source, reading: Reading) -> Reading:
    """The columns of the administration's last file, where this one has them and none is chosen.

    One that would be found anyway stays unnamed, since naming it can change the IDs that are made.
    """
    last = receipts.page(connection, run).last_table()
    if last is None or reading.text or reading.id or reading.prompt:
        return reading
    with suppress(InputError):
        table = files.essay_table(source, reading)
        used = {"text": [last.text], "id": last.id, "prompt": [last.prompt] if last.prompt else []}
        if not all(column in table.columns for columns in used.values() for column in columns):
            return reading
        for option, columns in used.items():
            if _found(source, table, reading, option) != getattr(last, option):
                names = [_chosen_by(table, column or "") for column in columns] or [NO_COLUMN]
                reading = replace(reading, **{option: tuple(names) if option == "id" else names[0]})
    return reading


def _found(source: Source, table: Table, reading: Reading, option: str) -> object:
    table = copy.copy(table)
    table.notes = Notes()
    with suppress(InputError):
        return getattr(EssayFile(source, table, reading).report(), option)
    return NO_COLUMN
