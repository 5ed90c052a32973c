"""The wire models of /api/v1/records, shared by the bundled crawler and the pipeline's client."""

from datetime import datetime

from pydantic import BaseModel

MAX_PAGE = 1000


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
    fields: dict[str, str | int | float | None]
    crawled_at: datetime


class RecordPage(BaseModel):
    data: list[Record]
    has_next: bool


class RecordSummary(BaseModel):
    records: int
    newest: list[Record]
