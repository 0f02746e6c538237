"""Within an administration: groups of near-duplicates, and essays far from their cohort.

Workers store a fingerprint with each result, and all of them are compared now and then, in one
pass. An index that found matches as they came would cost 32 random writes for every essay.
"""

import zlib
from collections.abc import Iterator, Mapping, Sequence
from datetime import timedelta
from functools import cache
from itertools import compress, groupby

from sqlalchemy import ColumnElement, Connection, delete, func, select, update

from essaymark.measure.cohort import far_from_cohort
from essaymark.measure.duplicates import MINHASH_BYTES, PRINT_BYTES, fingerprint, near_duplicates
from essaymark.service.protocol import EssayIdPage, NearDuplicatePage
from essaymark_store.database import AnySelect, among, driver, paged, slices
from essaymark_store.tables import TOTAL, essays, fingerprints, runs

COMPARISON_LOCK = 0x6E656172

# Pauses grow with the administration, so that comparing takes a small share of one process.
LEAST_PAUSE = timedelta(seconds=30)
PAUSE_PER_ESSAY = timedelta(microseconds=200)

OUT_OF_DATE = runs.c.changes != runs.c.changes_compared

REMADE_AT_ONCE = 500
REMADE_PER_COMPARISON = 20_000
# It holds each kind of thing that reading a text may come to treat differently.
_SAMPLE = (
    "<p>Our caf\xe9\u2019s \u201cwell-known\u201d \ufb01sh &amp; chips cost $4.50, and we don't "
    "mind.</p>\r\n**Lib-\nraries** sta\u200by \u043epen in \uff2d\uff41\uff59; it\xe2\u20ac\u2122s "
    "what @PERSON1 said to 1,200 of the PUPILS who came by bus_stop at the end of the day."
)

_ESSAY_ID = select(essays.c.essay_id).where(essays.c.id == fingerprints.c.essay_key)
_ADD = """
INSERT INTO fingerprints (administration_id, rules, essay_key, fingerprint)
SELECT %s, %s, * FROM unnest(%b::bigint[], %b::bytea[]) ON CONFLICT DO NOTHING
"""
_READ = """
COPY (SELECT essay_key, group_key, far_from_cohort, fingerprint FROM fingerprints
WHERE administration_id = %s ORDER BY essay_key) TO STDOUT (FORMAT binary)
"""
_REMAKE = """
UPDATE fingerprints SET rules = %s, fingerprint = new.fingerprint
FROM unnest(%b::bigint[], %b::bytea[]) AS new(essay_key, fingerprint)
WHERE fingerprints.essay_key = new.essay_key
"""
_REGROUP = """
UPDATE fingerprints SET group_key = new.group_key
FROM unnest(%b::bigint[], %b::bigint[]) AS new(essay_key, group_key)
WHERE fingerprints.essay_key = new.essay_key
"""


def record(connection: Connection, administration_id: int, prints: Mapping[int, bytes]) -> None:
    if prints:
        columns = (list(prints), list(prints.values()))
        connection.exec_driver_sql(_ADD, (administration_id, _rules(), *columns))


def forget(connection: Connection, essay_keys: Sequence[int]) -> None:
    connection.execute(delete(fingerprints).where(among(fingerprints.c.essay_key, essay_keys)))


def take_due(connection: Connection) -> list[int]:
    """The IDs of the runs whose turn it is to be compared. Their next pause starts now."""
    pause = func.make_interval(0, 0, 0, 0, 0, 0, TOTAL * PAUSE_PER_ESSAY.total_seconds())
    rested = runs.c.compared_at < func.now() - LEAST_PAUSE - pause
    due = select(runs.c.id).where(runs.c.current, OUT_OF_DATE, rested)
    taken = update(runs).where(runs.c.id.in_(due.with_for_update(key_share=True, skip_locked=True)))
    return list(connection.scalars(taken.values(compared_at=func.now()).returning(runs.c.id)))


