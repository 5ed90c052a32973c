"""The console's database and the PLG API, as resources. Steps get their settings only here.

Only the constructors are public.
"""

import contextlib
import os
from collections.abc import Iterator, Mapping
from typing import Any, Self, TypeVar

import dagster as dg
from pydantic import Field

from plg_crawler_assets.console_db.database import Console
from plg_crawler_assets.defs.metadata import Metadata
from plg_crawler_assets.defs.names import Names
from plg_crawler_assets.domain.errors import SyncError
from plg_crawler_assets.operations.records import RecordRows
from plg_crawler_assets.plg_api.client import PlgClient
from plg_crawler_assets.settings import OAUTH_SETTINGS, SettingError, Settings

_ABOUT_SETTINGS = "Settings by their variables' names. They win over the environment."
_OAUTH_FIELDS = {name.upper(): name.removeprefix("plg_") for name in OAUTH_SETTINGS}
_PLG_FIELDS = {"PLG_API_URL": "url", "PLG_API_TOKEN": "token", **_OAUTH_FIELDS}
_FIELDS = {"GB_CONSOLE_URL": "url", **_PLG_FIELDS}
_SECRETS = ("PLG_SLACK_WEBHOOK_URL", "PLG_ALERT_URLS")
_OF_THE_DEPLOYMENT = ("PLG_EXECUTOR", "PLG_CELERY_BROKER_URL")


class ConsoleResource(dg.ConfigurableResource["ConsoleResource"]):
    """The console's database, which also holds the ledger."""

    url: str | None = Field(
        default=None, description="GB_CONSOLE_URL. Give an EnvVar: the UI shows a literal."
    )
    settings: dict[str, str] = Field(default={}, description=_ABOUT_SETTINGS)

    @classmethod
    def from_environment(cls) -> Self:
        return cls(url=_variable("GB_CONSOLE_URL"))

    def load_settings(self) -> Settings:
        return load_settings(self.settings, gb_console_url=self.url)

    def open(self) -> Console:
        """Use it in a `with`."""
        return Console(self.load_settings())


class PlgResource(dg.ConfigurableResource["PlgResource"]):
    """The PLG crawler's API."""

    url: str | None = Field(default=None, description="PLG_API_URL.")
    token: str | None = Field(
        default=None, description="PLG_API_TOKEN. Give an EnvVar: the UI shows a literal."
    )
    oauth_token_url: str | None = Field(default=None, description="PLG_OAUTH_TOKEN_URL.")
    oauth_client_id: str | None = Field(default=None, description="PLG_OAUTH_CLIENT_ID.")
    oauth_client_secret: str | None = Field(
        default=None, description="PLG_OAUTH_CLIENT_SECRET, as an EnvVar."
    )
    oauth_scope: str | None = Field(default=None, description="PLG_OAUTH_SCOPE.")
    settings: dict[str, str] = Field(default={}, description=_ABOUT_SETTINGS)

    @classmethod
    def from_environment(cls) -> Self:
        fields: dict[str, Any] = {field: _variable(name) for name, field in _PLG_FIELDS.items()}
        return cls(**fields)

    def load_settings(self) -> Settings:
        # The environment's token is for the environment's PLG, and must reach no other.
        token = self.token if self.url is None else self.token or ""
        oauth = {name: getattr(self, field) for name, field in _OAUTH_FIELDS.items()}
        # Its OAuth secret likewise, which is also for the environment's token endpoint alone.
        own = (self.url, self.token, self.oauth_token_url) != (None, None, None)
        given = {name: value or "" for name, value in oauth.items() if own or value is not None}
        return load_settings({**given, **self.settings}, plg_api_url=self.url, plg_api_token=token)

    def client(self) -> PlgClient:
        return PlgClient(self.load_settings())

    def records(self) -> RecordRows:
        return RecordRows.configured(self.load_settings())


Context = (
    dg.OpExecutionContext
    | dg.AssetExecutionContext
    | dg.ScheduleEvaluationContext
    | dg.SensorEvaluationContext
)


# Dagster binds a resource parameter by its name, but these resources' keys vary with key_prefix.
def console_resource(context: Context, names: Names) -> ConsoleResource:
    resource: ConsoleResource = getattr(context.resources, names.console)
    return resource


def plg_resource(context: Context, names: Names) -> PlgResource:
    resource: PlgResource = getattr(context.resources, names.plg)
    return resource


@contextlib.contextmanager
def open_console(context: Context, names: Names) -> Iterator[Console]:
    """Opens the console for a step, which any of our own errors then fails."""
    with errors_as_failures(), console_resource(context, names).open() as console:
        yield console


@contextlib.contextmanager
def errors_as_failures() -> Iterator[None]:
    try:
        yield
    except (SyncError, SettingError) as error:
        error.__context__ = None  # Dagster would show it, and a driver's error may hold a secret
        raise failure(str(error)) from None


def failure(description: str, details: Metadata | None = None) -> dg.Failure:
    """Not retried: the PLG client has done that, and the next tick tries again."""
    return dg.Failure(description, metadata=details, allow_retries=False)


R = TypeVar("R", ConsoleResource, PlgResource)


def sharing_settings(
    console: ConsoleResource, plg: PlgResource
) -> tuple[ConsoleResource, PlgResource]:
    """Some settings, such as the dialect, are read on both sides, which must agree."""
    if plg.oauth_client_secret and not isinstance(plg.oauth_client_secret, dg.EnvVar):
        raise SettingError("Give oauth_client_secret as an EnvVar: the UI shows a literal.")
    shared: dict[str, str] = {}
    for spelled, value in (*console.settings.items(), *plg.settings.items()):
        name = spelled.upper()
        if name.lower() not in Settings.model_fields:
            raise SettingError(f"{name} is not a setting.")
        if name in _FIELDS:
            raise SettingError(f"Give {name} as its resource's `{_FIELDS[name]}`.")
        if name in _OF_THE_DEPLOYMENT:
            raise SettingError(f"{name} holds for every console: set it in the environment.")
        if name in _SECRETS and value and not isinstance(value, dg.EnvVar):
            raise SettingError(f"Give {name} as an EnvVar: the UI shows a literal.")
        if shared.setdefault(name, value) != value:
            raise SettingError(f"{name} is given twice, with different values.")
    return _with_settings(console, shared), _with_settings(plg, shared)


def _with_settings(resource: R, settings: dict[str, str]) -> R:
    """Dagster notes a resource's config when it is made, so a copy would keep the old one."""
    fields = {name: getattr(resource, name) for name in type(resource).model_fields}
    return type(resource)(**{**fields, "settings": settings})


def load_settings(given: Mapping[str, str], **fields: str | None) -> Settings:
    """An empty setting means its default; an empty address is refused. Neither falls back."""
    overrides: dict[str, Any] = {name: value for name, value in fields.items() if value is not None}
    for spelled, value in given.items():
        name = spelled.lower()
        field = Settings.model_fields.get(name)
        # A run's are resolved; those of definitions that are being loaded are not.
        text = value.get_value() if isinstance(value, dg.EnvVar) else value
        overrides[name] = text or (field and field.default)
    try:
        return Settings.load(**overrides)
    except SettingError as error:
        error.__context__ = None  # Dagster would show it, and it holds the setting's value
        raise


def _variable(name: str) -> str | None:
    """Dagster refuses to launch a run with an unset EnvVar, before a step can say what to set."""
    return dg.EnvVar(name) if os.environ.get(name) else None
