"""The wire models of docs/plg-api.yaml, shared by the pipeline's client and the bundled crawler.

Readers on both sides ignore fields that they do not know.
"""

from collections.abc import Iterable
from datetime import datetime
from typing import TYPE_CHECKING, Annotated, Any, Literal, NotRequired

from pydantic import BaseModel, BeforeValidator, Field, create_model
from typing_extensions import TypedDict

from plg_crawler_assets.domain.data_types import DATA_TYPES, DataType
from plg_crawler_assets.settings import MAX_BATCH

MAX_REFERENCE_LENGTH = 191
NOT_FOUND = "not_found"

InputType = Literal["jan", "asin", "rakuten_id", "url"]


def _digits_to_int(value: Any) -> Any:
    return int(value) if isinstance(value, str) and value.isascii() and value.isdigit() else value


# Strict, because a float or a boolean read as an id would name some other config.
Int64 = Annotated[int, Field(strict=True, ge=-(2**63), le=2**63 - 1)]
Id = Annotated[Int64, BeforeValidator(_digits_to_int)]


class _SharedConfig(BaseModel):
    """The keys that a config of any data type has."""

    id: Id | None = None
    reference: str = Field(max_length=MAX_REFERENCE_LENGTH)
    mall_id: Id
    schedule_id: Int64 | None
    schedule_priority: Int64 | None
    active: bool = Field(strict=True)


def _target_fields() -> dict[str, Any]:
    return {
        name: ((InputType if name == "input_type" else str) | None, None)
        for data_type in DATA_TYPES
        for name in target_keys(data_type)
    }


def target_keys(data_type: DataType) -> tuple[str, ...]:
    """The keys of a config that say what to crawl, beside its mall."""
    return tuple(name for name in data_type.target_columns if name != "mall_id")


def _listed_fields() -> dict[str, Any]:
    """Only the id is sure to be there: a list also holds configs that others made."""
    # Int64 first, which spares a call into Python for each number of a million configs.
    number: Any = Annotated[Int64 | Id, Field(union_mode="left_to_right")]
    kinds: dict[str, Any] = dict.fromkeys(_SharedConfig.model_fields, number)
    kinds |= {"reference": str, "active": bool, **dict.fromkeys(_target_fields(), str)}
    return {name: NotRequired[kind | None] for name, kind in kinds.items()} | {"id": number}


# Made from DATA_TYPES, which a type checker cannot follow.
if TYPE_CHECKING:
    DataTypeName = str
    Config = _SharedConfig
    ListedConfig = dict[str, Any]
else:
    DataTypeName = Literal[*(data_type.name for data_type in DATA_TYPES)]
    Config = create_model("Config", __base__=_SharedConfig, **_target_fields())
    ListedConfig = TypedDict("ListedConfig", _listed_fields())


class Batch(BaseModel):
    data_type: DataTypeName
    configs: list[Config] = Field(min_length=1, max_length=MAX_BATCH)


class Stored(TypedDict):
    """Not a model, which takes twice as long to read, and a pass reads millions."""

    reference: str
    id: Id


class Rejection(BaseModel):
    reference: str
    message: str
    code: str | None = None


class BatchResult(BaseModel):
    data: list[Stored]
    errors: list[Rejection] | None = None


class ConfigList(BaseModel):
    data: list[ListedConfig]
    has_next: bool


class Failure(BaseModel):
    config_id: Id
    failed_at: str
    reason: str | None = None


class FailurePage(BaseModel):
    data: list[Failure]
    has_next: bool


class Success(BaseModel):
    config_id: Id
    succeeded_at: str


class SuccessPage(BaseModel):
    data: list[Success]
    has_next: bool


class Problem(BaseModel):
    message: str = ""


MAX_PAGE = 1000
POSITION = "position"

Value = str | int | float | None

_RENAMED = "fields."


def fixed_columns(data_types: Iterable[DataType]) -> list[str]:
    """Of records as flat rows. The source's own fields follow these."""
    targets = dict.fromkeys(name for each in data_types for name in target_keys(each))
    ids = ("data_type", "row_id", "config_id", "mall_id")
    return [*ids, *targets, "crawled_at", POSITION, "url"]


_TAKEN = frozenset(fixed_columns(DATA_TYPES))


def field_column(field: str) -> str:
    """What a source's field is called beside the fixed columns."""
    return _RENAMED + field if field in _TAKEN or field.startswith(_RENAMED) else field


class Record(BaseModel):
    """`target` is the one that was crawled. A direct job's has no reference and no data type."""

    id: int
    job_id: int
    execution_id: int
    reference: str | None
    data_type: str | None
    mall_id: int
    target: dict[str, str]
    url: str
    position: int
    fields: dict[str, Value]
    crawled_at: datetime


class RecordPage(BaseModel):
    data: list[Record]
    has_next: bool


class RecordSummary(BaseModel):
    records: int
    newest: list[Record]
