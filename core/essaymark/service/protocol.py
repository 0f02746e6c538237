"""The documents that the HTTP API replies with. The API writes them and the client reads them."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any, Literal, get_args
from uuid import UUID

from msgspec import Struct

from essaymark.records.results import Result, Versions
from essaymark.service.review.documents import (
    Change,
    Concern,
    Distribution,
    Drift,
    ReviewProgress,
    RowNumber,
    RunningAgreement,
    StoredRating,
)
from essaymark.service.review.policy import Policy

Role = Literal["admin", "client", "rater"]
EventType = Literal[
    "essay.finished", "essay.final_score_changed", "essay.welfare", "administration.finished"
]
EVENT_TYPES: tuple[EventType, ...] = get_args(EventType)

CALIBRATED = "), calibrated on "
"""Part of a note that every calibrated model carries."""

MAX_PAGE = 1000
"""The most results in one page or look-up."""

MAX_WAIT_SECONDS = 60
MAX_RETENTION_DAYS = 36_500


class RejectedRow(Struct, frozen=True):
    row: RowNumber
    reason: str
    essay_id: str | None = None


MADE_IDS_NOTE = "Rows with no ID of their own, which were given one"


class FileReport(Struct, frozen=True, kw_only=True):
    """How a file was read: its sheet, the columns in use, and what was left out or guessed."""

    name: str
    sheet: str | None = None
    sheets: tuple[str, ...] = ()
    """Every sheet that has cells."""
    header_row: int | None = None
    """None for JSON and for documents, which have none."""
    columns: tuple[str, ...] = ()
    text: str | None = None
    """None for documents, which are an essay each."""
    id: tuple[str, ...] = ()
    """Empty if IDs were made from the file and the row."""
    prompt: str | None = None
    base_score: str | None = None
    notes: tuple[str, ...] = ()

    def summary(self) -> str:
        source = f"sheet {self.sheet!r} of {self.name}" if self.sheet else self.name
        if self.text is None:
            return f"Read {source}: an essay from each document."
        uses: dict[str, Sequence[str | None]] = {
            "essays": [self.text],
            "IDs": self.id,
            "prompts": [self.prompt],
            "base scores": [self.base_score],
        }
        parts = [
            f"{what} from {' and '.join(map(_quoted, filter(None, names)))}"
            for what, names in uses.items()
            if any(names)
        ]
        made = [] if self.id else ["IDs made from the file and the row"]
        return f"Read {source}: {', '.join(parts + made)}."


def _quoted(column: str) -> str:
    return repr(column if len(column) <= 60 else f"{column[:50]}…")


class StoredRow(Struct, frozen=True, gc=False):
    """A row, and the ID under which the administration already held its essay."""

    row: int
    essay_id: str


class Receipt(Struct, frozen=True):
    """What became of each row of a submission: it is accepted, a duplicate, or rejected."""

    administration: str
    accepted: int
    duplicate: int
    rejected: tuple[RejectedRow, ...]
    duplicates: tuple[StoredRow, ...] = ()
    updated: tuple[StoredRow, ...] = ()
    """The duplicates that changed their essay's passed-through columns."""
    replaced: tuple[StoredRow, ...] = ()
    """The accepted rows that are new revisions."""
    file: FileReport | None = None
    notes: tuple[str, ...] = ()
    number: int | None = None
    """Of the copy that the administration keeps. None if no administration was made."""


