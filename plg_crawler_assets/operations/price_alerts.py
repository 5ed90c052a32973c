"""PLG_ALERT_PRICE_DROP: one alert for the products that fell in price or came back into stock."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from functools import partial
from itertools import groupby, islice
from typing import NamedTuple

from plg_crawler_assets.alerts.outbox import Alert, Outbox
from plg_crawler_assets.contract import Value
from plg_crawler_assets.contract_views import AVAILABILITY, CURRENCY, PRICE, Change, Choice
from plg_crawler_assets.domain.data_types import PRODUCT
from plg_crawler_assets.operations.charts import short
from plg_crawler_assets.operations.records import choice_of, in_pages, row_id_of
from plg_crawler_assets.plg_api.client import PlgClient
from plg_crawler_assets.plg_api.records import ServedRecords
from plg_crawler_assets.settings import Settings

MAX_LINES = 100
_RETURN = ("OutOfStock", "InStock")
_FIRST_LOOK = timedelta(days=1)
# Both keep a look well inside a sensor's tick.
_RUNS_A_LOOK = 50_000
_TIMEOUT_SECONDS = 10


class _News(NamedTuple):
    change: Change
    words: str
    weight: Decimal


def note_prices(outbox: Outbox, settings: Settings) -> bool:
    """Add an alert for what has changed since the last look. Returns whether it saw it all.

    The outbox keeps both the alert and the place reached, so neither is stored without the other.
    Raises SyncError, and then the next look covers the same changes.
    """
    if settings.plg_alert_price_drop is None:
        outbox.prices_since = None
        return True
    now = datetime.now(UTC)
    outbox.prices_since = outbox.prices_since or now - _FIRST_LOOK
    if not outbox.has_room:
        return False
    crawler = ServedRecords(PlgClient(settings), _TIMEOUT_SECONDS)
    choice = choice_of(settings.plg_reference_prefix, PRODUCT)
    _notice_new_ids(outbox, crawler, choice)
    changes = in_pages(
        partial(crawler.changes, choice._replace(since=outbox.prices_since)),
        "id",
        outbox.last_change_id,
    )
    by_item = groupby(changes, lambda each: (each.job_id, each.crawled_at, each.item))
    news: list[_News] = []
    last_id, last_at, seen = outbox.last_change_id, outbox.last_change_at, 0
    for _, group in islice(by_item, _RUNS_A_LOOK):
        together = list(group)
        last_id, seen = together[-1].id, seen + 1
        last_at = max(together[0].crawled_at, last_at or together[0].crawled_at)
        if row_id_of(together[0], choice) is not None:
            news += _news_of(together, Decimal(str(settings.plg_alert_price_drop)))
    if news:
        lines = _lines(news, crawler, choice)
        headline = "Products are cheaper, or back in stock"
        outbox.unsent.append(
            Alert(headline=headline, lines=lines, at=now.timestamp(), good_news=True)
        )
    outbox.last_change_id, outbox.last_change_at = last_id, last_at
    return seen < _RUNS_A_LOOK


def _notice_new_ids(outbox: Outbox, crawler: ServedRecords, choice: Choice) -> None:
    """A crawler's database that is new, or restored, gives out ids that were read before."""
    if outbox.last_change_at:
        unread = outbox.last_change_at + timedelta.resolution
        first = crawler.changes(choice._replace(since=unread), 0).data[:1]
        if first and first[0].id <= outbox.last_change_id:
            outbox.prices_since, outbox.last_change_id = unread, 0


def _news_of(changes: Sequence[Change], least_fall: Decimal) -> Iterator[_News]:
    """Of one item in one run."""
    by_field = {each.field: each for each in changes}
    if (stock := by_field.get(AVAILABILITY)) and (_last_known(stock), stock.new) == _RETURN:
        yield _News(stock, "back in stock", Decimal(1))
    price, currency = by_field.get(PRICE), by_field.get(CURRENCY)
    if price is None or (currency and _is_another(currency)):
        return
    old, new = _last_known(price), price.new
    if isinstance(old, int | float) and isinstance(new, int | float) and old > 0:
        # In decimal, where 19.9 to 17.91 is exactly a tenth.
        fall = 1 - Decimal(str(new)) / Decimal(str(old))
        if fall >= least_fall:
            yield _News(price, f"fell {fall:.0%}, from {old:,} to {new:,}", fall)


def _last_known(change: Change) -> Value:
    """A product that is sold out often shows no price, so a null in between is passed over."""
    return change.before_null if change.old is None else change.old


def _is_another(currency: Change) -> bool:
    old = _last_known(currency)
    return bool(old and currency.new and old != currency.new)


def _lines(news: list[_News], crawler: ServedRecords, choice: Choice) -> list[str]:
    """Returns to stock first, and then the largest falls."""
    listed = sorted(news, key=lambda each: -each.weight)[:MAX_LINES]
    names = _names({each.change.job_id for each in listed}, crawler, choice)
    lines = []
    for change, words, _ in listed:
        name = change.item or names.get(change.job_id)
        target = change.target.get(PRODUCT.term_column, "")
        shown = f"{short(name)} ({target})" if name else target
        lines.append(f"Product {row_id_of(change, choice)}, {shown}: {words}")
    if more := len(news) - len(listed):
        lines.append(f"And {more:,} more: `plg-crawler export --view=changes` has them all.")
    return lines


def _names(job_ids: set[int], crawler: ServedRecords, choice: Choice) -> dict[int, object]:
    """A page of the latest runs often holds several of them."""
    names: dict[int, object] = {}
    for job_id in sorted(job_ids):
        if job_id not in names:
            runs = crawler.latest(choice, job_id - 1).data
            names |= {run.job_id: run.items[0].fields.get("name") for run in runs if run.items}
    return names
