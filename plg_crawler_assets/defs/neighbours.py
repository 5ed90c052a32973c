"""Refusing two consoles that would send one PLG the same references.

PLG would answer the second console's creates with the first one's configs, and each console would
then overwrite the other's targets. Only the consoles of one code location can be compared.
"""

from typing import NamedTuple

import dagster as dg

from plg_crawler_assets.defs.names import Names
from plg_crawler_assets.defs.resources import ConsoleResource, PlgResource, load_settings
from plg_crawler_assets.settings import SettingError


class _Wiring(NamedTuple):
    console_url: str
    plg_url: str
    reference_prefix: str


BUILT: dict[Names, _Wiring] = {}


def require_own_references(names: Names, console: ConsoleResource, plg: PlgResource) -> None:
    settings = load_settings(console.settings)
    plg_url = _value(plg.url, "PLG_API_URL").rstrip("/")
    own = _Wiring(_value(console.url, "GB_CONSOLE_URL"), plg_url, settings.plg_reference_prefix)
    for other_names, other in BUILT.items():
        same_references = (own.plg_url, own.reference_prefix) == other[1:]
        are_two = other_names != names and own.console_url != other.console_url
        if plg_url and same_references and are_two:
            raise SettingError(
                f"{other_names.console} and {names.console} share a PLG and a PLG_REFERENCE_PREFIX,"
                " so their rows would share configs. Give the newer console its own prefix, in its"
                " resource's `settings`."
            )
    BUILT[names] = own


def _value(given: str | None, variable: str) -> str:
    source = dg.EnvVar(variable) if given is None else given
    return ((source.get_value() if isinstance(source, dg.EnvVar) else source) or "").strip()
