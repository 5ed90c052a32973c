"""dlt with a custom destination. It writes nothing back to the console.

Tuned: Arrow and Parquet, so that its normalise step has nothing to do, and files small enough to
keep all eight load workers busy.
"""

import os
from typing import Any

from wire import BATCH, WORKERS, post

os.environ |= {
    "RUNTIME__DLTHUB_TELEMETRY": "false",
    "LOAD__WORKERS": str(WORKERS),
    "DATA_WRITER__FILE_MAX_ITEMS": "5000",
    "DATA_WRITER__BUFFER_MAX_ITEMS": "5000",
}


def main() -> None:
    import dlt
    from dlt.sources.sql_database import sql_table

    @dlt.destination(batch_size=BATCH, loader_file_format="parquet", max_parallel_load_jobs=WORKERS)
    def plg(items: Any, table: Any) -> None:
        post(items.to_pylist())

    rows = sql_table(
        os.environ["GB_CONSOLE_URL"],
        table="summary_wishlist_products",
        backend="pyarrow",
        chunk_size=5000,
        query_adapter_callback=lambda query, table: query.where(table.c.sending_status == 0),
    )
    dlt.pipeline("plg", pipelines_dir="dlt", destination=plg).run(rows)


if __name__ == "__main__":
    main()
