"""Crawl results pulled from PLG: storing them, and marking their rows, each result once."""

from collections.abc import Sequence

import sqlalchemy as sa

from plg_crawler_assets.console_db.backends import Access, Bulk, Expression, Query, Row
from plg_crawler_assets.console_db.history import horizon, recording
from plg_crawler_assets.console_db.leases import Lease, skip_if_paused
from plg_crawler_assets.console_db.pending import Page, Pages, given_members
from plg_crawler_assets.console_db.rules import RowView, flag, labelled, number
from plg_crawler_assets.console_db.schema import pending, progress, results, storable, types
from plg_crawler_assets.console_db.streaks import extend_streaks
from plg_crawler_assets.domain.crawl_results import CrawlResult, Verdict, judge, pull_window
from plg_crawler_assets.domain.enums import Event, Reason
from plg_crawler_assets.domain.recovery import Failure
from plg_crawler_assets.domain.time import from_stamp, moment, to_stamp


class PulledResults:
    """One pull. Its window is fixed here, before the first page."""

    def __init__(self, lease: Lease) -> None:
        self._lease, console = lease, lease.console
        mark = lease.noted(progress.c.pulled_until)
        self.start, self.end = pull_window(moment(mark), from_stamp(lease.taken_at))
        # Older results are pruned, so one that a server sent regardless would be applied twice.
        self._kept_from = min(to_stamp(self.start), horizon(console, lease.taken_at))
        self._of_type = results.c.data_type == lease.data_type.code
        self._given = Bulk(console.backend, config_id=int, failed=int, crawled_at=int, message=str)
        rows = sa.select(number(lease.data_type.code).label("data_type"), *self._given.c)
        self._insert = console.backend.upsert(results, rows, overwrite=False)

    def store(self, page: Sequence[CrawlResult], *, failed: bool) -> None:
        rows = [(r.config_id, int(failed), to_stamp(r.at), storable(r.reason)) for r in page]
        given = self._given.parameters([row for row in rows if row[2] >= self._kept_from])
        self._lease.write(lambda connection: connection.execute(self._insert, given))

    def finish(self, *, complete: bool) -> int:
        """Store the set; move the mark if `complete`. Counts the failures of unknown configs."""
        lease = self._lease
        view = RowView(lease.console, lease.data_type)
        unapplied = self._of_type & (results.c.verdict == int(Verdict.OPEN))

        def work(connection: sa.Connection) -> int:
            old = self._of_type & (results.c.crawled_at < self._kept_from)
            connection.execute(sa.delete(results).where(old))
            connection.execute(sa.delete(pending).where(lease.of(pending)))
            lease.note(connection, stored_at=lease.console.now(connection))
            if complete:
                lease.note(connection, pulled_until=lease.taken_at)
            if not connection.scalar(sa.select(sa.exists().where(unapplied))):
                return 0
            connection.execute(self._filling(view, Reason.CRAWL_FAILED))
            connection.execute(self._filling(view, Reason.CRAWL_SUCCEEDED))
            matched = sa.select(pending.c.config_id).where(lease.of(pending))
            recent = (results.c.failed == 1) & (results.c.crawled_at >= to_stamp(self.start))
            count = sa.select(sa.func.count()).where(unapplied, recent)
            everything = connection.scalar(count) or 0
            return everything - (
                connection.scalar(count.where(results.c.config_id.in_(matched))) or 0
            )

        return lease.write(work, Access.SCAN)

    def _filling(self, view: RowView, reason: Reason) -> sa.Insert:
        columns = labelled(
            data_type=results.c.data_type,
            operation=number(self._lease.operation),
            turn=results.c.crawled_at,
            row_id=view.row_id,
            reason=number(reason),
            config_id=results.c.config_id,
        )
        rows = view.rows(*columns).join(results, _awaits(view))
        rows = rows.where(results.c.failed == int(reason is Reason.CRAWL_FAILED))
        return view.console.backend.upsert(pending, rows, overwrite=False)


def _awaits(view: RowView) -> Expression:
    """The rule of the set: the result is for this row's config, and is not yet applied."""
    # While a new target is in flight, nobody can say which target a result is about.
    retargeting = flag(view.is_open & view.entry.c.retarget_at.is_not(None))
    return sa.and_(
        results.c.data_type == view.data_type.code,
        results.c.config_id == view.live_config_id,
        results.c.verdict == int(Verdict.OPEN),
        ~view.gone,
        view.known_sending & view.known_crawl,
        retargeting == 0,
    )


