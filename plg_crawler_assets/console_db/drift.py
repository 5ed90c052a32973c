"""The ledger's side of an audit: reading it, keeping the findings, and asking for repairs."""

from collections.abc import Callable, Iterable, Iterator, Sequence

import sqlalchemy as sa

from plg_crawler_assets.console_db import states
from plg_crawler_assets.console_db.backends import Access, Bulk, Expression, Query, Rows
from plg_crawler_assets.console_db.comparison import PAGE_ROWS, Found, Standing
from plg_crawler_assets.console_db.health import unresolved
from plg_crawler_assets.console_db.history import recording
from plg_crawler_assets.console_db.id_changes import lowest_key
from plg_crawler_assets.console_db.leases import skip_if_paused
from plg_crawler_assets.console_db.rules import NOW, RowView, flag, labelled, number
from plg_crawler_assets.console_db.schema import ENTRIES, drift, storable
from plg_crawler_assets.console_db.states import State, is_in
from plg_crawler_assets.domain.drift import Finding
from plg_crawler_assets.domain.enums import Event, Operation
from plg_crawler_assets.domain.models import TEXT_FIELDS, Values


class AuditedLedger:
    """One data type's ledger, for an audit whose listing begins after this is made."""

    def __init__(self, view: RowView) -> None:
        self.view, self._console, self._backend = view, view.console, view.console.backend
        self._entries = ENTRIES[view.data_type]
        self.began = view.console.read(view.console.now)
        self._standing = self._standing_rule()

    def _standing_rule(self) -> Expression:
        view, entry = self.view, self._entries.c
        touched = (entry.tried_at >= self.began) | (entry.acked_at >= self.began)
        pending = view.reason(Operation.UPDATE).is_not(None)
        parked = unresolved(view) & view.open_create & view.config_id.is_(None)
        unsure = is_in(self._entries, State.SENDING, State.PARKED, State.UNKNOWN, State.NOT_FOUND)
        unsent = sa.or_(
            view.acked["active"].is_(None),
            entry.config_id.is_distinct_from(view.config_id),
            ~view.known_sending | (view.sending == view.codes.sending.error),
        )
        rules = (
            (touched, Standing.BUSY),
            (parked, Standing.PARKED),
            (unsure, Standing.BUSY),
            (
                view.gone & view.pause_failed,
                Standing.RETIRED,
            ),  # PLG refuses it, so it may never end
            (pending, Standing.BUSY),
            (view.gone, Standing.RETIRED),
            (unsent | entry.config_id.is_(None), Standing.BUSY),
        )
        return sa.case(*((when, number(to)) for when, to in rules), else_=number(Standing.SETTLED))

    def _columns(self, key: Expression) -> list[Expression]:
        """Those of a comparison's `ledger`. With nothing acknowledged, what PLG may get."""
        view, entry = self.view, self._entries.c
        values = {
            name: sa.case(
                (view.acked["active"].is_not(None), view.acked[name]),
                (view.open_create, view.tried[name]),
                else_=view.current[name],
            )
            for name in Values._fields
        }
        return labelled(
            entry_key=key,
            row_id=sa.func.coalesce(entry.former_row_id, key),
            standing=self._standing,
            config_id=view.config_id,
            old_config_id=sa.func.nullif(entry.config_id, view.config_id),
            **values,
        )

    def pages(self) -> Iterator[Rows]:
        """Every row, then every entry without one, so that a config given up meanwhile is seen."""
        view, key = self.view, self._entries.c.row_id
        yield from self._in_pages(view.rows(*self._columns(view.row_id)), view.row.c.id)
        yield from self._in_pages(view.vanished(*self._columns(key)), key)

    def _in_pages(self, query: Query, key: Expression) -> Iterator[Rows]:
        next_page = query.where(key > sa.bindparam("after")).order_by(key).limit(PAGE_ROWS)
        read, after = self._reading(next_page), -(2**63)
        while page := read({"after": after}):
            yield page
            if len(page) < PAGE_ROWS:
                return
            after = max(row[0] for row in page)

    def read_again(self, pages: Iterable[Sequence[Found]]) -> Iterator[Rows]:
        """The entries of these findings, and the rows that they name."""
        given = Bulk(self._backend, row_id=int)
        read = self._reading(self.view.keyed(given.table, *self._columns(given.c.row_id)))
        for page in pages:
            keys = {key for found in page for key in (found.key, found.row_id) if key is not None}
            yield read(given.parameters([(key,) for key in sorted(keys)]))

    def _reading(self, query: Query) -> Callable[[dict[str, object]], Rows]:
        console, fetch = self._console, self._backend.fetching(query)
        return lambda parameters: console.read(
            lambda connection: fetch(connection, {**parameters, "now": console.now(connection)})
        )

    def keep(self, pages: Callable[[], Iterable[Sequence[Found]]]) -> None:
        """Replace the last audit's findings, which `explain` shows."""
        given, code = self._given(), self.view.data_type.code
        columns = labelled(
            data_type=number(code), found_at=number(self.began), **dict(given.c.items())
        )
        insert = self._backend.upsert(drift, sa.select(*columns), overwrite=True)

        def replace(connection: sa.Connection) -> None:
            connection.execute(sa.delete(drift).where(drift.c.data_type == code))
            for page in pages():
                connection.execute(insert, given.parameters(_with_entries(page)))

        self._console.write(replace)

    def request_repairs(self, page: Sequence[Found]) -> dict[int, int]:
        """Have these configs sent again. An orphan first gets an entry: returns their keys."""
        view, entry, given = self.view, self._entries.c, self._given()
        chosen = (entry.row_id == given.c.row_id) & (entry.config_id == given.c.config_id)
        chosen &= is_in(self._entries, *states.REPAIR.sources)
        label = sa.case({int(each): each.label for each in Finding}, value=given.c.finding)
        details = {"config_id": entry.config_id, "message": label}
        record = recording(view, sa.select().where(chosen), Event.REPAIR_ASKED, **details)
        request = states.REPAIR.update(self._entries, chosen, asked=entry.asked + 1, asked_at=NOW)

        def work(connection: sa.Connection) -> dict[int, int]:
            skip_if_paused(connection, view.data_type, lock=True)
            keys = self._enter_orphans(connection, [each for each in page if each.key is None])
            entered = [each._replace(key=keys.get(each.config_id, each.key)) for each in page]
            parameters = given.parameters(_with_entries(entered))
            parameters["now"] = self._console.now(connection)
            connection.execute(record, parameters)
            connection.execute(request, parameters)
            return keys

        return self._console.write(work)

    def _enter_orphans(self, connection: sa.Connection, orphans: list[Found]) -> dict[int, int]:
        """As if their rows had given them up, so that a pass pauses them with their own values."""
        if not orphans:
            return {}
        lowest = lowest_key(connection, self.view)
        keys = {each.config_id: lowest - place for place, each in enumerate(orphans, 1)}
        entries = [
            {
                "row_id": keys[each.config_id],
                "former_row_id": each.row_id,
                "config_id": each.config_id,
                **{
                    f"acked_{name}": storable(value) if name in TEXT_FIELDS else value
                    for name, value in each.values._asdict().items()
                },
                **states.ENTER_ORPHAN.sets,
            }
            for each in orphans
        ]
        connection.execute(sa.insert(self._entries), entries)
        return keys

    def count_repaired(self, page: Sequence[Found]) -> int:
        """Those that PLG has acknowledged since, or that it turned out not to hold for a pause."""
        entry, given = self._entries.c, self._given()
        needless = (entry.pausing == 1) & entry.config_id.is_(None) & ~self.view.is_open
        query = sa.select(sa.func.sum(flag((entry.acked_at >= self.began) | needless)))
        query = query.join_from(given.table, self._entries, entry.row_id == given.c.row_id)
        parameters = given.parameters(_with_entries(page))
        return int(self._console.all(query, Access.BY_KEY, **parameters)[0][0] or 0)

    def _given(self) -> Bulk:
        return Bulk(self._backend, row_id=int, config_id=int, finding=int)


def _with_entries(page: Sequence[Found]) -> Rows:
    return [(each.key, each.config_id, each.finding) for each in page if each.key is not None]


def standing_finding(view: RowView, column: Expression) -> Expression:
    """Of what the last audit found in the entry's config, unless it has been accepted since."""
    entry = view.entry.c
    of_entry = (drift.c.data_type == view.data_type.code) & (drift.c.row_id == entry.row_id)
    unrepaired = sa.func.coalesce(entry.acked_at, 0) < drift.c.found_at
    stands = (drift.c.config_id == entry.config_id) & unrepaired
    return sa.select(column).where(of_entry, stands).correlate(view.entry).scalar_subquery()
