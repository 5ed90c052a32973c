"""Following rows whose config id is not the ledger's: the console put it there, and it stands.

A config belongs to one entry. The row's old config moves to an entry of its own, which has no
row and so is paused like a deleted row's; the new one is taken from any entry that had it.
"""

import secrets

import sqlalchemy as sa

from plg_crawler_assets.console_db.backends import Access, Bulk, Expression
from plg_crawler_assets.console_db.history import recording
from plg_crawler_assets.console_db.leases import Lease, skip_if_paused
from plg_crawler_assets.console_db.pending import stored_keys
from plg_crawler_assets.console_db.rules import Contested, RowView, labelled, number
from plg_crawler_assets.console_db.schema import ENTRIES, RETIRED_BELOW, pending
from plg_crawler_assets.domain.enums import Event, Operation, Reason

STRANGE_IDS = (Reason.NOT_IN_LEDGER, Reason.ID_REPLACED)


def follow_new_ids(lease: Lease, contested: Contested) -> bool:
    """Take the stored set's strange ids into the ledger. Returns whether there were any."""
    view = RowView(lease.console, lease.data_type)
    entries = ENTRIES[lease.data_type]
    keys = stored_keys(lease.data_type, lease.operation, *STRANGE_IDS)
    if not lease.console.read(
        lambda connection: connection.scalar(sa.select(keys.select().exists()))
    ):
        return False
    claim = number(secrets.randbits(62))
    follows = entries.c.claim == claim
    marks = labelled(claim=claim, seen_config_id=view.row.c.crawl_config_id)
    marking = view.keyed(keys, keys.c.row_id, *marks, *labelled(**view.current.named("tried_")))
    marking = marking.where(
        view.reason(Operation.UPDATE).in_(map(number, STRANGE_IDS)), view.uncontested(contested)
    )
    record = recording(
        view, Event.FOLLOWED, sa.select().where(follows), config_id=entries.c.seen_config_id
    )

    def follow(connection: sa.Connection) -> None:
        skip_if_paused(connection, lease.data_type, lock=True)
        now = {"now": lease.console.now(connection)}
        connection.execute(lease.console.backend.upsert(entries, marking, overwrite=True), now)
        _retire_old_configs(connection, lease, view, follows)
        _take_from_others(connection, view, claim)
        connection.execute(record, now)
        connection.execute(
            sa.update(entries)
            .where(follows)
            .values(config_id=entries.c.seen_config_id, asked=entries.c.asked + 1, claim=None)
            .values(parked=0, next_attempt_at=None, not_found_at=None)
        )

    lease.write(follow, Access.SCAN)
    return True


def _retire_old_configs(
    connection: sa.Connection, lease: Lease, view: RowView, follows: Expression
) -> None:
    entry = view.entry.c
    lowest = min(connection.scalar(sa.select(sa.func.min(entry.row_id))) or 0, RETIRED_BELOW)
    place = sa.cast(sa.func.row_number().over(order_by=entry.row_id), sa.BigInteger)  # signed
    copied = {
        "row_id": sa.literal(lowest, sa.BigInteger) - place,
        "former_row_id": entry.row_id,
        **{name: entry[name] for name in ("config_id", "open_requests", "extra_send_at", "asked")},
        **view.acked.named("acked_"),
        **view.tried.named("tried_"),
    }
    old = sa.select(*labelled(**copied)).where(follows, entry.config_id.is_not(None))
    connection.execute(sa.insert(ENTRIES[lease.data_type]).from_select(list(copied), old))
    members = {
        "data_type": number(lease.data_type.code),
        "operation": number(lease.operation),
        "turn": number(0),
        "row_id": entry.row_id,
        "reason": number(Reason.GONE),
        "config_id": entry.config_id,
    }
    retired = sa.select(*labelled(**members)).where(entry.row_id < lowest)
    connection.execute(sa.insert(pending).from_select(list(members), retired))


def _take_from_others(connection: sa.Connection, view: RowView, claim: Expression) -> None:
    entries = ENTRIES[view.data_type]
    entry, follower = entries.c, entries.alias("follower").c
    followed = sa.select(follower.seen_config_id).where(follower.claim == claim)
    others = connection.execute(
        sa.select(entry.row_id, entry.config_id, entry.open_requests, entry.extra_send_at).where(
            entry.config_id.in_(followed), entry.claim.is_distinct_from(claim)
        )
    ).all()
    if not others:
        return
    given = Bulk(view.console.backend, id=int)
    connection.execute(
        sa.update(entries)
        .where(entry.row_id == given.c.id)
        .values(config_id=None, open_requests=0, extra_send_at=None, not_found_at=None),
        given.parameters([(other.row_id,) for other in others]),
    )
    # A request of theirs may still land on the config, so its new row owes the extra send.
    if doubted := [(o.config_id,) for o in others if o.open_requests or o.extra_send_at]:
        connection.execute(
            sa.update(entries)
            .where(entry.claim == claim, entry.seen_config_id.in_(sa.select(given.c.id)))
            .values(open_requests=entry.open_requests + 1),
            given.parameters(doubted),
        )
