"""When the jobs run, and whether they start by themselves."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import dagster as dg

from plg_crawler_assets.defs.lines import LINES
from plg_crawler_assets.domain.enums import Operation
from plg_crawler_assets.settings import SettingError, Settings

CHECKS_JOB = "check_health"

_SETTINGS = {
    LINES[Operation.CREATE].job: "plg_create_cron",
    LINES[Operation.UPDATE].job: "plg_update_cron",
    LINES[Operation.PULL].job: "plg_failures_cron",
    CHECKS_JOB: "plg_checks_cron",
}


@dataclass(frozen=True)
class Cadence:
    crons: Mapping[str, str]  # by job
    autostart: bool = False
    pulls_successes: bool = False

    @classmethod
    def from_settings(cls, settings: Settings, given: Mapping[str, str]) -> Self:
        if unknown := given.keys() - _SETTINGS.keys():
            raise ValueError(f"cadence has no job {min(unknown)}: it takes {', '.join(_SETTINGS)}.")
        crons = {
            job: _cron(f"The cadence of {job}", given[job])
            if job in given
            else _cron(name.upper(), getattr(settings, name))
            for job, name in _SETTINGS.items()
        }
        return cls(crons, settings.plg_autostart, settings.plg_pull_successes)

    @property
    def schedule_status(self) -> dg.DefaultScheduleStatus:
        return dg.DefaultScheduleStatus["RUNNING" if self.autostart else "STOPPED"]

    @property
    def sensor_status(self) -> dg.DefaultSensorStatus:
        return dg.DefaultSensorStatus["RUNNING" if self.autostart else "STOPPED"]


def _cron(source: str, text: str) -> str:
    """Dagster's own check is public only as a part of making a schedule."""
    try:
        dg.ScheduleDefinition(name="trial", cron_schedule=text, job_name="trial")
    except dg.DagsterInvalidDefinitionError:
        raise SettingError(
            f"{source} is not valid: it takes five cron fields, such as */5 * * * *."
        ) from None
    return text
