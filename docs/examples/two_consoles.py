import dagster as dg
import pandas as pd

from plg_crawler_assets.defs import ConsoleResource, PlgResource, build_definitions

# In a list, since Dagster refuses a module that has several Definitions at its top level.
consoles = [
    build_definitions(
        key_prefix="japan",
        console=ConsoleResource(url=dg.EnvVar("JAPAN_CONSOLE_URL")),
        plg=PlgResource(url=dg.EnvVar("PLG_API_URL"), token=dg.EnvVar("PLG_API_TOKEN")),
    ),
    build_definitions(
        key_prefix="taiwan",
        console=ConsoleResource(
            url=dg.EnvVar("TAIWAN_CONSOLE_URL"),
            settings={"PLG_REFERENCE_PREFIX": "taiwan", "GB_SENDING_CODES": "10,11,12"},
        ),
        plg=PlgResource(url=dg.EnvVar("PLG_API_URL"), token=dg.EnvVar("PLG_API_TOKEN")),
        cadence={"sync_failed_crawls": "0 * * * *"},
    ),
]


@dg.asset(ins={"failures": dg.AssetIn(["taiwan", "failing_crawls"])})
def failures_by_mall(failures: pd.DataFrame) -> dg.MaterializeResult:
    counts = failures.groupby("mall_id").size()
    return dg.MaterializeResult(metadata={f"mall {mall}": int(n) for mall, n in counts.items()})


defs = dg.Definitions.merge(*consoles, dg.Definitions(assets=[failures_by_mall]))
