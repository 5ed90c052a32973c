"""The Dagster definitions.

No module here may use `from __future__ import annotations`: Dagster reads a step's annotations.
"""

from plg_crawler_assets.defs.build import build_definitions

__all__ = ["build_definitions"]
