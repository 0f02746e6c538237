"""A typed method for each thing that the service does."""

import time
import uuid
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

import msgspec
from msgspec import Struct
from msgspec.structs import asdict

from essaymark.errors import AccessError, InputError, UnavailableError
from essaymark.records.essays import Essay, rejection_reason
from essaymark.records.prompts import Prompt, read_prompts
from essaymark.records.results import FINAL_STATUSES, Result, Status
from essaymark.service import protocol
from essaymark.service.client import batches
from essaymark.service.client.review import Reviewing
from essaymark.service.client.transport import administration_path, essay_path, segment
from essaymark.service.protocol import MAX_PAGE, MAX_WAIT_SECONDS
from essaymark.system.processes import Progress, silent
from essaymark.system.settings import read_settings

if TYPE_CHECKING:
    from essaymark.files import EssayRow, Rejection

POLL_SECONDS = (0.05, 2)
"""The shortest and longest pause between looks at an administration's progress."""

Prompts: TypeAlias = Mapping[str, Prompt] | Path | str | None


class Client(Reviewing):
    """A connection to a running service. Threads may share one.

    The URL and key default to ESSAYMARK_URL and ESSAYMARK_API_KEY, and then to those of the stack
    that `essaymark up` runs. An outage is waited out for up to `retry_seconds`.
    """

    def __init__(
        self, url: str | None = None, api_key: str | None = None, *, retry_seconds: float = 120
    ) -> None:
        super().__init__(*_address_and_key(url, api_key), retry_seconds)

    def score(
        self,
        essay: Essay | str,
        *,
        administration: str | None = None,
        model: str | None = None,
        replace: bool = False,
        timeout: float = 600,
    ) -> Result:
        """Send one essay and wait for its result. Bare text is given an ID of its own."""
        if isinstance(essay, str):
            essay = Essay(uuid.uuid4().hex, essay)
        if reason := rejection_reason(essay):
            raise InputError(f"The essay cannot be accepted: {reason}.")
        deadline = time.monotonic() + timeout
        result = self.call(
            Result,
            "POST",
            "/v1/essays",
            params={"wait": min(timeout, MAX_WAIT_SECONDS), "replace": replace},
            json={**asdict(essay), "administration": administration, "model": model},
            repeatable=True,
        )
        while result.status not in FINAL_STATUSES:
            if (left := deadline - time.monotonic()) <= 0:
                raise TimeoutError(f"Essay {essay.essay_id!r} is still {result.status}.")
            result = self.result(essay.essay_id, result.administration, wait=left)
        return result

    def submit(
        self,
        administration: str,
        essays: batches.Sendable,
        *,
        model: str | None = None,
        prompts: Prompts = None,
        replace: bool = False,
    ) -> protocol.Receipt:
        """Send any number of essays, a batch at a time. Sending them again does no harm."""
        sent = self.submit_batches(
            administration, essays, model=model, prompts=prompts, replace=replace
        )
        return batches.combined(administration, [receipt for _, receipt in sent])

    def submit_batches(
        self,
        administration: str,
        essays: batches.Sendable,
        *,
        model: str | None = None,
        prompts: Prompts = None,
        replace: bool = False,
    ) -> "Iterator[tuple[list[EssayRow | Rejection], protocol.Receipt]]":
        """As `submit`, giving each batch's rows and receipt as it is sent."""
        path, listed = f"{administration_path(administration)}/essays", _listed(prompts)

        def post(batch: list[msgspec.Raw], part: protocol.Part) -> protocol.Receipt:
            return self.call(
                protocol.Receipt,
                "POST",
                path,
                params={"model": model, "replace": replace},
                json={"essays": batch, "prompts": listed, "part": part},
                repeatable=True,
            )

        return batches.send(essays, replace, post)

    def receipts(self, administration: str) -> Iterator[protocol.KeptReceipt]:
        """What became of each submission, the newest first."""
        path = f"{administration_path(administration)}/receipts"
        for page in self.pages(protocol.ReceiptPage, path, {}):
            yield from page.receipts

    def rejected(
        self, administration: str, *, receipt: int | None = None
    ) -> Iterator[protocol.KeptRejection]:
        """The rows that one submission had rejected, or that all had."""
        path = f"{administration_path(administration)}/rejected"
        params = {"receipt": receipt, "limit": MAX_PAGE}
        for page in self.pages(protocol.RejectionPage, path, params):
            yield from page.rejected

    def wait(
        self, administration: str, *, timeout: float = float("inf"), progress: Progress = silent
    ) -> protocol.AdministrationStatus:
        """The administration's status, once every essay in it has an outcome."""
        deadline = time.monotonic() + timeout
        pause, longest = POLL_SECONDS
        while not (status := self.status(administration)).done:
            finished = sum(status.counts.get(final, 0) for final in FINAL_STATUSES)
            progress("Scoring", finished, status.total)
            if (left := deadline - time.monotonic()) <= 0:
                raise TimeoutError(f"{finished:,} of {status.total:,} essays are finished.")
            time.sleep(min(pause, left, max(status.seconds_left or pause, POLL_SECONDS[0])))
            pause = min(1.5 * pause, longest)
        return status

    def status(self, administration: str) -> protocol.AdministrationStatus:
        return self.call(protocol.AdministrationStatus, "GET", administration_path(administration))

    def administrations(self) -> Iterator[protocol.AdministrationSummary]:
        for page in self.pages(protocol.AdministrationPage, "/v1/administrations", {}):
            yield from page.administrations

    def results(
        self,
        administration: str,
        *,
        status: Status | None = None,
        prompt_id: str | None = None,
        run: int | None = None,
    ) -> Iterator[Result]:
        """Every result as it stands, in order of arrival, a page in memory at a time."""
        path = f"{administration_path(administration)}/results"
        params = {"status": status, "prompt_id": prompt_id, "run": run, "limit": MAX_PAGE}
        for page in self.pages(protocol.ResultPage, path, params):
            yield from page.results

    def export(
        self,
        administration: str,
        *,
        status: Status | None = None,
        prompt_id: str | None = None,
        run: int | None = None,
    ) -> Iterator[tuple[Result, dict[str, str]]]:
        """As `results`, each with the other columns of its row in the submitted file."""
        exported = self._export(administration, status=status, prompt_id=prompt_id, run=run)
        return ((result, columns) for result, columns, _ in exported)

    def export_with_text(
        self,
        administration: str,
        *,
        status: Status | None = None,
        prompt_id: str | None = None,
        run: int | None = None,
    ) -> Iterator[tuple[Result, dict[str, str], str]]:
        """As `export`, each with its text as submitted."""
        return self._export(administration, status=status, prompt_id=prompt_id, run=run, text=True)

    def _export(
        self, administration: str, **params: object
    ) -> Iterator[tuple[Result, dict[str, str], str]]:
        path = f"{administration_path(administration)}/results"
        result, other = msgspec.json.Decoder(Result), msgspec.json.Decoder(_BesideResult)
        for line in self.lines(path, {**params, "format": "jsonl"}):
            beside = other.decode(line)
            yield result.decode(line), beside.input, beside.text

    def columns(self, administration: str, *, run: int | None = None) -> tuple[str, ...]:
        """The names that `download` can choose from."""
        path = f"{administration_path(administration)}/results/columns"
        return self.call(protocol.ColumnList, "GET", path, params={"run": run}).columns

    def download(
        self,
        administration: str,
        file: Path | str,
        *,
        columns: Sequence[str] | Mapping[str, str] = (),
        status: Status | None = None,
        prompt_id: str | None = None,
        run: int | None = None,
        text: bool = False,
        bom: bool = False,
    ) -> None:
        """Write the results as .csv, .xlsx or .jsonl. `columns` may map names to headings."""
        from essaymark.files import Selection, write_results

        if isinstance(columns, Mapping):
            columns = [_quoted(f"{name}={heading}") for name, heading in columns.items()]
        elif isinstance(columns, str):
            columns = [columns]
        available = self.columns(administration, run=run) if columns else ()
        chosen = Selection.of(columns, available, text=text)
        export = self.export_with_text if chosen.text else self.export
        records = export(administration, status=status, prompt_id=prompt_id, run=run)
        write_results(Path(file), records, chosen, bom=bom)

    def result(
        self, essay_id: str, administration: str | None = None, *, wait: float = 0
    ) -> Result:
        """One essay's result, waiting up to `wait` seconds (at most 60) for it to be final."""
        params = {"administration": administration, "wait": min(wait, MAX_WAIT_SECONDS)}
        return self.call(Result, "GET", essay_path(essay_id), params=params)

    def lookup(
        self, administration: str, essay_ids: Sequence[str], *, wait: float = 0
    ) -> tuple[Result | None, ...]:
        """As `result`, for up to 1,000 IDs in their order. None stands for an unknown ID."""
        return self.call(
            protocol.Lookup,
            "POST",
            f"{administration_path(administration)}/results/lookup",
            params={"wait": min(wait, MAX_WAIT_SECONDS)},
            json={"essay_ids": essay_ids},
            repeatable=True,
        ).results

    def history(self, essay_id: str, administration: str | None = None) -> protocol.History:
        params = {"administration": administration}
        return self.call(protocol.History, "GET", f"{essay_path(essay_id)}/history", params=params)

    def cancel(self, administration: str) -> protocol.Affected:
        """Stop scoring the essays that have no outcome yet."""
        return self.call(protocol.Affected, "POST", f"{administration_path(administration)}/cancel")

    def retry(self, administration: str) -> protocol.Affected:
        """Queue the failed and cancelled essays again."""
        return self.call(protocol.Affected, "POST", f"{administration_path(administration)}/retry")

    def rescore(
        self,
        administration: str,
        *,
        model: str | None = None,
        prompts: Prompts = None,
        pairs: str | None = None,
        extractions: str | None = None,
    ) -> protocol.Affected:
        """Start a new run. The old one is kept."""
        terms = {"model": model, "prompts": _listed(prompts)}
        terms |= {"pairs": pairs, "extractions": extractions}
        path = f"{administration_path(administration)}/rescore"
        return self.call(protocol.Affected, "POST", path, json=terms)

    def delete(self, administration: str, *, force: bool = False) -> protocol.Affected:
        """Like every deletion, refused while a welfare concern is open, unless by `force`."""
        path = administration_path(administration)
        return self.call(protocol.Affected, "DELETE", path, params={"force": force})

    def delete_essay(
        self, essay_id: str, administration: str | None = None, *, force: bool = False
    ) -> protocol.Affected:
        params = {"administration": administration, "force": force}
        return self.call(protocol.Affected, "DELETE", essay_path(essay_id), params=params)

    def models(self) -> tuple[protocol.ModelInfo, ...]:
        return self.call(protocol.ModelList, "GET", "/v1/models").models

    def add_model(
        self, name: str, file: Path | str, *, replace: bool = False
    ) -> protocol.ModelInfo:
        """Register a model file. Runs that used an earlier model of this name keep it."""
        params = {"name": name, "replace": replace}
        content = Path(file).read_bytes()
        return self.call(protocol.ModelInfo, "POST", "/v1/models", params=params, content=content)

    def model_file(self, name: str) -> bytes:
        return self.request("GET", f"/v1/models/{segment(name)}/file").content

    def keys(self, *, tenant: str | None = None) -> tuple[protocol.Key, ...]:
        """`tenant`, here and below, is by default this key's own."""
        return self.call(protocol.KeyList, "GET", "/v1/keys", params={"tenant": tenant}).keys

    def add_key(
        self, name: str, role: protocol.Role, *, tenant: str | None = None
    ) -> protocol.NewKey:
        wanted = {"name": name, "role": role} | ({} if tenant is None else {"tenant": tenant})
        return self.call(protocol.NewKey, "POST", "/v1/keys", json=wanted)

    def revoke_key(self, name: str, *, tenant: str | None = None) -> protocol.Key:
        path = f"/v1/keys/{segment(name)}"
        return self.call(protocol.Key, "DELETE", path, params={"tenant": tenant})

    def tenants(self) -> tuple[protocol.Tenant, ...]:
        return self.call(protocol.TenantList, "GET", "/v1/tenants").tenants

    def set_retention(self, tenant: str, days: float | None) -> protocol.Tenant:
        """Older essays are deleted for good. With None, the installation's setting applies."""
        path, settings = f"/v1/tenants/{segment(tenant)}", {"retention_days": days}
        return self.call(protocol.Tenant, "PUT", path, json=settings, repeatable=True)

    def delete_tenant(self, tenant: str, *, force: bool = False) -> protocol.Erased:
        path = f"/v1/tenants/{segment(tenant)}"
        return self.call(protocol.Erased, "DELETE", path, params={"force": force})

    def events(
        self, cursor: str | None = None, *, types: Sequence[protocol.EventType] = ()
    ) -> Iterator[protocol.Event]:
        """The events so far, in order. Keep the last one's `cursor`, to go on from there later."""
        while True:
            params = {"cursor": cursor, "type": types, "limit": MAX_PAGE}
            page = self.call(protocol.EventPage, "GET", "/v1/events", params=params)
            yield from page.events
            if not page.has_more:
                return
            cursor = page.next_cursor

    def webhooks(self, *, tenant: str | None = None) -> tuple[protocol.Webhook, ...]:
        params = {"tenant": tenant}
        return self.call(protocol.WebhookList, "GET", "/v1/webhooks", params=params).webhooks

    def add_webhook(
        self, url: str, *, events: Sequence[protocol.EventType] = (), tenant: str | None = None
    ) -> protocol.NewWebhook:
        """Post these types of event to the URL from now on; by default, all."""
        wanted = {"url": url, "events": events, "tenant": tenant}
        return self.call(protocol.NewWebhook, "POST", "/v1/webhooks", json=wanted)

    def retry_webhook(self, webhook_id: int, *, tenant: str | None = None) -> protocol.Webhook:
        """Send again, now, what has failed or been given up."""
        path = f"/v1/webhooks/{webhook_id:d}/retry"
        return self.call(protocol.Webhook, "POST", path, params={"tenant": tenant})

    def remove_webhook(self, webhook_id: int, *, tenant: str | None = None) -> protocol.Webhook:
        path = f"/v1/webhooks/{webhook_id:d}"
        return self.call(protocol.Webhook, "DELETE", path, params={"tenant": tenant})


class _BesideResult(Struct):
    input: dict[str, str] = {}
    text: str = ""


def _quoted(cell: str) -> str:
    return '"{}"'.format(cell.replace('"', '""'))


def _listed(prompts: Prompts) -> list[Prompt] | None:
    if isinstance(prompts, Path | str):
        prompts = read_prompts(Path(prompts))
    return None if prompts is None else list(prompts.values())


def _address_and_key(url: str | None, api_key: str | None) -> tuple[str, str]:
    settings = read_settings()
    url, api_key = url or settings.url, api_key or settings.api_key
    if not (url and api_key) and settings.service_file.exists():
        local = msgspec.json.decode(settings.service_file.read_bytes())
        url = url or local["url"]
        # The local key is never sent to another service.
        if url and url.rstrip("/") == local["url"]:
            api_key = api_key or local["api_key"]
    if not url:
        raise UnavailableError("No service is running: run `essaymark up`, or set ESSAYMARK_URL.")
    if not api_key:
        raise AccessError(f"The service at {url} needs a key; set ESSAYMARK_API_KEY.")
    return url, api_key
