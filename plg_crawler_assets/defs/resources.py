"""The console's database and the PLG API, as resources. Steps get their settings only here."""

import os
from typing import Self

import dagster as dg
from pydantic import Field

from plg_crawler_assets.console_db.console import Console
from plg_crawler_assets.operations.record_rows import RecordRows
from plg_crawler_assets.plg_api.client import PlgClient
from plg_crawler_assets.settings import Settings


class ConsoleResource(dg.ConfigurableResource["ConsoleResource"]):
    """The console's database, which also holds the ledger."""

    url: str | None = Field(
        default=None, description="GB_CONSOLE_URL. Give an EnvVar: the UI shows a literal."
    )

    @classmethod
    def from_environment(cls) -> Self:
        return cls(url=_variable("GB_CONSOLE_URL"))

    def open(self) -> Console:
        """Use it in a `with`."""
        return Console(_settings(gb_console_url=self.url))


class PlgResource(dg.ConfigurableResource["PlgResource"]):
    """The PLG crawler's API."""

    url: str | None = Field(default=None, description="PLG_API_URL.")
    token: str | None = Field(
        default=None, description="PLG_API_TOKEN. Give an EnvVar: the UI shows a literal."
    )

    @classmethod
    def from_environment(cls) -> Self:
        return cls(url=_variable("PLG_API_URL"), token=_variable("PLG_API_TOKEN"))

    def client(self) -> PlgClient:
        return PlgClient(self._settings())

    def records(self) -> RecordRows:
        return RecordRows.configured(self._settings())

    def _settings(self) -> Settings:
        return _settings(plg_api_url=self.url, plg_api_token=self.token)


def _variable(name: str) -> str | None:
    """Dagster refuses to launch a run with an unset EnvVar, before a step can say what to set."""
    return dg.EnvVar(name) if os.environ.get(name) else None


def _settings(**given: str | None) -> Settings:
    return Settings.load(**{name: value for name, value in given.items() if value})
