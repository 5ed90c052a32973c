"""What the bundled crawler has found, for a script or a notebook."""

import pandas as pd

from plg_crawler_assets.domain.data_types import data_type_named
from plg_crawler_assets.operations.record_frames import record_frame
from plg_crawler_assets.operations.record_rows import RecordRows
from plg_crawler_assets.settings import Settings, load_env_file

__all__ = ["crawl_results"]


def crawl_results(data_type: str) -> pd.DataFrame:
    """The DataFrame that the asset of this name loads as. It reads the environment and `.env`."""
    load_env_file()
    return record_frame(RecordRows.configured(Settings.load()), [data_type_named(data_type)])
