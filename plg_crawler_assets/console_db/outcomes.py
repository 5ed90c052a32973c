"""Storing what PLG answered: the row, its ledger entry and its history, in one transaction."""

from collections.abc import Mapping, Sequence

import sqlalchemy as sa

from plg_crawler_assets.console_db import states
from plg_crawler_assets.console_db.backends import Access, Bulk, Expression
from plg_crawler_assets.console_db.database import Console
from plg_crawler_assets.console_db.history import recording
from plg_crawler_assets.console_db.leases import Lease
from plg_crawler_assets.console_db.rules import NOW, RowView, flag, number
from plg_crawler_assets.console_db.schema import ENTRIES, progress, storable
from plg_crawler_assets.console_db.states import State, Transition, is_in
from plg_crawler_assets.domain.data_types import DataType
from plg_crawler_assets.domain.enums import Event, Operation, Outcome
from plg_crawler_assets.domain.models import RowResult
from plg_crawler_assets.domain.time import DOUBLINGS, micros


class OutcomeWriter:
    """The statements for each outcome are built once, and each handles any number of rows."""

    def __init__(self, lease: Lease) -> None:
        self._lease = lease
        self._view = RowView(lease.console, lease.data_type)
        self._entries = ENTRIES[lease.data_type]
        self._creating = lease.operation is Operation.CREATE
        backend = lease.console.backend
        self._accepted = Bulk(backend, row_id=int, config_id=int, doubted=int)
        self._others = Bulk(backend, row_id=int, message=str, doubted=int)
        self._statements: dict[Outcome, list[sa.Executable]] = {
            Outcome.ACCEPTED: self._on_acceptance(),
            Outcome.REFUSED: self._on_refusal(),
            Outcome.NOT_FOUND: [self._not_taken(states.MISS, not_found_at=NOW)],
            Outcome.UNKNOWN: self._on_unknown(),
            Outcome.UNSENT: [self._not_taken(states.RELEASE)],
        }
        self.accepted_before = lease.noted(progress.c.first_accepted_at) is not None

    def store(self, results: Mapping[Outcome, Sequence[RowResult]]) -> None:
        first_acceptance = Outcome.ACCEPTED in results and not self.accepted_before
        given = {outcome: self._parameters(outcome, rows) for outcome, rows in results.items()}

        def work(connection: sa.Connection) -> None:
            now = self._lease.console.now(connection)
            for outcome, parameters in given.items():
                for statement in self._statements[outcome]:
                    connection.execute(statement, {**parameters, "now": now})
            if first_acceptance:
                self._lease.note(connection, first_accepted_at=now)

        self._lease.write(work)
        self.accepted_before |= first_acceptance

    def _parameters(self, outcome: Outcome, results: Sequence[RowResult]) -> dict[str, object]:
        if outcome is Outcome.ACCEPTED:
            return self._accepted.parameters(
                [(each.intent.key, each.config_id, int(each.doubted)) for each in results]
            )
        return self._others.parameters(
            [(each.intent.key, storable(each.message), int(each.doubted)) for each in results]
        )

    def _on_acceptance(self) -> list[sa.Executable]:
        view, entry, given = self._view, self._entries.c, self._accepted
        crawl = view.codes.crawl
        requests_served = entry.asked == entry.seen_asked
        new_target = entry.retarget_at.is_not(None) | (entry.new_target == 1)
        crawls_anew = sa.or_(
            sa.true() if self._creating else new_target,
            entry.seen_crawl == crawl.new,
            (entry.recrawl > 0) & requests_served,
        )
        starts_crawling = (entry.tried_active == 1) & view.known_crawl & crawls_anew
        mark = self._mark(
            given,
            sending_status=number(view.codes.sending.sent),
            crawl_status=sa.case((starts_crawling, crawl.crawling), else_=view.crawl),
            crawl_config_id=given.c.config_id,
        )
        done = Event.CREATED if self._creating else Event.UPDATED
        event = sa.case((entry.pausing == 1, number(Event.PAUSED)), else_=number(done))
        record = self._history(event, given, config_id=given.c.config_id)
        later = NOW + micros(view.console.backoff.before_extra_send)
        accept = states.ACCEPT.update(
            self._entries,
            entry.row_id == given.c.row_id,
            extra_send_at=sa.case(
                (entry.open_requests + given.c.doubted > 1, later),
                (entry.extra_send_at > entry.tried_at, entry.extra_send_at),
            ),
            target_changed_at=sa.func.coalesce(entry.retarget_at, entry.target_changed_at),
            new_target=flag(new_target & (entry.tried_active == 0)),
            recrawl=sa.case((requests_served, 0), else_=entry.recrawl),
            asked=entry.asked - entry.seen_asked,
            seen_asked=0,
            config_id=given.c.config_id,
            acked_at=NOW,
            **view.tried.named("acked_"),
            **dict.fromkeys(("retarget_at", "waiting_since", "last_error")),
            # So that the entry does not grow, which in InnoDB splits every page in two.
            **dict.fromkeys((*view.tried.named("tried_"), "seen_sending", "seen_crawl")),
        )
        return [mark, record, accept]

    def _on_refusal(self) -> list[sa.Executable]:
        view, attempts, given = self._view, self._entries.c.attempts, self._others
        waits = [micros(view.console.backoff.after_refusal(n + 1)) for n in range(DOUBLINGS)]
        wait = sa.case(dict(enumerate(waits)), value=attempts, else_=waits[-1])
        return [
            self._mark(given, sending_status=number(view.codes.sending.error)),
            self._history(Event.REFUSED, given, message=given.c.message),
            self._not_taken(states.REFUSE, next_attempt_at=NOW + wait, attempts=attempts + 1),
        ]

    def _on_unknown(self) -> list[sa.Executable]:
        parks = self._creating and self._lease.console.settings.holds_unknown_creates
        transition = states.PARK if parks else states.LOSE
        event, given = Event.PARKED if parks else Event.OUTCOME_UNKNOWN, self._others
        return [
            self._history(event, given, message=given.c.message),
            transition.update(self._entries, self._awaiting(given), last_error=given.c.message),
        ]

    def _not_taken(self, transition: Transition, **changes: object) -> sa.Update:
        """PLG did not take the request, so it is no longer open, unless an earlier try is."""
        entry, given = self._entries.c, self._others
        return transition.update(
            self._entries,
            entry.row_id == given.c.row_id,
            **changes,
            open_requests=entry.open_requests - 1 + given.c.doubted,
            last_error=sa.func.coalesce(given.c.message, entry.last_error),
        )

    def _awaiting(self, given: Bulk) -> Expression:
        """The given entries that are still SENDING: a commit that was in doubt may run again."""
        return (self._entries.c.row_id == given.c.row_id) & is_in(self._entries, State.SENDING)

    def _mark(self, given: Bulk, **columns: Expression) -> sa.Update:
        """The console's row. A pause is for a config that no row needs, so it marks none."""
        has_row = (self._entries.c.pausing == 0) & (self._view.row.c.id == given.c.row_id)
        return guarded_update(self._view, self._awaiting(given) & has_row, **columns)

    def _history(self, event: Event | Expression, given: Bulk, **details: Expression) -> sa.Insert:
        sent = {"reason": self._entries.c.tried_reason, "config_id": self._entries.c.config_id}
        details = {**sent, **self._view.tried.named(""), **details}
        return recording(self._view, sa.select().where(self._awaiting(given)), event, **details)


