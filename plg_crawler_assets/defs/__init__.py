"""The Dagster definitions. The names here are public: see docs/dagster.md.

No module here may use `from __future__ import annotations`: Dagster reads a step's annotations.
"""

from plg_crawler_assets.defs.factory import build_definitions
from plg_crawler_assets.defs.resources import ConsoleResource, PlgResource

__all__ = ["ConsoleResource", "PlgResource", "build_definitions"]
