"""The guard against a pass that is pointed at the wrong database or the wrong PLG."""

from collections.abc import Callable
from functools import partial

from plg_crawler_assets.console_db.database import Console
from plg_crawler_assets.console_db.outcomes import count_not_found
from plg_crawler_assets.console_db.pending import count_configs, count_pauses
from plg_crawler_assets.console_db.rules import Contested
from plg_crawler_assets.domain.data_types import DataType

_FLOOR = 100
_SHARE = 0.2


def against_pausing(console: Console, data_type: DataType, pauses: int) -> str | None:
    """`pauses` counts rows that are deleted and rows that are made inactive alike."""
    crawling = partial(count_configs, console, data_type, crawling=True)
    return _objection(pauses, crawling, "pause", "GB_CONSOLE_URL and GB_ACTIVE_CODES")


def against_forgetting(console: Console, data_type: DataType) -> str | None:
    lost = count_not_found(console, data_type)
    return _objection(lost, partial(count_configs, console, data_type), "forget", "PLG_API_URL")


def against_repairing(console: Console, data_type: DataType, repairs: int) -> str | None:
    if (configs := _too_many_of(repairs, partial(count_configs, console, data_type))) is None:
        return None
    return f"An audit will not repair {repairs:,} of {configs:,} configs. Check PLG_API_URL"


def standing_objection(console: Console, data_type: DataType) -> str | None:
    """What held the last update pass back, and will hold the next."""
    pauses = count_pauses(console, data_type, Contested())
    return against_pausing(console, data_type, pauses) or against_forgetting(console, data_type)


def _too_many_of(changes: int, count: Callable[[], int]) -> int | None:
    """The number of configs, if so many changes are too many of them."""
    # Counting the configs reads the whole ledger, so it is done only above the floor.
    if changes <= _FLOOR or changes <= _SHARE * (configs := count()):
        return None
    return configs


def _objection(changes: int, count: Callable[[], int], verb: str, suspect: str) -> str | None:
    if (configs := _too_many_of(changes, count)) is None:
        return None
    return (
        f"An update pass will not {verb} {changes:,} of {configs:,} configs. Check {suspect}; if"
        " the change is meant, run `plg-crawler sync --allow-mass-change`."
    )
