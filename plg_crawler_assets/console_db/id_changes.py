"""Rows whose config id is not the ledger's: the console put it there, and it stands.

A config belongs to one entry. The row's old config moves to an entry of its own, which has no
row and so is paused like a deleted row's; the new one is taken from any entry that had it.
"""

import secrets

import sqlalchemy as sa

from plg_crawler_assets.console_db import states
from plg_crawler_assets.console_db.backends import Access, Bulk, Expression
from plg_crawler_assets.console_db.history import recording
from plg_crawler_assets.console_db.leases import Lease, skip_if_paused
from plg_crawler_assets.console_db.pending import stored_keys
from plg_crawler_assets.console_db.rules import Contested, RowView, among, labelled, number
from plg_crawler_assets.console_db.schema import ENTRIES, RETIRED_BELOW, pending
from plg_crawler_assets.domain.enums import Event, Operation, Reason
from plg_crawler_assets.domain.models import UNREADABLE

CHANGED_IDS = (Reason.NOT_IN_LEDGER, Reason.ID_REPLACED)


def take_changed_ids(lease: Lease, contested: Contested) -> bool:
    """Take the stored set's changed ids into the ledger. Returns whether there were any."""
    view = RowView(lease.console, lease.data_type)
    entries = ENTRIES[lease.data_type]
    keys = stored_keys(lease.data_type, lease.operation, *CHANGED_IDS)
    if not lease.console.scalar(sa.select(keys.select().exists())):
        return False
    claim = number(secrets.randbits(62))
    changing = entries.c.claim == claim
    marks = labelled(claim=claim, seen_config_id=view.row_config_id)
    marking = view.keyed(keys, keys.c.row_id, *marks, *labelled(**view.current.named("tried_")))
    marking = marking.where(
        view.reason(Operation.UPDATE).in_(map(number, CHANGED_IDS)),
        view.uncontested(contested),
        view.config_id != number(UNREADABLE),
    )
    new_id = entries.c.seen_config_id
    record = recording(view, sa.select().where(changing), Event.FOLLOWED, config_id=new_id)
    take = states.TAKE_ID.update(entries, changing, config_id=new_id, asked=entries.c.asked + 1)

    def work(connection: sa.Connection) -> None:
        skip_if_paused(connection, lease.data_type, lock=True)
        now = {"now": lease.console.now(connection)}
        connection.execute(lease.console.backend.upsert(entries, marking, overwrite=True), now)
        _retire_old_configs(connection, lease, view, changing)
        _take_from_others(connection, view, claim)
        connection.execute(record, now)
        connection.execute(take)

    lease.write(work, Access.SCAN)
    return True


def keep_shared_configs(connection: sa.Connection, view: RowView, contested: Contested) -> None:
    """Give an entry of its own to each shared config that the ledger does not know.

    Nobody knows whose values it holds, so neither row is given it. The row that keeps it takes it
    from that entry; if none does, it is paused.
    """
    backend, entry = view.console.backend, view.entry.c
    known = sa.select(entry.config_id).where(among(entry.config_id, contested.doubled))
    if not (unknown := contested.doubled - set(connection.scalars(known))):
        return
    holders = view.rows(view.config_id, view.row_id).where(among(view.config_id, unknown))
    row_ids = dict(map(tuple, connection.execute(holders.where(~view.gone)))).values()
    lowest, given = lowest_key(connection, view), Bulk(backend, own_key=int, row_id=int)
    kept = labelled(row_id=given.c.own_key, former_row_id=given.c.row_id, config_id=view.config_id)
    rows = view.keyed(given.table, *kept, *labelled(**view.current.named("tried_")))
    keys = [(lowest - place, row_id) for place, row_id in enumerate(row_ids, 1)]
    insert = backend.upsert(ENTRIES[view.data_type], rows, overwrite=False)
    connection.execute(insert, given.parameters(keys))


def lowest_key(connection: sa.Connection, view: RowView) -> int:
    """The keys below this are free for configs that no row needs. Take the type's lock first."""
    return min(connection.scalar(sa.select(sa.func.min(view.entry.c.row_id))) or 0, RETIRED_BELOW)


def _retire_old_configs(
    connection: sa.Connection, lease: Lease, view: RowView, changing: Expression
) -> None:
    entry = view.entry.c
    lowest = lowest_key(connection, view)
    place = sa.cast(sa.func.row_number().over(order_by=entry.row_id), sa.BigInteger)  # signed
    copied = {
        "row_id": sa.literal(lowest, sa.BigInteger) - place,
        "former_row_id": entry.row_id,
        **{name: entry[name] for name in ("config_id", "open_requests", "extra_send_at", "asked")},
        **view.acked.named("acked_"),
        **view.tried.named("tried_"),
    }
    old = sa.select(*labelled(**copied)).where(changing, entry.config_id.is_not(None))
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
    entry, taker = entries.c, entries.alias("taker").c
    taken = sa.select(taker.seen_config_id).where(taker.claim == claim)
    others = connection.execute(
        sa.select(entry.row_id, entry.config_id, entry.open_requests, entry.extra_send_at).where(
            entry.config_id.in_(taken), entry.claim.is_distinct_from(claim)
        )
    ).all()
    if not others:
        return
    given = Bulk(view.console.backend, id=int)
    connection.execute(
        states.LOSE_ID.update(entries, entry.row_id == given.c.id),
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
