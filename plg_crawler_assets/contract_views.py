"""The wire models of what only the bundled crawler serves: the views of its records."""

from datetime import datetime
from typing import Generic, NamedTuple, TypeVar

from pydantic import BaseModel, Field

from plg_crawler_assets.contract import Value

T = TypeVar("T")

# The fields that charts and alerts look for, by the names that `auto` gives them.
PRICE = "price"
AVAILABILITY = "availability"
CURRENCY = "currency"


class Choice(NamedTuple):
    """One console's records of one data type, as the routes' parameters."""

    data_type: str
    reference_prefix: str
    since: datetime | None = None


class ViewPage(BaseModel, Generic[T]):
    data: list[T]
    has_next: bool


class Origin(BaseModel):
    """`target` is the one that was crawled."""

    job_id: int
    reference: str | None
    data_type: str | None
    mall_id: int
    target: dict[str, str]
    crawled_at: datetime


class Item(BaseModel):
    url: str
    fields: dict[str, Value]


class LatestRun(Origin):
    is_list: bool
    key_field: str | None
    items: list[Item] = Field(description="In the order of their positions.")

    def name_of(self, item: Item) -> str | None:
        """As in its changes."""
        field = self.key_field or next(iter(item.fields), "")
        value = item.fields.get(field) if self.is_list else None
        return None if value is None else str(value)


class Change(Origin):
    id: int
    item: str | None = Field(description="In a list, its `key` or first field.")
    field: str
    old: Value
    new: Value
    before_null: Value = Field(
        None,
        description="In `changes`, where a product's price, currency or availability comes back"
        " from null: what it was before that.",
    )


class EndedRun(BaseModel):
    finished_at: datetime
    outcome: str
    reason: str | None


class JobHistory(BaseModel):
    data_type: str | None
    next_run_at: datetime | None = Field(description="Null while it is paused or running.")
    wait_seconds: float | None = Field(description="The wait between runs, if it is known now.")
    runs: list[EndedRun] = Field(description="The last ones that ended, newest first.")
    latest: LatestRun | None
    compared_since: datetime | None = Field(description="`changes` lead back no further.")
    changes: list[Change] = Field(description="Newest first.")


class Overview(BaseModel):
    rows: int = Field(description="Those with a good run.")
    items: int
    last_run_at: datetime | None = Field(description="When one last succeeded or failed.")
    newest_runs: list[LatestRun]
    changes_in_a_day: int
    newest_changes: list[Change]
    movers: list[int] = Field(description="The jobs whose prices or ranks moved most, in order.")


class Arrival(BaseModel):
    job_id: int
    last_good_at: datetime | None
    late: bool = Field(description="It has had no good run in twice its interval.")


class NullRise(BaseModel):
    mall_id: int
    field: str
    rise: float = Field(description="In the mall's share of nulls, from the week's lowest to now.")
    job_ids: list[int] = Field(description="Some of those in which it rose.")
