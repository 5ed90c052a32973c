"""`build_definitions` as a Dagster Component, for a project that is laid out by `dg`."""

import os
from typing import get_args

import dagster as dg
from pydantic import Field, SecretStr

from plg_crawler_assets.defs.factory import build_definitions
from plg_crawler_assets.defs.resources import ConsoleResource, PlgResource
from plg_crawler_assets.settings import Settings

_SECRET_SETTINGS = {
    name.upper()
    for name, field in Settings.model_fields.items()
    if SecretStr in (field.annotation, *get_args(field.annotation))
}
_ABOUT_SETTINGS = "Other settings, by their variables' names. They win over the environment."

SettingValues = dict[str, str | int | float | bool]  # YAML reads 10 and true as no strings


class ConsoleAttributes(dg.Model, dg.Resolvable):
    url: str | None = Field(None, description="GB_CONSOLE_URL.", examples=["{{ env.CONSOLE_URL }}"])
    settings: SettingValues = Field({}, description=_ABOUT_SETTINGS)


class PlgAttributes(dg.Model, dg.Resolvable):
    url: str | None = Field(None, description="PLG_API_URL.")
    token: str | None = Field(None, description="PLG_API_TOKEN.", examples=["{{ env.PLG_TOKEN }}"])
    oauth_token_url: str | None = Field(None, description="PLG_OAUTH_TOKEN_URL.")
    oauth_client_id: str | None = Field(None, description="PLG_OAUTH_CLIENT_ID.")
    oauth_client_secret: str | None = Field(
        None, description="PLG_OAUTH_CLIENT_SECRET.", examples=["{{ env.PLG_SECRET }}"]
    )
    oauth_scope: str | None = Field(None, description="PLG_OAUTH_SCOPE.")
    settings: SettingValues = Field({}, description=_ABOUT_SETTINGS)


class PlgSyncComponent(dg.Component, dg.Model, dg.Resolvable):
    """Keeps one console's wishlist tables in step with the PLG crawler.

    With no attributes, it reads GB_CONSOLE_URL, PLG_API_URL and the other usual settings.
    """

    key_prefix: str | list[str] = Field([], description="Goes before every key and name.")
    console: ConsoleAttributes | None = Field(None, description="The console's database.")
    plg: PlgAttributes | None = Field(None, description="The crawler's API.")
    cadence: dict[str, str] = Field({}, description="Cron lines, by job.")
    owners: list[str] = Field([], description="Of every asset: e-mail addresses, or team:NAME.")
    tags: dict[str, str] = Field({}, description="Of every asset.")
    group_name: str | None = Field(None, description="Of every asset.")
    upstream: dict[str, str | list[str]] = Field(
        {}, description="By data type, the keys of your assets that feed its table."
    )
    tables: dict[str, str] = Field(
        {}, description="By data type, the key of your asset that stands in its table's place."
    )

    def build_defs(self, context: dg.ComponentLoadContext) -> dg.Definitions:
        return build_definitions(
            key_prefix=self.key_prefix,
            console=_console(self.console) if self.console else None,
            plg=_plg(self.plg) if self.plg else None,
            cadence=self.cadence,
            owners=self.owners,
            tags=self.tags,
            group_name=self.group_name,
            upstream=self.upstream,
            tables=self.tables,
        )


def _console(given: ConsoleAttributes) -> ConsoleResource:
    return ConsoleResource(url=_hidden(given.url), settings=_settings(given.settings))


def _plg(given: PlgAttributes) -> PlgResource:
    return PlgResource(
        url=_hidden(given.url),
        token=_hidden(given.token),
        oauth_token_url=_hidden(given.oauth_token_url),
        oauth_client_id=given.oauth_client_id,
        oauth_client_secret=_hidden(given.oauth_client_secret),
        oauth_scope=given.oauth_scope,
        settings=_settings(given.settings),
    )


def _settings(given: SettingValues) -> dict[str, str]:
    return {
        name: _hidden(str(value)) or "" if name.upper() in _SECRET_SETTINGS else str(value)
        for name, value in given.items()
    }


def _hidden(value: str | None) -> str | None:
    """`{{ env.NAME }}` reaches us as the value, which the UI would show. This gives back NAME."""
    names = (name for name, each in sorted(os.environ.items()) if value and each == value)
    return next(map(dg.EnvVar, names), value)
