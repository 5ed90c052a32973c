"""The Dagster entry point. It loads with no setting and no database."""

from plg_crawler_assets.defs import build_definitions

defs = build_definitions()
