"""Reading the views `latest` and `changes`, in time that does not grow with the history."""

from collections import defaultdict
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import Any

import sqlalchemy as sa

from plg_crawler_assets.contract import POSITION
from plg_crawler_assets.contract_views import (
    AVAILABILITY,
    CURRENCY,
    PRICE,
    Change,
    JobHistory,
    LatestRun,
    Overview,
    ViewPage,
)
from plg_crawler_assets.crawler.models import Outcome, State
from plg_crawler_assets.crawler.store.database import Database
from plg_crawler_assets.crawler.store.jobs import NoSuchJobError
from plg_crawler_assets.crawler.store.results import (
    NEWEST_RECORDS,
    RecordFilter,
    following,
    read_page,
)
from plg_crawler_assets.crawler.store.schema import changes, executions, jobs, latest

Query = sa.Select[*tuple[Any, ...]]

MOVERS = 4
HISTORY_RUNS = 120
_MOVES_WINDOW = timedelta(days=7)
# The most changes that are read to find the movers, or for one job's history.
_NEWEST_CHANGES = 20_000
_ALERTED = (PRICE, CURRENCY, AVAILABILITY)
_HAS_ITEMS = latest.c["items"].is_not(None)


@dataclass(frozen=True)
class Views:
    database: Database

    def latest(self, choice: RecordFilter, after: int, limit: int) -> ViewPage[LatestRun]:
        """In the order of the jobs' ids."""
        query = _latest_of(choice).where(latest.c.job_id > after).order_by(latest.c.job_id)
        return self._runs(query, limit)

    def changes(self, choice: RecordFilter, after: int, limit: int) -> ViewPage[Change]:
        """Oldest first. They become visible in the order of their ids, so `after` misses none."""
        query = changes.select().where(following(self.database, changes, choice, after))
        page = self._changes(query.order_by(changes.c.id), limit)
        self._look_behind_nulls(page.data)
        return page

    def _look_behind_nulls(self, found: list[Change]) -> None:
        """Fill in `before_null`, from the change that made the value null at the same target."""
        returns = {
            each.id: each
            for each in found
            if each.old is None and each.data_type == "product" and each.field in _ALERTED
        }
        if not returns:
            return
        later, earlier = changes.alias(), changes.alias()
        previous = (
            sa.select(earlier.c.id)
            .where(earlier.c.job_id == later.c.job_id, earlier.c.id < later.c.id)
            .where(earlier.c.field == later.c.field)
            .where(earlier.c.item.is_not_distinct_from(later.c.item))
            .order_by(earlier.c.id.desc())
            .limit(1)
            .correlate(later)
        )
        query = (
            sa.select(later.c.id, changes.c.mall_id, changes.c.target, changes.c.old_and_new)
            .join_from(later, changes, changes.c.id == previous.scalar_subquery())
            .where(later.c.id.in_(returns))
        )
        for row in self.database.rows(query):
            change, (old, new) = returns[row["id"]], row["old_and_new"]
            if new is None and (row["mall_id"], row["target"]) == (change.mall_id, change.target):
                change.before_null = old

    def _runs(self, query: Query, limit: int) -> ViewPage[LatestRun]:
        rows, has_next = read_page(self.database, query, limit, "items")
        return ViewPage[LatestRun](data=[*map(_latest_run, rows)], has_next=has_next)

    def _changes(self, query: Query, limit: int) -> ViewPage[Change]:
        rows, has_next = read_page(self.database, query, limit, "old_and_new")
        return ViewPage[Change](data=[*map(_change, rows)], has_next=has_next)

    def overview(self, choice: RecordFilter, now: datetime) -> Overview:
        runs = _latest_of(choice)
        counts = runs.with_only_columns(sa.func.count(), sa.func.sum(latest.c.item_count))
        rows, items = self.database.rows(counts)[0].values()
        by_time = runs.order_by(latest.c.crawled_at.desc(), latest.c.job_id)
        newest_runs = self._runs(by_time, NEWEST_RECORDS).data
        by_id = changes.select().where(*choice.conditions(changes)).order_by(changes.c.id.desc())
        today = replace(choice, since=now - timedelta(days=1)).conditions(changes)
        movers = [*self._movers(choice, now), *(run.job_id for run in newest_runs)]
        return Overview(
            rows=rows,
            items=items or 0,
            last_run_at=self._last_run_at(choice.data_type),
            newest_runs=newest_runs,
            changes_in_a_day=self.database.scalar(
                sa.select(sa.func.count()).select_from(changes).where(*today)
            ),
            newest_changes=self._changes(by_id, NEWEST_RECORDS).data,
            movers=list(dict.fromkeys(movers))[:MOVERS],
        )

    def _last_run_at(self, data_type: str | None) -> datetime | None:
        last = sa.select(sa.func.max(executions.c.finished_at)).filter_by(data_type=data_type)
        outcomes = (Outcome.SUCCEEDED, Outcome.FAILED)
        times = (self.database.scalar(last.filter_by(outcome=each.value)) for each in outcomes)
        return max(filter(None, times), default=None)

    def _movers(self, choice: RecordFilter, now: datetime) -> list[int]:
        """By the sum of their relative moves, so that a dear product does not always win."""
        query = (
            sa.select(changes.c.job_id, changes.c.old_and_new)
            .where(*replace(choice, since=now - _MOVES_WINDOW).conditions(changes))
            .where(changes.c.field.in_((PRICE, POSITION)))
            .order_by(changes.c.crawled_at.desc())
        )
        moved = defaultdict[int, float](float)
        for row in self.database.rows(query.limit(_NEWEST_CHANGES)):
            old, new = pair = row["old_and_new"]
            if all(isinstance(each, int | float) for each in pair):
                moved[row["job_id"]] += abs(new - old) / max(abs(old), abs(new))
        return sorted(moved, key=lambda job_id: -moved[job_id])

    def history(self, job_id: int) -> JobHistory:
        """Raises NoSuchJobError."""
        if not (found := self.database.rows(jobs.select().where(jobs.c.id == job_id))):
            raise NoSuchJobError
        job, choice = found[0], RecordFilter(job_id=job_id)
        last = next(iter(self.database.rows(_latest_of(choice))), None)
        ended = executions.select().filter_by(job_id=job_id).order_by(executions.c.id.desc())
        runs = self.database.rows(ended.limit(HISTORY_RUNS))
        since, moves = self._changes_before(last, runs[-1]["finished_at"] if runs else None)
        is_waiting = job["active"] and job["next_run_at"]
        is_retrying = job["retry_count"] and job["state"] != State.FAILED
        rests = runs and job["queue"] == "waiting" and not is_retrying
        wait = (job["next_run_at"] - runs[0]["finished_at"]).total_seconds() if rests else None
        return JobHistory.model_validate(
            {
                "data_type": job["data_type"],
                "next_run_at": job["next_run_at"] if is_waiting else None,
                "wait_seconds": wait,
                "runs": [*map(dict, runs)],
                "latest": last and _latest_run(last),
                "compared_since": since,
                "changes": moves,
            }
        )

    def _changes_before(
        self, last: sa.RowMapping | None, first_run_at: datetime | None
    ) -> tuple[datetime | None, list[Change]]:
        """Those that lead back from the latest run, and the time that they lead back to."""
        if last is None:
            return None, []
        since = last["compared_since"]
        if first_run_at:
            since = max(since, min(first_run_at, last["crawled_at"]))
        query = changes.select().where(
            changes.c.job_id == last["job_id"],
            changes.c.crawled_at > since,
            changes.c.crawled_at <= last["crawled_at"],
        )
        page = self._changes(query.order_by(changes.c.id.desc()), _NEWEST_CHANGES)
        return page.data[-1].crawled_at if page.has_next else since, page.data


def _latest_of(choice: RecordFilter) -> Query:
    return latest.select().where(*choice.conditions(latest), _HAS_ITEMS)


def _latest_run(row: sa.RowMapping) -> LatestRun:
    items = [{"url": url, "fields": fields} for url, fields in row["items"]]
    return LatestRun.model_validate({**row, "items": items})


def _change(row: sa.RowMapping) -> Change:
    old, new = row["old_and_new"]
    return Change.model_validate({**row, "old": old, "new": new})