def guarded_update(view: RowView, rows: Expression, **wanted: Expression) -> sa.Update:
    """Write each column only where it still holds what was read with the intent."""
    columns, entry = view.columns, view.entry.c
    seen = {
        "sending_status": entry.seen_sending,
        "crawl_status": entry.seen_crawl,
        "crawl_config_id": entry.seen_config_id,
    }
    writes = {
        key: columns.value(key).is_not_distinct_from(seen[key])
        & columns.value(key).is_distinct_from(value)
        for key, value in wanted.items()
    }
    if (config_id := wanted.get("crawl_config_id")) is not None:
        writes["crawl_config_id"] &= config_id.is_(None) | columns.fits(
            "crawl_config_id", config_id
        )
    guarded = {
        key: sa.case((writes[key], columns.stored(key, value)), else_=columns[key])
        for key, value in wanted.items()
    }
    # A write that changes nothing would still fire the console's triggers.
    return sa.update(view.row).where(rows, sa.or_(*writes.values())).values(guarded)


def count_not_found(console: Console, data_type: DataType) -> int:
    query = sa.select(sa.func.count(ENTRIES[data_type].c.not_found_at))
    return int(console.scalar(query, Access.SCAN))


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
    own_id = sa.func.nullif(view.row_config_id, entry.config_id)
    not_sent = sa.case((view.known_sending, view.codes.sending.not_sent), else_=view.sending)
    mark = guarded_update(
        view, lost & (row.id == entry.row_id), sending_status=not_sent, crawl_config_id=own_id
    )
    entries, cleared = ENTRIES[lease.data_type], ("acked_at", "target_changed_at", "waiting_since")
    forgotten = dict.fromkeys((*cleared, *view.acked.named("acked_")))

    event = sa.case((parks, number(Event.PARKED)), else_=number(Event.FORGOTTEN))
    record = recording(view, sa.select().where(lost), event, config_id=entry.config_id)
    park = states.PARK_AGAIN.update(entries, lost & parks, **forgotten)
    forget = states.FORGET.update(entries, lost, **forgotten)

    def work(connection: sa.Connection) -> tuple[int, int]:
        connection.execute(mark)
        connection.execute(record, {"now": lease.console.now(connection)})
        parked = connection.execute(park).rowcount
        return parked + connection.execute(forget).rowcount, parked

    return lease.write(work, Access.SCAN)
