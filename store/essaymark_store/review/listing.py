"""An administration's essays as a sorted, filtered list."""

from typing import Any, Literal

from msgspec import Struct
from sqlalchemy import ColumnElement, Connection, Row, Select, select

from essaymark_store.review.standings import whole_run
from essaymark_store.review.tables import standings
from essaymark_store.runs import Run
from essaymark_store.tables import essays, results

Sort = Literal["arrival", "essay_id", "prompt_id", "score", "final_score", "uncertainty", "words"]
Show = Literal["all", "flagged", "awaiting", "rated", "unscorable", "failed", "unfinished"]

_SHOWN = ("score", "final_score", "final_basis", "level", "uncertainty", "words", "advisories")
_FILTERS = {
    "flagged": standings.c.flagged,
    "awaiting": standings.c.final_score.is_(None),
    "rated": standings.c.first_rating.is_not(None),
    "unscorable": standings.c.status == "unscorable",
    "failed": standings.c.status == "failed",
}


class View(Struct, frozen=True):
    search: str = ""
    """Part of an essay's ID."""
    prompt: str = ""
    show: Show = "all"
    advisory: str = ""
    score: float | None = None
    sort: Sort = "arrival"
    descending: bool = False

    @property
    def finished_only(self) -> bool:
        """A sorted or filtered list is made from standings, which only finished essays have."""
        return self.show != "unfinished" and self != View(descending=self.descending)


def rows(connection: Connection, run: Run, view: View, offset: int, limit: int) -> list[Row[Any]]:
    query = _finished(run, view) if view.finished_only else _as_submitted(run, view)
    columns = query.selected_columns
    if view.search:
        query = query.where(columns.essay_id.icontains(view.search, autoescape=True))
    if view.prompt:
        query = query.where(columns.prompt_id == view.prompt)
    return list(connection.execute(query.offset(offset).limit(limit)))


def _finished(run: Run, view: View) -> Select[Any]:
    """Reads the narrow standings alone, so that a million essays sort in a moment."""
    query = select(*standings.c[("essay_id", "prompt_id", "status", *_SHOWN)])
    query = query.where(whole_run(run))
    if view.show in _FILTERS:
        query = query.where(_FILTERS[view.show])
    if view.advisory:
        query = query.where(standings.c.advisories.contains([view.advisory]))
    if view.score is not None:
        query = query.where(standings.c.score == view.score)
    name = {"arrival": "essay_key", "score": "raw_score"}.get(view.sort, view.sort)
    return query.order_by(_ordered(standings.c[name], view).nulls_last(), standings.c.essay_key)


def _as_submitted(run: Run, view: View) -> Select[Any]:
    its_own = (standings.c.run_id == run.id) & (standings.c.essay_key == results.c.essay_key)
    query = (
        select(essays.c.essay_id, essays.c.prompt_id, results.c.status, *standings.c[_SHOWN])
        .join_from(results, essays, essays.c.id == results.c.essay_key)
        .outerjoin(standings, its_own)
        .where(results.c.run_id == run.id, ~results.c.superseded)
        .order_by(_ordered(results.c.essay_key, view))
    )
    return query.where(results.c.document.is_(None)) if view.show == "unfinished" else query


def _ordered(column: ColumnElement[Any], view: View) -> ColumnElement[Any]:
    return column.desc() if view.descending else column.asc()
