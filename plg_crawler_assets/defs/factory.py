"""Putting the assets, jobs, schedules, sensors and resources together."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple, cast

import dagster as dg

from plg_crawler_assets.alerts.targets import alert_targets
from plg_crawler_assets.console_map import load_map
from plg_crawler_assets.defs import assets
from plg_crawler_assets.defs.admin_jobs import ADMIN_JOBS
from plg_crawler_assets.defs.alerts import alerts_sensor
from plg_crawler_assets.defs.audit import audit_definitions
from plg_crawler_assets.defs.changed_rows import changed_rows_sensor
from plg_crawler_assets.defs.checks import health_asset
from plg_crawler_assets.defs.dagster_internals import AssetJob
from plg_crawler_assets.defs.executor import chosen_executor
from plg_crawler_assets.defs.failures import (
    FAILURES_JOB,
    FailingRowsIOManager,
    failing_crawls_asset,
)
from plg_crawler_assets.defs.first_crawls import first_crawls_sensor
from plg_crawler_assets.defs.first_runs import with_first_runs
from plg_crawler_assets.defs.io_managers import RecordsIOManager, StoredSetIOManager
from plg_crawler_assets.defs.jobs import asset_job
from plg_crawler_assets.defs.names import CHECKS_JOB, FAILING_CRAWLS, HEALTH, STAGES, Names
from plg_crawler_assets.defs.read_only_jobs import READ_ONLY_JOBS
from plg_crawler_assets.defs.resources import (
    ConsoleResource,
    PlgResource,
    load_settings,
    sharing_settings,
)
from plg_crawler_assets.defs.results import RESULT_ASSETS, result_assets
from plg_crawler_assets.defs.retention import with_pruning
from plg_crawler_assets.defs.schedules import Cadence, health_schedule, stage_schedule
from plg_crawler_assets.defs.sensors import new_rows_sensor, source_tables_sensor
from plg_crawler_assets.defs.tables import table_assets
from plg_crawler_assets.domain.data_types import DataType, data_type_named
from plg_crawler_assets.domain.enums import Operation
from plg_crawler_assets.domain.errors import UsageError
from plg_crawler_assets.settings import SettingError

Key = dg.AssetKey | str  # a text may have slashes between its parts


def build_definitions(
    *,
    key_prefix: str | Sequence[str] = (),
    console: ConsoleResource | None = None,
    plg: PlgResource | None = None,
    cadence: Mapping[str, str] | None = None,
    owners: Sequence[str] = (),
    tags: Mapping[str, str] | None = None,
    group_name: str | None = None,
    upstream: Mapping[str, Key | Sequence[Key]] | None = None,
    tables: Mapping[str, Key] | None = None,
) -> dg.Definitions:
    """Everything for one console, to merge with other definitions.

    `key_prefix` goes before every asset key, and before the name of everything else. `cadence`
    maps a job's unprefixed name to a cron line. What is left out comes from the environment.
    `owners`, `tags` and `group_name` go on every asset. By data type, `upstream` names assets of
    yours that feed its table, and `tables` one that stands in the table's place.
    The result sets no executor or default resource, so it changes nothing of yours.
    """
    feeders, own_tables = _keys_by_type("upstream", upstream), _keys_by_type("tables", tables)
    for data_type in feeders.keys() & own_tables.keys():
        raise ValueError(f"{data_type} is in both upstream and tables: give your asset the deps.")
    names = Names.under(key_prefix)
    names = replace(names, own_tables={each: keys[0] for each, keys in own_tables.items()})
    console, plg = sharing_settings(
        console or ConsoleResource.from_environment(), plg or PlgResource.from_environment()
    )
    _check_reference_prefix(names, console, plg)
    settings = load_settings(console.settings)
    names = replace(names, console_map=load_map(settings))
    alert_targets(settings)  # so that a wrong URL shows as the code loads
    timing = Cadence.from_settings(settings, cadence or {})
    executor = chosen_executor()
    resources = {
        names.console: console,
        names.plg: plg,
        names.stored_sets: StoredSetIOManager(console=console),
        names.failing_rows: FailingRowsIOManager(console=console),
    }
    if timing.pulls_successes:
        resources[names.crawl_records] = RecordsIOManager(plg=plg)
    whole = dg.Definitions.merge(
        dg.Definitions(assets=table_assets(names, feeders), resources=resources),
        _sync_definitions(names, timing, executor),
        _operator_definitions(names, timing, executor),
        audit_definitions(names, timing, executor),
    )
    whole = with_pruning(with_first_runs(whole, names, timing), names, timing)
    return _labelled(whole, group_name or names.group, owners, tags or {})


def _keys_by_type(
    argument: str, given: Mapping[str, Key | Sequence[Key]] | None
) -> dict[DataType, list[dg.AssetKey]]:
    def key(each: Key) -> dg.AssetKey:
        return dg.AssetKey(each.split("/")) if isinstance(each, str) else each

    try:
        return {
            data_type_named(name): [key(keys)] if isinstance(keys, Key) else [*map(key, keys)]
            for name, keys in (given or {}).items()
        }
    except UsageError as error:
        raise ValueError(f"{argument}: {error}") from None


def _labelled(
    definitions: dg.Definitions, group: str, owners: Sequence[str], tags: Mapping[str, str]
) -> dg.Definitions:
    """Here, so that no asset's own declaration need mention them."""
    listed = [owners] if isinstance(owners, str) else owners

    def label(spec: dg.AssetSpec) -> dg.AssetSpec:
        return spec.replace_attributes(group_name=group).merge_attributes(owners=listed, tags=tags)

    ours = cast("list[dg.AssetsDefinition | dg.AssetSpec]", definitions.assets)
    return dg.Definitions(
        assets=dg.map_asset_specs(label, ours),
        asset_checks=definitions.asset_checks,
        jobs=definitions.jobs,
        schedules=definitions.schedules,
        sensors=definitions.sensors,
        resources=definitions.resources,
    )


