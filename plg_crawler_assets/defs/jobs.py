"""The jobs that materialise assets, and the frame of an operator's job."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from enum import Enum
from typing import Any

import dagster as dg
from pydantic import Field

from plg_crawler_assets.console_db.database import Console
from plg_crawler_assets.defs import metadata
from plg_crawler_assets.defs.answers import in_plain_text
from plg_crawler_assets.defs.dagster_internals import AssetJob
from plg_crawler_assets.defs.names import AUDIT_JOB, CHECKS_JOB, Names
from plg_crawler_assets.defs.resources import failure
from plg_crawler_assets.domain.data_types import DATA_TYPES, DataType, data_type_named

_CHOICES = ", ".join(each.name for each in DATA_TYPES)
_SPELLINGS = [*(each.name for each in DATA_TYPES), *(each.cli_name for each in DATA_TYPES)]
# As an Enum, the Launchpad offers its values and refuses any other.
TypeName = Enum("TypeName", {name: name for name in _SPELLINGS})  # type: ignore[misc]
_PURPOSES = {
    "create_configs": "Give each new row a crawl config.",
    "update_configs": "Bring each config up to date with its row.",
    "sync_failed_crawls": "Mark the rows whose crawl failed.",
    AUDIT_JOB: "Check that PLG holds what the ledger says.",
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
    data_type: TypeName | None = Field(None, description=f"One of {_CHOICES}; null for all.")

    def types(self, console: Console) -> list[DataType]:
        if self.data_type is None:
            return list(console.data_types)
        return [console.map.require(data_type_named(self.data_type.name))]


class OneType(dg.Config):
    data_type: TypeName = Field(description=f"One of {_CHOICES}.", examples=_SPELLINGS)

    def type(self) -> DataType:
        return data_type_named(self.data_type.name)


@dataclass(frozen=True)
class Answer:
    """What an operator's job shows in the UI: the summary and the first table lead."""

    summary: str
    details: metadata.Metadata = field(default_factory=dict)
    problem: str | None = None  # fails the run
    checks: Sequence[dg.AssetCheckEvaluation | dg.AssetObservation] = ()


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
            if not answer.problem:
                yield dg.Output(None, metadata=details)
            # Last, since a run's page opens at the end of its log.
            context.log.info(in_plain_text(answer.summary, answer.details))
            if answer.problem:
                raise failure(answer.problem, details)

        config = {"ops": {op.name: {"config": self._starting_config()}}}

        @dg.job(name=names.of(name), description=description, executor_def=executor, config=config)
        def job() -> None:
            op()

        return job

    def _starting_config(self) -> dict[str, object]:
        """For the Launchpad: each field with its default or, if it has none, its first example."""
        values = {
            name: each.examples[0] if each.examples else each.default
            for name, each in self.config_type.model_fields.items()
        }
        return {
            name: each.name if isinstance(each, Enum) else each for name, each in values.items()
        }
