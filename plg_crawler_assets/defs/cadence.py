"""When the lines run, and whether they start by themselves."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import dagster as dg

from plg_crawler_assets.domain.reasons import Operation
from plg_crawler_assets.settings import SettingError, Settings

_SETTINGS = {
    Operation.CREATE: "plg_create_cron",
    Operation.UPDATE: "plg_update_cron",
    Operation.PULL: "plg_failures_cron",
}


@dataclass(frozen=True)
class Cadence:
    crons: Mapping[Operation, str]
    autostart: bool = False
    pulls_successes: bool = False

    @classmethod
    def from_settings(cls) -> Self:
        try:
            settings = Settings.load()
        except SettingError as error:
            error.__context__ = None  # Dagster would show it, and it holds the setting's value
            raise
        crons = {each: _cron(name, getattr(settings, name)) for each, name in _SETTINGS.items()}
        return cls(crons, settings.plg_autostart, settings.plg_pull_successes)

    @property
    def schedule_status(self) -> dg.DefaultScheduleStatus:
        return dg.DefaultScheduleStatus["RUNNING" if self.autostart else "STOPPED"]

    @property
    def sensor_status(self) -> dg.DefaultSensorStatus:
        return dg.DefaultSensorStatus["RUNNING" if self.autostart else "STOPPED"]


def _cron(setting: str, text: str) -> str:
    """Dagster's own check is public only as a part of making a schedule."""
    try:
        dg.ScheduleDefinition(name="trial", cron_schedule=text, job_name="trial")
    except dg.DagsterInvalidDefinitionError:
        raise SettingError(
            f"{setting.upper()} is not valid: it takes five cron fields, such as */5 * * * *."
        ) from None
    return text