def standalone_definitions() -> dg.Definitions:
    """For a code location of our own, where the lineage page's runs take our executor too."""
    return dg.Definitions.merge(build_definitions(), dg.Definitions(executor=chosen_executor()))


def _sync_definitions(
    names: Names, cadence: Cadence, executor: dg.ExecutorDefinition
) -> dg.Definitions:
    jobs: dict[Operation, AssetJob] = {}
    schedules, sensors = [], []
    for operation, stage in STAGES.items():
        selection = [stage.set_asset, stage.result_asset]
        if operation is Operation.PULL:
            selection.append(FAILING_CRAWLS)
        # The results join the pull, which spares them a run of their own.
        results = (
            [*RESULT_ASSETS] if operation is Operation.PULL and cadence.pulls_successes else []
        )
        job = jobs[operation] = asset_job(names, stage.job, selection + results, executor)
        schedules.append(stage_schedule(names, stage, job, cadence, selection if results else ()))
        if results:
            sensors.append(first_crawls_sensor(names, job, cadence))
    return dg.Definitions(
        assets=[
            *assets.create_assets(names),
            *assets.update_assets(names),
            *assets.failure_assets(names),
            failing_crawls_asset(names),
            *([result_assets(names)] if cadence.pulls_successes else []),
        ],
        jobs=list(jobs.values()),
        schedules=schedules,
        sensors=[
            new_rows_sensor(names, jobs[Operation.CREATE], cadence),
            changed_rows_sensor(names, jobs, cadence),
            *sensors,
        ],
    )


def _operator_definitions(
    names: Names, cadence: Cadence, executor: dg.ExecutorDefinition
) -> dg.Definitions:
    checks = asset_job(names, CHECKS_JOB, [HEALTH], executor)
    return dg.Definitions(
        assets=[health_asset(names, cadence.longest_gap(CHECKS_JOB), cadence.pulls_successes)],
        jobs=[
            checks,
            *(job.build(names, executor) for job in (*READ_ONLY_JOBS, FAILURES_JOB, *ADMIN_JOBS)),
        ],
        schedules=[health_schedule(names, checks, cadence)],
        sensors=[source_tables_sensor(names, checks, cadence), alerts_sensor(names, cadence)],
    )


class _Wiring(NamedTuple):
    console_url: str
    plg_url: str
    reference_prefix: str


_BUILT: dict[Names, _Wiring] = {}


def _check_reference_prefix(names: Names, console: ConsoleResource, plg: PlgResource) -> None:
    """Refuses two consoles that would send one PLG the same references.

    PLG would answer the second one's creates with the first one's configs, and each would then
    overwrite the other's targets. Only the consoles of one code location can be compared.
    """
    settings = load_settings(console.settings)
    plg_url = _value(plg.url, "PLG_API_URL").rstrip("/")
    own = _Wiring(_value(console.url, "GB_CONSOLE_URL"), plg_url, settings.plg_reference_prefix)
    for other_names, other in _BUILT.items():
        same_references = (own.plg_url, own.reference_prefix) == other[1:]
        are_two = other_names != names and own.console_url != other.console_url
        if plg_url and same_references and are_two:
            raise SettingError(
                f"{other_names.console} and {names.console} share a PLG and a PLG_REFERENCE_PREFIX,"
                " so their rows would share configs. Give the newer console its own prefix, in its"
                " resource's `settings`."
            )
    _BUILT[names] = own


def _value(given: str | None, variable: str) -> str:
    source = dg.EnvVar(variable) if given is None else given
    return ((source.get_value() if isinstance(source, dg.EnvVar) else source) or "").strip()
