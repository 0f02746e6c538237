"""Review's part of an administration's status."""

from sqlalchemy import Connection

from essaymark.review.documents import Overview
from essaymark.review.overview import overview
from essaymark_store import runs
from essaymark_store.review.ledger import Ledger


def summarise(connection: Connection, run_id: int) -> Overview:
    ledger = Ledger(connection, runs.by_id(connection, run_id))
    return overview(ledger.policy, ledger.model, ledger.scale, ledger.tallies())
