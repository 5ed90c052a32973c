"""/api/v1/records and /api/v1/documents."""

from typing import Annotated

from fastapi import APIRouter, HTTPException, Path, Query
from pydantic import Field

from plg_crawler_assets.contract import DataTypeName, RecordPage, RecordSummary
from plg_crawler_assets.contract_views import (
    Arrival,
    Change,
    JobHistory,
    LatestRun,
    NullRise,
    Overview,
    ViewPage,
)
from plg_crawler_assets.crawler.api.jobs import JobId
from plg_crawler_assets.crawler.api.parameters import (
    Key,
    Limited,
    NoExtraKeys,
    Page,
    Paged,
    Reference,
    Timestamp,
)
from plg_crawler_assets.crawler.clock import Clock
from plg_crawler_assets.crawler.models import Document
from plg_crawler_assets.crawler.sources.file import SourcesFile
from plg_crawler_assets.crawler.store.database import Database
from plg_crawler_assets.crawler.store.quality import Quality
from plg_crawler_assets.crawler.store.results import Documents, RecordFilter, Records, Summary
from plg_crawler_assets.crawler.store.views import Views

# Both reach a search server's URL, where `*` or `,` would name other indices.
_SOURCE = "^[a-z0-9][a-z0-9_-]{0,63}$"
_ID = "[0-9a-f]{64}"


class RecordParameters(NoExtraKeys):
    data_type: DataTypeName | None = None
    reference_prefix: Reference | None = None
    job_id: Key | None = None
    since: Timestamp | None = Field(None, description="Crawled at this time or later.")

    def choice(self) -> RecordFilter:
        return RecordFilter(self.data_type, self.reference_prefix, self.job_id, self.since)


class RecordQuery(RecordParameters, Paged):
    pass


class JobParameters(NoExtraKeys):
    data_type: DataTypeName
    reference_prefix: Reference | None = None

    def choice(self) -> RecordFilter:
        return RecordFilter(self.data_type, self.reference_prefix)


class JobQuery(JobParameters, Paged):
    pass


class DocumentQuery(Limited):
    source: str = Field(pattern=_SOURCE)
    after: str = Field("", pattern=f"^({_ID})?$", description="The last id of the page before.")


def view_routes(database: Database, sources: SourcesFile, clock: Clock) -> APIRouter:
    router, views, quality = APIRouter(prefix="/records"), Views(database), Quality(database)

    @router.get("/latest")
    def list_latest(query: Annotated[RecordQuery, Query()]) -> ViewPage[LatestRun]:
        """Each job's last good run. `after` is a `job_id`."""
        return views.latest(query.choice(), query.after, query.limit)

    @router.get("/changes")
    def list_changes(query: Annotated[RecordQuery, Query()]) -> ViewPage[Change]:
        """Oldest first."""
        return views.changes(query.choice(), query.after, query.limit)

    @router.get("/overview")
    def get_overview(query: Annotated[JobParameters, Query()]) -> Overview:
        return views.overview(query.choice(), clock.now())

    @router.get("/history/{job_id}")
    def get_history(job_id: JobId) -> JobHistory:
        return views.history(job_id)

    @router.get("/arrivals")
    def list_arrivals(query: Annotated[JobQuery, Query()]) -> ViewPage[Arrival]:
        """`after` is a `job_id`."""
        page = query.choice(), query.after, query.limit
        return quality.arrivals(*page, sources.current(), clock.now())

    @router.get("/nulls")
    def list_null_rises(query: Annotated[JobParameters, Query()]) -> ViewPage[NullRise]:
        rises = quality.null_rises(query.choice(), clock.now())
        return ViewPage[NullRise](data=rises, has_next=False)

    return router


def result_routes(records: Records, documents: Documents) -> APIRouter:
    router = APIRouter()

    @router.get("/records")
    def list_records(query: Annotated[RecordQuery, Query()]) -> RecordPage:
        """Oldest first. A page of large records may hold fewer than `limit`."""
        return records.page(query.choice(), query.after, query.limit)

    @router.get("/records/summary")
    def summarise_records(query: Annotated[RecordParameters, Query()]) -> RecordSummary:
        return records.summary(query.choice())

    @router.get("/documents")
    def list_documents(query: Annotated[DocumentQuery, Query()]) -> Page[Summary]:
        found = documents.summaries(query.source, query.after, query.limit + 1)
        return Page[Summary].of(found, query.limit)

    @router.get("/documents/{source}/{document_id}")
    def get_document(
        source: Annotated[str, Path(pattern=_SOURCE)],
        document_id: Annotated[str, Path(pattern=f"^{_ID}$")],
    ) -> Document:
        if (document := documents.get(source, document_id)) is None:
            raise HTTPException(404, "the source has no document with this id")
        return document

    return router
