"""Configs that PLG says it does not hold."""

import sqlalchemy as sa

from plg_crawler_assets.console_db.console import Console
from plg_crawler_assets.console_db.flavours import Access
from plg_crawler_assets.console_db.history import recording
from plg_crawler_assets.console_db.leases import Lease
from plg_crawler_assets.console_db.ledger_tables import ENTRIES
from plg_crawler_assets.console_db.replies import guarded_update
from plg_crawler_assets.console_db.rules import RowView, number
from plg_crawler_assets.domain.data_types import DataType
from plg_crawler_assets.domain.reasons import Event
from plg_crawler_assets.domain.values import Values


def count_not_found(console: Console, data_type: DataType) -> int:
    query = sa.select(sa.func.count(ENTRIES[data_type].c.not_found_at))
    return int(console.read(lambda connection: connection.scalar(query), Access.SCAN) or 0)


def forget_not_found(lease: Lease) -> tuple[int, int]:
    """Forget the configs that PLG did not find in this pass, so that they are created again.

    Returns how many, and how many of those are parked instead: under `hold`, a wrong id given to a
    parked row says nothing of the config that its create may have made.
    """
    view = RowView(lease.console, lease.data_type)
    row, entry = view.row.c, view.entry.c
    lost = entry.not_found_at >= lease.taken_at
    holds = lease.console.settings.holds_unknown_creates
    parks = entry.acked_at.is_(None) & view.is_open if holds else sa.false()
    own_id = sa.func.nullif(row.crawl_config_id, entry.config_id)
    not_sent = sa.case((view.known_sending, view.codes.sending.not_sent), else_=row.sending_status)
    mark = guarded_update(
        view, lost & (row.id == entry.row_id), sending_status=not_sent, crawl_config_id=own_id
    )
    event = sa.case((parks, number(Event.PARKED)), else_=number(Event.FORGOTTEN))
    record = recording(view, event, sa.select().where(lost), config_id=entry.config_id)
    cleared = ["config_id", "acked_at", "extra_send_at", "not_found_at", "target_changed_at"]
    cleared += ["waiting_since", *(f"acked_{name}" for name in Values._fields)]
    forget = sa.update(ENTRIES[lease.data_type]).where(lost).values(dict.fromkeys(cleared))

    def work(connection: sa.Connection) -> tuple[int, int]:
        connection.execute(mark)
        connection.execute(record, {"now": lease.console.now(connection)})
        parked = connection.execute(forget.where(parks).values(parked=1)).rowcount
        return parked + connection.execute(forget.values(open_requests=0)).rowcount, parked

    return lease.write(work, Access.SCAN)