class Marks:
    """Works through the stored set of results, checking each against the rule again."""

    def __init__(self, lease: Lease) -> None:
        self._lease = lease
        self._pages = Pages(lease.console.backend, lease.data_type, lease.operation)
        self._view = view = RowView(lease.console, lease.data_type)
        self._members = given_members(view)
        self._read = self._reading(view)
        # With the type as a constant, SQLite would go through all its results for each of these.
        names = ("data_type", "row_id", "config_id", "failed", "crawled_at", "seen", "verdict")
        self._given = Bulk(lease.console.backend, **dict.fromkeys(names, int))
        self._writes = self._writing(view)

    def apply_next(self) -> list[tuple[bool, Verdict]] | None:
        """For each result of the next page, whether it was a failure and what became of it."""

        def work(connection: sa.Connection) -> tuple[Page, list[tuple[bool, Verdict]]]:
            skip_if_paused(connection, self._lease.data_type)
            page = self._pages.peek(connection)
            members = self._members.parameters(list(map(tuple, page)))
            found = connection.execute(self._read, members).all()
            judged = [(result, _verdict(result)) for result in found]
            now = self._lease.console.now(connection)
            rows = [(self._lease.data_type.code, *each[:5], verdict) for each, verdict in judged]
            given = {**self._given.parameters(rows), "now": now}
            for statement in self._writes if judged else ():
                connection.execute(statement, given)
            applied = [
                (result.row_id, self._failure(result))
                for result, verdict in judged
                if result.failed and verdict is Verdict.APPLIED
            ]
            extend_streaks(connection, self._view, applied, now)
            return page, [(bool(result.failed), verdict) for result, verdict in judged]

        page, verdicts = self._lease.write(work)
        if not page:
            return None
        self._pages.advance(page)
        return verdicts

    def _failure(self, result: Row) -> Failure:
        crawl = self._view.codes.crawl
        return Failure(
            result.crawled_at,
            result.message,
            was_error=result.seen == crawl.error,
            was_success=result.seen == crawl.success,
            last_success=result.last_opposite,
            target_changed_at=result.target_changed_at,
        )

    def _reading(self, view: RowView) -> Query:
        members, result, other = self._members, results.c, results.alias("other").c
        last_opposite = sa.select(sa.func.max(other.crawled_at)).where(
            other.data_type == result.data_type,
            other.config_id == result.config_id,
            other.failed == 1 - result.failed,
        )
        of_type = types.c.data_type == view.data_type.code
        adopted_at = sa.select(types.c.adopted_at).where(of_type).scalar_subquery()
        query = view.keyed(
            members.table,
            *(members.c.row_id, result.config_id, result.failed, result.crawled_at),
            view.crawl.label("seen"),
            last_opposite.scalar_subquery().label("last_opposite"),
            view.entry.c.target_changed_at,
            result.message,
            sa.case((view.crawl == view.codes.crawl.success, adopted_at)).label("settled_at"),
        )
        return query.join(results, _awaits(view)).where(
            result.config_id == members.c.config_id,
            result.failed == flag(members.c.reason == int(Reason.CRAWL_FAILED)),
            result.crawled_at == members.c.turn,
        )

    def _writing(self, view: RowView) -> list[sa.Executable]:
        given, row, crawl = self._given.c, view.row.c, view.codes.crawl
        applied, failed = given.verdict == int(Verdict.APPLIED), given.failed == 1
        status = sa.case((failed, number(crawl.error)), else_=number(crawl.success))
        this_result = sa.and_(*(key == given[key.name] for key in results.primary_key))
        mark = sa.update(view.row).values(crawl_status=view.columns.stored("crawl_status", status))
        mark = mark.where(row.id == given.row_id, applied, view.crawl == given.seen)
        # A success is history only where it is news, or every crawl would add an entry.
        newsworthy = sa.select().where(this_result, applied, failed | (given.seen != status))
        record = recording(
            view,
            newsworthy,
            sa.case((failed, number(Event.CRAWL_FAILED)), else_=number(Event.CRAWL_SUCCEEDED)),
            row_id=given.row_id,
            config_id=given.config_id,
            message=results.c.message,
        )
        judged = sa.update(results).where(this_result).values(verdict=given.verdict)
        return [mark.where(given.seen != status), record, judged]


def _verdict(result: Row) -> Verdict:
    return judge(
        from_stamp(result.crawled_at),
        failed=bool(result.failed),
        last_opposite=moment(result.last_opposite),
        target_changed=moment(result.target_changed_at),
        settled=moment(result.settled_at),
    )
