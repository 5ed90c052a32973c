"""The Dagster entry point. It loads with no setting and no database."""

from plg_crawler_assets.defs.factory import standalone_definitions

defs = standalone_definitions()
