"""Groups of near-duplicate essays, kept up to date as results are written."""

from collections.abc import Collection, Mapping, Sequence
from itertools import groupby

from sqlalchemy import Connection, delete, func, or_, select, update

from essaymark.advisories.duplicates import band_keys, near_duplicates
from essaymark.protocol import NearDuplicatePage
from essaymark_store.database import among
from essaymark_store.tables import essays, fingerprint_bands, fingerprints

GROUPS_LOCK = 0x6E656172

_ADD_FINGERPRINTS = """
INSERT INTO fingerprints (administration_id, essay_key, fingerprint)
SELECT %s, * FROM unnest(%b::bigint[], %b::bytea[])
ON CONFLICT DO NOTHING RETURNING essay_key
"""
# In order, so that two workers who meet on the same bands wait rather than deadlock.
_TAKE_BANDS = """
WITH wanted AS (SELECT * FROM unnest(%b::bigint[], %b::bigint[]) AS wanted(band, essay_key)),
taken AS (
    INSERT INTO fingerprint_bands (administration_id, band, essay_key)
    SELECT %s, band, essay_key FROM wanted ORDER BY band, essay_key
    ON CONFLICT DO NOTHING RETURNING band, essay_key
)
SELECT * FROM wanted EXCEPT SELECT * FROM taken
"""
# A subquery for each band, because a join might read every band of a young administration.
_OWNERS = """
SELECT DISTINCT (
    SELECT essay_key FROM fingerprint_bands
    WHERE administration_id = %s AND fingerprint_bands.band = wanted.band
) FROM unnest(%b::bigint[]) AS wanted(band)
"""


def record(connection: Connection, administration_id: int, prints: Mapping[int, bytes]) -> None:
    """Compare newly scored essays, by key, with the rest of their administration."""
    if not prints:
        return
    added = connection.exec_driver_sql(
        _ADD_FINGERPRINTS, (administration_id, list(prints), list(prints.values()))
    )
    new = {key: prints[key] for key in added.scalars()}
    shared = _take_bands(connection, administration_id, new)
    if not shared:
        return
    bands = list({band for band, _ in shared})
    owners = connection.exec_driver_sql(_OWNERS, (administration_id, bands)).scalars()
    candidates = _fingerprints(connection, {*filter(None, owners), *(key for _, key in shared)})
    for group in near_duplicates(candidates.items()):
        _join(connection, administration_id, group)


def forget(connection: Connection, administration_id: int, essay_keys: Sequence[int]) -> None:
    """Drop essays that are being deleted or replaced. The rest of their groups stay together."""
    _lock_groups(connection, administration_id)
    removed = connection.execute(
        delete(fingerprints)
        .where(among(fingerprints.c.essay_key, essay_keys))
        .returning(fingerprints.c.fingerprint, fingerprints.c.group_key)
    ).all()
    if not removed:
        return
    connection.execute(
        delete(fingerprint_bands).where(
            fingerprint_bands.c.administration_id == administration_id,
            among(fingerprint_bands.c.band, (b for row in removed for b in band_keys(row[0]))),
            among(fingerprint_bands.c.essay_key, essay_keys),
        )
    )
    for group_key in {row.group_key for row in removed} - {None}:
        members = select(fingerprints.c.essay_key).where(
            fingerprints.c.administration_id == administration_id,
            fingerprints.c.group_key == group_key,
        )
        heirs = connection.scalars(members.order_by(fingerprints.c.essay_key).limit(2)).all()
        _take_bands(connection, administration_id, _fingerprints(connection, heirs))
        if len(heirs) == 1:
            alone = fingerprints.c.essay_key == heirs[0]
            connection.execute(update(fingerprints).where(alone).values(group_key=None))


def page(
    connection: Connection, administration_id: int, *, after: int = 0, limit: int
) -> NearDuplicatePage:
    """Whole groups of up to `limit` essays in all. A group larger than that is cut short."""
    essay_id = select(essays.c.essay_id).where(essays.c.id == fingerprints.c.essay_key)
    rows = connection.execute(
        select(fingerprints.c.group_key, essay_id.scalar_subquery())
        .where(fingerprints.c.administration_id == administration_id)
        .where(fingerprints.c.group_key > after)
        .order_by(fingerprints.c.group_key, fingerprints.c.essay_key)
        .limit(limit + 1)
    ).all()
    groups = {
        key: tuple(row[1] for row in members)[:limit]
        for key, members in groupby(rows, lambda row: row.group_key)
    }
    if len(rows) > limit and len(groups) > 1:
        groups.popitem()
    return NearDuplicatePage(tuple(groups.values()), str(max(groups)) if rows[limit:] else None)


def _take_bands(
    connection: Connection, administration_id: int, prints: Mapping[int, bytes]
) -> list[tuple[int, int]]:
    """Make each essay the owner of its free bands. Returns each other band with its essay."""
    bands: list[int] = []
    keys: list[int] = []
    for key, fingerprint in prints.items():
        bands += band_keys(fingerprint)
        keys += [key] * (len(bands) - len(keys))
    owned_by_others = connection.exec_driver_sql(_TAKE_BANDS, (bands, keys, administration_id))
    return [(band, key) for band, key in owned_by_others]


def _fingerprints(connection: Connection, essay_keys: Collection[int]) -> dict[int, bytes]:
    rows = connection.execute(
        select(fingerprints.c.essay_key, fingerprints.c.fingerprint)
        .where(among(fingerprints.c.essay_key, essay_keys))
        .order_by(fingerprints.c.essay_key)
    )
    return {row.essay_key: row.fingerprint for row in rows}


def _join(connection: Connection, administration_id: int, essay_keys: list[int]) -> None:
    """Put the essays, and the groups that they are in, into one group."""
    _lock_groups(connection, administration_id)
    these = among(fingerprints.c.essay_key, essay_keys)
    rows = connection.scalars(select(fingerprints.c.group_key).where(these)).all()
    if len(rows) < 2:
        return
    first, *others = sorted(set(filter(None, rows))) or essay_keys[:1]
    joining = these & fingerprints.c.group_key.is_(None)
    if others:
        ours = fingerprints.c.administration_id == administration_id
        joining = or_(joining, ours & among(fingerprints.c.group_key, others))
    connection.execute(update(fingerprints).where(joining).values(group_key=first))


def _lock_groups(connection: Connection, administration_id: int) -> None:
    connection.execute(select(func.pg_advisory_xact_lock(GROUPS_LOCK, administration_id)))
