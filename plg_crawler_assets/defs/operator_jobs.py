"""Turning what an operator does into a job of one step, with typed config."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import dagster as dg
from pydantic import Field

from plg_crawler_assets.defs.metadata import Metadata
from plg_crawler_assets.defs.names import Names
from plg_crawler_assets.defs.steps import failure
from plg_crawler_assets.domain.data_types import DATA_TYPES, DataType, data_type_named

_CHOICES = ", ".join(each.name for each in DATA_TYPES)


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
    words: str
    shown: Metadata = field(default_factory=dict)
    problem: str | None = None  # fails the run
    checks: Sequence[dg.AssetCheckEvaluation] = ()


@dataclass(frozen=True)
class Work:
    """The function gives the job its name and description. Dagster wants another for the op."""

    function: Callable[[dg.OpExecutionContext, Names, Any], Answer]
    op: str
    config: type[dg.Config]


def operator_job(names: Names, work: Work, executor: dg.ExecutorDefinition) -> dg.JobDefinition:
    def body(context: dg.OpExecutionContext, config: dg.Config) -> Iterator[Any]:
        answer = work.function(context, names, config)
        yield from answer.checks
        shown: Metadata = {"answer": answer.words, **answer.shown}
        if answer.problem:
            raise failure(answer.problem, shown)
        yield dg.Output(None, metadata=shown)

    body.__annotations__["config"] = work.config
    description = work.function.__doc__
    step = dg.op(
        name=names.of(work.op),
        description=description,
        out=dg.Out(dg.Nothing),
        required_resource_keys={names.console, names.plg},
    )(body)

    @dg.job(name=names.of(work.function.__name__), description=description, executor_def=executor)
    def job() -> None:
        step()

    return job