def compare(connection: Connection, run_id: int) -> None:
    """Bring both lists of the run's administration up to date."""
    connection.execute(select(func.pg_advisory_xact_lock(COMPARISON_LOCK, run_id)))
    ours = runs.c.id == run_id
    state = select(runs.c.administration_id, runs.c.changes).where(ours, OUT_OF_DATE)
    if (run := connection.execute(state).first()) is None:
        return
    all_fresh = _remake_stale(connection, run.administration_id)
    before: dict[int, int] = {}
    were_far, keys, subjects = set(), [], bytearray()

    def stored() -> Iterator[tuple[int, bytes]]:
        with driver(connection).cursor().copy(_READ, [run.administration_id]) as copy:
            copy.set_types(["int8", "int8", "bool", "bytea"])
            for key, group_key, is_far, its_print in copy.rows():
                if group_key is not None:
                    before[key] = group_key
                if is_far:
                    were_far.add(key)
                # One from an earlier release has no subject, until it is made again.
                if len(its_print) == PRINT_BYTES:
                    keys.append(key)
                    subjects.extend(its_print[MINHASH_BYTES:])
                yield key, its_print

    after = {key: group[0] for group in near_duplicates(stored()) for key in group}
    if moved := sorted({key for key, _ in before.items() ^ after.items()}):
        connection.exec_driver_sql(_REGROUP, (moved, [after.get(key) for key in moved]))
    if moved := sorted(were_far.symmetric_difference(compress(keys, far_from_cohort(subjects)))):
        turned = update(fingerprints).values(far_from_cohort=~fingerprints.c.far_from_cohort)
        connection.execute(turned.where(among(fingerprints.c.essay_key, moved)))
    if all_fresh:
        connection.execute(update(runs).where(ours).values(changes_compared=run.changes))


def page(
    connection: Connection, administration_id: int, *, after: int = 0, limit: int
) -> NearDuplicatePage:
    """Whole groups of up to `limit` essays in all. A group larger than that is cut short."""
    query = _listed(administration_id, fingerprints.c.group_key, after)
    rows = connection.execute(query.order_by(fingerprints.c.essay_key).limit(limit + 1)).all()
    groups = {
        key: tuple(row[1] for row in members)[:limit]
        for key, members in groupby(rows, lambda row: row.group_key)
    }
    if rows[limit:] and len(groups) > 1:
        groups.popitem()
    # A deletion can leave an essay alone in its group until the next comparison.
    listed = tuple(group for group in groups.values() if len(group) > 1)
    return NearDuplicatePage(listed, str(max(groups)) if rows[limit:] else None)


def far_page(
    connection: Connection, administration_id: int, *, after: int = 0, limit: int
) -> EssayIdPage:
    """The essays that are far from their cohort, in order of arrival."""
    query = _listed(administration_id, fingerprints.c.essay_key, after)
    rows, more = paged(connection, query.where(fingerprints.c.far_from_cohort), limit)
    return EssayIdPage(tuple(row[1] for row in rows), str(rows[-1][0]) if more else None)


def _listed(administration_id: int, place: ColumnElement[int], after: int) -> AnySelect:
    ours = fingerprints.c.administration_id == administration_id
    return select(place, _ESSAY_ID.scalar_subquery()).where(ours, place > after).order_by(place)


@cache
def _rules() -> int:
    """Stands for the way that this release makes fingerprints."""
    return zlib.crc32(fingerprint(_SAMPLE) or b"")


def _remake_stale(connection: Connection, administration_id: int) -> bool:
    """Fingerprints that an earlier release made in another way would match no later wave's.

    Returns False if it has left some for the next comparison, to keep this one short.
    """
    stale = select(fingerprints.c.essay_key).where(
        fingerprints.c.administration_id == administration_id, fingerprints.c.rules != _rules()
    )
    keys = sorted(connection.scalars(stale.limit(REMADE_PER_COMPARISON + 1)))
    for some in slices(keys, REMADE_AT_ONCE):
        texts = select(*essays.c["id", "text", "prompt_id"]).where(among(essays.c.id, some))
        remade = {
            key: new for key, *essay in connection.execute(texts) if (new := fingerprint(*essay))
        }
        forget(connection, [key for key in some if key not in remade])
        connection.exec_driver_sql(_REMAKE, (_rules(), list(remade), list(remade.values())))
    return len(keys) <= REMADE_PER_COMPARISON
