"""What one console's assets, jobs and resources are called."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Self

import dagster as dg

from plg_crawler_assets.console_map import ConsoleMap
from plg_crawler_assets.domain.data_types import DataType
from plg_crawler_assets.domain.enums import Operation

HEALTH = "sync_health"
CRAWL_RESULTS = "crawl_results"
LATEST_RESULTS = "latest_results"
RESULT_CHANGES = "result_changes"
FAILING_CRAWLS = "failing_crawls"
CHECKS_JOB = "check_health"
CONFIG_DRIFT = "config_drift"
AUDIT_JOB = "audit_configs"
PRUNING_JOB = "prune_history"


@dataclass(frozen=True)
class Stage:
    """A job of two assets: the first stores a set of rows, and the second works through it."""

    operation: Operation
    job: str
    set_asset: str
    result_asset: str


STAGES = {
    stage.operation: stage
    for stage in (
        Stage(Operation.CREATE, "create_configs", "pending_create", "created_configs"),
        Stage(Operation.UPDATE, "update_configs", "pending_update", "updated_configs"),
        Stage(Operation.PULL, "sync_failed_crawls", "failed_crawls", "crawl_errors"),
    )
}


@dataclass(frozen=True)
class Names:
    """Every key and name passes through here, so a prefix keeps two consoles' apart."""

    prefix: tuple[str, ...] = ()
    console_map: ConsoleMap = field(default_factory=ConsoleMap, compare=False)
    own_tables: Mapping[DataType, dg.AssetKey] = field(default_factory=dict, compare=False)

    @classmethod
    def under(cls, key_prefix: str | Sequence[str]) -> Self:
        parts = (key_prefix,) if isinstance(key_prefix, str) else tuple(key_prefix)
        if not all(re.fullmatch(r"\w+", part, re.ASCII) for part in parts):
            raise ValueError("key_prefix takes letters, digits and underscores, or a list of such.")
        return cls(parts)

    @property
    def data_types(self) -> tuple[DataType, ...]:
        return self.console_map.data_types

    def asset(self, name: str) -> dg.AssetKey:
        return dg.AssetKey([*self.prefix, name])

    def table(self, data_type: DataType) -> dg.AssetKey:
        return self.own_tables.get(data_type) or self.asset(data_type.table)

    def is_replaced(self, data_type: DataType) -> bool:
        """Whether a team's own asset stands for the type's table."""
        return data_type in self.own_tables

    @property
    def partitions(self) -> dg.StaticPartitionsDefinition:
        return dg.StaticPartitionsDefinition([data_type.name for data_type in self.data_types])

    def of(self, name: str) -> str:
        """For a job, a schedule, a sensor or a resource."""
        return "_".join([*self.prefix, name])

    @property
    def group(self) -> str:
        """One for all the assets: with more, the lineage page opens with each folded shut."""
        return self.of("plg_sync")

    @property
    def console(self) -> str:
        return self.of("console")

    @property
    def plg(self) -> str:
        return self.of("plg")

    @property
    def stored_sets(self) -> str:
        return self.of("stored_sets")

    @property
    def failing_rows(self) -> str:
        return self.of("failing_rows")

    @property
    def crawl_records(self) -> str:
        return self.of("crawl_records")
