"""Warnings on `sync_health`: PLG refuses a data type's rows, and syncing is paused.

They are not among the checks that alert, since neither is a fault until it lasts.
"""

import dagster as dg

from plg_crawler_assets.console_db.database import Console
from plg_crawler_assets.console_db.health import Example
from plg_crawler_assets.console_db.previews import refused_rows
from plg_crawler_assets.console_db.reports import read_pause
from plg_crawler_assets.defs import metadata
from plg_crawler_assets.defs.names import HEALTH, Names
from plg_crawler_assets.domain.data_types import DataType
from plg_crawler_assets.domain.time import from_stamp


def refusals_key(names: Names, data_type: DataType) -> dg.AssetCheckKey:
    return dg.AssetCheckKey(names.asset(HEALTH), f"{data_type}_no_rows_are_refused")


def pause_key(names: Names) -> dg.AssetCheckKey:
    return dg.AssetCheckKey(names.asset(HEALTH), "syncing_is_not_paused")


def descriptions(names: Names) -> dict[dg.AssetCheckKey, str]:
    about_refusals = "No row is Error because it could not be sent."
    return {
        **{refusals_key(names, data_type): about_refusals for data_type in names.data_types},
        pause_key(names): "No operator has paused a data type.",
    }


def refusals(names: Names, console: Console, data_type: DataType) -> dg.AssetCheckEvaluation:
    by_reason, examples = refused_rows(console, data_type)
    key, rows = refusals_key(names, data_type), sum(by_reason.values())
    details: metadata.Metadata = {"rows": rows}
    if not rows:
        return _warning(key, None, details)
    details["reasons"] = metadata.table(("reason", "rows"), by_reason.most_common(len(examples)))
    details["examples"] = metadata.table(Example._fields, examples)
    problem = f"Refused rows: {rows:,}. Fix them in the console, or run the job `retry`."
    return _warning(key, problem, details)


def pause(names: Names, console: Console) -> dg.AssetCheckEvaluation:
    pauses = _pauses(console)
    if not pauses:
        return _warning(pause_key(names), None, {})
    # The notes stay out of the description, which Dagster reads as Markdown.
    problem = f"Paused until the job `resume` is run: {', '.join(map(str, pauses))}."
    rows = ((each, from_stamp(since), note) for each, (since, note) in pauses.items())
    listed = metadata.table(("data_type", "since", "note"), rows)
    return _warning(pause_key(names), problem, {"paused": listed})


def pause_notes(console: Console) -> metadata.Metadata:
    """For the metadata of `sync_health`, which the lineage page shows beside it."""
    return {
        f"paused/{data_type}": metadata.as_text(note) or "no note"
        for data_type, (_, note) in _pauses(console).items()
    }


def _pauses(console: Console) -> dict[DataType, tuple[int, str | None]]:
    read = {data_type: read_pause(console, data_type) for data_type in console.data_types}
    return {each: (since, note) for each, (since, note) in read.items() if since is not None}


def _warning(
    key: dg.AssetCheckKey, problem: str | None, details: metadata.Metadata
) -> dg.AssetCheckEvaluation:
    return dg.AssetCheckEvaluation(
        key.asset_key,
        key.name,
        passed=problem is None,
        metadata=details,
        severity=dg.AssetCheckSeverity.WARN,
        description=problem,
    )
