"""The demo's settings, none of which may come from the user's own."""

import os
from pathlib import Path

from plg_crawler_assets.settings import SharedSettings

_REAL_SYSTEMS = ("GB_", "PLG_", "CRAWLER_", "DAGSTER_", "SSL_CERT_")
_CRONS = ("PLG_CREATE_CRON", "PLG_UPDATE_CRON", "PLG_FAILURES_CRON", "PLG_CHECKS_CRON")


def enter_demo_environment() -> Path:
    """Replace this process's settings, which its children inherit. Returns the demo's folder."""
    for name in list(os.environ):
        # Settings are read in any case.
        spelled = name.upper()
        if spelled != "PLG_HOME" and (
            spelled.startswith(_REAL_SYSTEMS) or spelled.endswith("_PROXY")
        ):
            del os.environ[name]
    home = SharedSettings.load().plg_home.absolute() / "demo"
    os.environ.pop("plg_home", None)
    os.environ.update(dict.fromkeys(_CRONS, "* * * * *"), PLG_HOME=str(home))
    return home
