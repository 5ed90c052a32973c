"""Two warnings on `sync_health` for each data type: PLG refuses rows, and syncing is paused.

They are not among the checks that alert, since neither is a fault until it lasts.
"""

from collections.abc import Callable
from typing import NamedTuple

import dagster as dg

from plg_crawler_assets.console_db.database import Console
from plg_crawler_assets.console_db.health import Example
from plg_crawler_assets.console_db.previews import refused_rows
from plg_crawler_assets.console_db.reports import read_pause
from plg_crawler_assets.defs import metadata
from plg_crawler_assets.defs.names import HEALTH, Names
from plg_crawler_assets.domain.data_types import DataType
from plg_crawler_assets.domain.time import clock_time, from_stamp

_REFUSALS, _PAUSE = "no_rows_are_refused", "is_not_paused"


def refusals(names: Names, console: Console, data_type: DataType) -> dg.AssetCheckEvaluation:
    by_reason, examples = refused_rows(console, data_type)
    rows = sum(by_reason.values())
    details: metadata.Metadata = {"rows": rows}
    if not rows:
        return _notice(names, data_type, _REFUSALS, None, details)
    details["reasons"] = metadata.table(("reason", "rows"), by_reason.most_common(len(examples)))
    details["examples"] = metadata.table(Example._fields, examples)
    problem = f"Refused rows: {rows:,}. Fix them in the console, or run the job `retry`."
    return _notice(names, data_type, _REFUSALS, problem, details)


def pause(names: Names, console: Console, data_type: DataType) -> dg.AssetCheckEvaluation:
    since, note = read_pause(console, data_type)
    if since is None:
        return _notice(names, data_type, _PAUSE, None, {})
    # The note stays out of the description, which Dagster reads as Markdown.
    problem = f"Paused since {clock_time(from_stamp(since))}, until the job `resume` is run."
    return _notice(names, data_type, _PAUSE, problem, {"note": metadata.as_text(note) or ""})


def pause_notes(console: Console) -> metadata.Metadata:
    """For the metadata of `sync_health`, which the lineage page shows beside it."""
    pauses = {each: read_pause(console, each) for each in console.data_types}
    return {
        f"paused/{data_type}": metadata.as_text(note) or "no note"
        for data_type, (since, note) in pauses.items()
        if since is not None
    }


def _notice(
    names: Names, data_type: DataType, rule: str, problem: str | None, details: metadata.Metadata
) -> dg.AssetCheckEvaluation:
    return dg.AssetCheckEvaluation(
        names.asset(HEALTH),
        f"{data_type}_{rule}",
        passed=problem is None,
        metadata=details,
        severity=dg.AssetCheckSeverity.WARN,
        description=problem,
    )


class Notice(NamedTuple):
    name: str
    description: str
    evaluate: Callable[[Names, Console, DataType], dg.AssetCheckEvaluation]


NOTICES = (
    Notice(_REFUSALS, "No row is Error because it could not be sent.", refusals),
    Notice(_PAUSE, "No operator has paused syncing.", pause),
)