class Part(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """Makes a list of essays one part of a larger submission, which has one kept receipt."""

    submission: UUID
    index: RowNumber
    """Rises from part to part, so that a part which is sent twice is counted once."""
    rows: tuple[RowNumber, ...] = ()
    """Each essay's row in the whole."""
    unnamed: tuple[RowNumber, ...] = ()
    """The rows whose ID the sender's reader made up."""
    rejected: tuple[RejectedRow, ...] = ()
    """Rows that the sender has turned away itself, for the record."""
    file: FileReport | None = None


class KeptReceipt(Struct, frozen=True):
    number: int
    received_at: datetime
    accepted: int
    duplicate: int
    updated: int
    rejected: int
    file: FileReport | None
    notes: tuple[str, ...]

    def summary(self) -> str:
        updated = f" ({self.updated:,} with columns updated)" if self.updated else ""
        return (
            f"{self.accepted:,} accepted, {self.duplicate:,} already there{updated}, "
            f"{self.rejected:,} rejected."
        )


class ReceiptPage(Struct, frozen=True):
    receipts: tuple[KeptReceipt, ...]
    next_cursor: str | None

    def last_table(self) -> FileReport | None:
        """How the newest of their files that had columns was read."""
        return next((each.file for each in self.receipts if each.file and each.file.text), None)

    def id_columns(self) -> tuple[str, ...]:
        """Those of the newest table; none if a cell there may stand for a writer's two essays."""
        notes = (note for each in self.receipts if each.file for note in each.file.notes)
        last = self.last_table()
        return () if not last or any(note.startswith(MADE_IDS_NOTE) for note in notes) else last.id


class KeptRejection(Struct, frozen=True):
    receipt: int
    file: str | None
    row: int
    essay_id: str | None
    reason: str


class RejectionPage(Struct, frozen=True):
    rejected: tuple[KeptRejection, ...]
    next_cursor: str | None


class RatingReceipt(Struct, frozen=True):
    """What became of an upload of ratings. A row with a column for each rater holds several."""

    administration: str
    accepted: int
    duplicate: int
    rejected: tuple[RejectedRow, ...]
    rows: int = 0
    unfilled: int = 0
    """Rows with no score."""
    score_columns: tuple[str, ...] = ()
    unused_columns: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    """What the file's reader left out or guessed."""
    upload: int | None = None
    """Its number, by which it can be voided; null if it added nothing."""
    spare: int = 0
    """Accepted ratings that move no final score, since others had settled their essays."""
    beyond: int = 0
    """Accepted ratings beyond a scale that training only guessed: no machine score gets there."""
    released: bool = False
    """Whether the final scores are locked, so that none of the ratings moves one."""


class AdministrationSummary(Struct, frozen=True):
    """Progress of the current run. `counts` has every status, and sums to `total`."""

    name: str
    total: int
    counts: dict[str, int]
    needs_review: int
    done: bool
    essays_per_second: float | None
    seconds_left: float | None
    model: str
    run: int
    created_at: datetime


class AdministrationStatus(AdministrationSummary, frozen=True):
    versions: Versions
    near_duplicates: tuple[tuple[str, ...], ...]
    """Groups of essay IDs."""
    more_near_duplicates: bool
    """Whether the `near-duplicates` route lists more than these."""
    near_duplicates_pending: bool
    """Whether some essays have yet to be compared, for either list."""
    far_from_cohort: tuple[str, ...]
    """The IDs of essays on another subject than the rest under their prompt ID."""
    more_far_from_cohort: bool
    """Whether the `far-from-cohort` route lists more than these."""

    policy: Policy
    review: ReviewProgress
    distribution: tuple[Distribution, ...]
    drift: tuple[Drift, ...]
    agreement: tuple[RunningAgreement, ...]


class AdministrationPage(Struct, frozen=True):
    administrations: tuple[AdministrationSummary, ...]
    next_cursor: str | None


class ResultPage(Struct, frozen=True):
    results: tuple[Result, ...]
    next_cursor: str | None


class ColumnList(Struct, frozen=True):
    columns: tuple[str, ...]


class Lookup(Struct, frozen=True):
    """Results in the order asked for; null for an ID that the administration does not hold."""

    results: tuple[Result | None, ...]


class EssayIdPage(Struct, frozen=True):
    essay_ids: tuple[str, ...]
    next_cursor: str | None


class NearDuplicatePage(Struct, frozen=True):
    groups: tuple[tuple[str, ...], ...]
    next_cursor: str | None


class Revision(Struct, frozen=True):
    revision: int
    submitted_at: datetime
    prompt_id: str | None
    base_score: float | None
    text: str
    columns: dict[str, str]


class PastResult(Struct, frozen=True):
    run: int
    model: str
    current: bool
    finished_at: datetime | None
    result: Result


class History(Struct, frozen=True):
    essay_id: str
    administration: str
    revisions: tuple[Revision, ...]
    results: tuple[PastResult, ...]
    ratings: tuple[StoredRating, ...]
    events: tuple[Change, ...]
    concerns: tuple[Concern, ...] = ()


class Affected(Struct, frozen=True, omit_defaults=True):
    """How many essays were cancelled, queued again or deleted."""

    administration: str
    essays: int
    note: str | None = None


class ModelInfo(Struct, frozen=True):
    name: str
    version: str
    registered_at: datetime
    description: dict[str, Any]

    @property
    def kind(self) -> str:
        """In words, such as `calibrated, deep`."""
        about = self.description
        is_calibrated = any(CALIBRATED in note for note in about.get("notes", ()))
        words = ["calibrated"] * is_calibrated + ["generic"] * about["generic"] or ["trained"]
        kind = "deep" if about.get("deep") else about["kind"].replace("_", " ")
        return ", ".join(words + [kind] * (kind != "default"))


class ModelList(Struct, frozen=True):
    models: tuple[ModelInfo, ...]


class Key(Struct, frozen=True):
    id: int
    name: str
    role: Role
    created_at: datetime
    revoked_at: datetime | None
    tenant: str = "default"


class KeyList(Struct, frozen=True):
    keys: tuple[Key, ...]


class NewKey(Struct, frozen=True):
    """The only time that a key's secret is shown."""

    name: str
    role: Role
    secret: str
    tenant: str = "default"
    first_of_tenant: bool = False
    """Whether the tenant had no key before, which shows up a mistyped name."""


class Tenant(Struct, frozen=True):
    name: str
    created_at: datetime
    retention_days: float | None
    """Null where the installation's setting applies."""
    keys: int
    administrations: int
    essays: int
    oldest_administration_at: datetime | None


class TenantList(Struct, frozen=True):
    tenants: tuple[Tenant, ...]


class Erased(Struct, frozen=True):
    tenant: str
    administrations: int
    essays: int


class EventData(Struct, frozen=True, gc=False):
    """What an event concerns, as it stood then. The fields that do not apply are null."""

    tenant: str
    administration: str
    run: int
    essay_id: str | None
    revision: int | None
    status: str | None
    final_score: int | float | None
    final_basis: str | None
    level: str | None
    counts: dict[str, int] | None


class Event(Struct, frozen=True, gc=False):
    """The same in the feed and in a webhook's post."""

    id: str
    type: EventType
    timestamp: datetime
    cursor: str
    """The feed goes on from here. A later event's is a greater number."""
    data: EventData


class EventPage(Struct, frozen=True):
    events: tuple[Event, ...]
    next_cursor: str
    """Never null: keep it for the next look."""
    has_more: bool


class Webhook(Struct, frozen=True):
    id: int
    tenant: str
    url: str
    events: Sequence[EventType]
    public: bool
    """Whether its address was public HTTPS when it was added, and so must stay so."""
    created_at: datetime
    state: Literal["ok", "failing", "gone"]
    delivered: int
    waiting: int
    waiting_since: datetime | None
    given_up: int
    failed_attempts: int
    last_error: str | None
    last_failed_at: datetime | None


class WebhookList(Struct, frozen=True):
    webhooks: tuple[Webhook, ...]


class NewWebhook(Webhook, frozen=True):
    """The only time that a webhook's secret is shown."""

    secret: str


class Problem(Struct, frozen=True, omit_defaults=True):
    """An error, as in RFC 9457."""

    type: str
    title: str
    status: int
    detail: str
    request_id: str | None = None
