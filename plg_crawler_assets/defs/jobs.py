"""The jobs that materialise assets, and the frame of an operator's job."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import dagster as dg
from pydantic import Field

from plg_crawler_assets.defs import metadata
from plg_crawler_assets.defs.dagster_internals import AssetJob
from plg_crawler_assets.defs.names import CHECKS_JOB, Names
from plg_crawler_assets.defs.resources import failure
from plg_crawler_assets.domain.data_types import DATA_TYPES, DataType, data_type_named

_CHOICES = ", ".join(each.name for each in DATA_TYPES)
_PURPOSES = {
    "create_configs": "Give each new row a crawl config.",
    "update_configs": "Bring each config up to date with its row.",
    "sync_failed_crawls": "Mark the rows whose crawl failed.",
    CHECKS_JOB: "Look for rows that need an operator.",
}


def asset_job(
    names: Names, job: str, assets: Sequence[str], executor: dg.ExecutorDefinition
) -> AssetJob:
    keys = [names.asset(asset) for asset in assets]
    return dg.define_asset_job(
        names.of(job), keys, description=_PURPOSES[job], executor_def=executor
    )


class AnyType(dg.Config):
    data_type: str | None = Field(None, description=f"One of {_CHOICES}. Left out: all.")

    def types(self) -> list[DataType]:
        return list(DATA_TYPES) if self.data_type is None else [data_type_named(self.data_type)]


class OneType(dg.Config):
    data_type: str = Field(description=f"One of {_CHOICES}.")

    def type(self) -> DataType:
        return data_type_named(self.data_type)


@dataclass(frozen=True)
class Answer:
    """What an operator's job shows in the UI."""

    summary: str
    details: metadata.Metadata = field(default_factory=dict)
    problem: str | None = None  # fails the run
    checks: Sequence[dg.AssetCheckEvaluation] = ()


@dataclass(frozen=True)
class OperatorJob:
    """A job of one op. The function gives the job its name and description."""

    function: Callable[[dg.OpExecutionContext, Names, Any], Answer]
    op_name: str  # Dagster does not let an op share its job's name
    config_type: type[dg.Config]

    def build(self, names: Names, executor: dg.ExecutorDefinition) -> dg.JobDefinition:
        name, description = self.function.__name__, self.function.__doc__

        @dg.op(
            name=names.of(self.op_name),
            description=description,
            out=dg.Out(dg.Nothing),
            required_resource_keys={names.console, names.plg},
        )
        def op(context: dg.OpExecutionContext, config: self.config_type) -> Iterator[Any]:  # type: ignore[name-defined]
            answer = self.function(context, names, config)
            yield from answer.checks
            details: metadata.Metadata = {"answer": answer.summary, **answer.details}
            if answer.problem:
                raise failure(answer.problem, details)
            yield dg.Output(None, metadata=details)

        @dg.job(name=names.of(name), description=description, executor_def=executor)
        def job() -> None:
            op()

        return job
