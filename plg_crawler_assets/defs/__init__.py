"""The public Dagster names: see docs/how-to/use-in-your-dagster-project.md.

No module here may use `from __future__ import annotations`: Dagster reads a step's annotations.
"""

from plg_crawler_assets.defs.factory import build_definitions
from plg_crawler_assets.defs.resources import ConsoleResource, PlgResource

__all__ = ["ConsoleResource", "PlgResource", "build_definitions"]
