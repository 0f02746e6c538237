"""Browsers that have signed in, and the one-time links by which raters do.

Only a hash of each token and each link's secret is stored.
"""

import secrets
from datetime import timedelta

from sqlalchemy import Connection, delete, func, select
from sqlalchemy.dialects.postgresql import insert

from essaymark.errors import AccessError, NotFoundError
from essaymark.service.protocol import Key
from essaymark_store import keys, tables
from essaymark_store.tables import invitations, sessions
from essaymark_store.tenants import Caller

LIFETIME = timedelta(hours=12)
REMEMBERED_LIFETIME = timedelta(days=30)
"""For a rater who joined by a link, and has no key to sign in with again."""
LINK_LIFETIME = timedelta(days=7)

_EXPIRED = sessions.c.expires_at < func.now()


def start(connection: Connection, token: str, key: Key, lifetime: timedelta = LIFETIME) -> None:
    connection.execute(delete(sessions).where(_EXPIRED))
    row = {"digest": keys.digest(token), "key_id": key.id, "expires_at": func.now() + lifetime}
    connection.execute(insert(sessions).values(row))


def key_of(connection: Connection, token: str) -> Caller | None:
    """None once the session has ended or expired, or its key has been revoked."""
    live = select(sessions.c.key_id).where(sessions.c.digest == keys.digest(token), ~_EXPIRED)
    key_id = connection.scalar(live)
    return None if key_id is None else keys.by_id(connection, key_id)


def end(connection: Connection, token: str) -> None:
    connection.execute(delete(sessions).where(sessions.c.digest == keys.digest(token)))


def invite(connection: Connection, tenant_id: int, name: str, *, new: bool) -> str:
    """The secret of a link for a rater, in the place of any that they have yet to use."""
    if new:
        keys.create(connection, tenant_id, name, "rater")  # Nobody is ever shown its secret.
    rater = keys.by_name(connection, tenant_id, name)
    if rater is None or rater.role != "rater":
        raise NotFoundError(f"There is no rater named {name!r}.")
    secret = secrets.token_urlsafe(32)
    link = {"digest": keys.digest(secret), "expires_at": func.now() + LINK_LIFETIME}
    row = insert(invitations).values(key_id=rater.id, **link)
    connection.execute(row.on_conflict_do_update(invitations.primary_key, set_=link))
    return secret


def join(connection: Connection, secret: str, token: str, lifetime: timedelta) -> None:
    """Use up a link, and start its rater's session. Doing so again with that token is harmless."""
    used = delete(invitations).where(
        invitations.c.digest == keys.digest(secret), invitations.c.expires_at > func.now()
    )
    key_id = connection.scalar(used.returning(invitations.c.key_id))
    if key_id and (rater := keys.by_id(connection, key_id)):
        start(connection, token, rater, lifetime)
    elif key_of(connection, token) is None:
        raise AccessError(
            "This link has been used, has expired or was withdrawn. "
            "Ask your administrator for a new one."
        )


def unused_links(connection: Connection, tenant_id: int) -> dict[int, bool]:
    """Whether each still works, by its key's ID."""
    theirs = select(invitations.c.key_id, invitations.c.expires_at > func.now()).join(tables.keys)
    return dict(connection.execute(theirs.where(tables.keys.c.tenant_id == tenant_id)).all())
