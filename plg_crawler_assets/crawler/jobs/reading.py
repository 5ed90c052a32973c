"""Reading one reply of a run: its document, records and links, or why it gives none."""

from dataclasses import dataclass, field, replace
from datetime import datetime

from plg_crawler_assets.crawler.fetch.failures import FetchError
from plg_crawler_assets.crawler.fetch.transport import Reply
from plg_crawler_assets.crawler.jobs.checks import lost_identifier, missing_fields
from plg_crawler_assets.crawler.models import Document, Fields
from plg_crawler_assets.crawler.parse.json_page import JsonPage
from plg_crawler_assets.crawler.parse.page import Page, PageError
from plg_crawler_assets.crawler.parse.records import read_records, text_of_items
from plg_crawler_assets.crawler.parse.robot_checks import robot_check
from plg_crawler_assets.crawler.sources.model import Recipe
from plg_crawler_assets.crawler.sources.plan import Plan
from plg_crawler_assets.crawler.sources.secrets import Secrets
from plg_crawler_assets.crawler.store.results import values_of
from plg_crawler_assets.crawler.urls import document_id, for_display

_BY_SELECTOR = "the site, by blocked_if"


class BlockedError(Exception):
    """The message says by whom."""


@dataclass(slots=True)
class Reading:
    document: Document
    follow: list[str]
    links: list[str]
    """All of them, if the source has a frontier."""
    says_empty: bool
    records: list[Fields] = field(default_factory=list)
    lack: str | None = None
    """Why its records are no good."""
    content: int | None = None
    """The same for two pages of a run that show the same items."""


def find_block(recipe: Recipe, reply: Reply) -> str | None:
    """For a reply that will not be read as an HTML page."""
    if vendor := robot_check(reply.status, reply.headers, reply.body):
        return vendor
    if recipe.blocked_if and reply.is_html:
        page = Page(reply.url, reply.content_type, reply.body)
        return _BY_SELECTOR if page.tree.css_first(recipe.blocked_if) else None
    return None


def read(plan: Plan, reply: Reply, now: datetime, *, is_start: bool) -> Reading:
    """Raises BlockedError, and FetchError for a page that is not even worth keeping."""
    recipe, secrets = plan.recipe, plan.source.secrets
    reading = (_read_json if recipe.format == "json" else _read_html)(plan, reply, now)
    if is_start and reply.url != plan.start_url and not recipe.any_redirect:
        content = reading.document.raw_html or reading.document.raw_text
        if lost := lost_identifier(plan, reply.url, content):
            led_to = for_display(secrets.hide(reply.url))
            detail = f"wrong page: redirected to {led_to}, which does not name {lost[:100]}"
            raise FetchError("wrong_page", detail, plan.start_url)
    if reading.records:
        reading.lack = missing_fields(recipe, reading.records)
    return _without(secrets, reading) if secrets else reading


def _read_html(plan: Plan, reply: Reply, now: datetime) -> Reading:
    source, recipe = plan.source, plan.recipe
    if vendor := robot_check(reply.status, reply.headers, reply.body):
        raise BlockedError(vendor)
    page = Page(reply.url, reply.content_type, reply.body)
    if recipe.blocked_if and page.tree.css_first(recipe.blocked_if):
        raise BlockedError(_BY_SELECTOR)
    reading = Reading(
        page.document(source.name, now),
        page.links(recipe.follow) if recipe.follow else [],
        page.links() if source.frontier else [],
        says_empty=bool(recipe.empty_if and page.tree.css_first(recipe.empty_if)),
    )
    try:
        reading.records = read_records(page, recipe, source.locale)
    except PageError as error:
        reading.lack = str(error)
    if recipe.follow or plan.has_pages:
        reading.content = hash((repr(reading.records), text_of_items(page, recipe)))
    return reading


def _read_json(plan: Plan, reply: Reply, now: datetime) -> Reading:
    source, recipe = plan.source, plan.recipe
    try:
        page = JsonPage(reply.url, reply.content_type, reply.body)
        return Reading(
            page.document(source.name, now),
            page.links(recipe.follow) if recipe.follow else [],
            links=[],
            says_empty=bool(recipe.empty_if and page.matches(recipe.empty_if)),
            records=page.records(recipe, source.locale),
            content=hash(repr(page.items(recipe))),
        )
    except (PageError, RecursionError) as error:
        if by := find_block(recipe, reply):
            raise BlockedError(by) from None
        detail = str(error) if isinstance(error, PageError) else "the JSON is nested too deeply"
        raise FetchError("not_json", detail, reply.url) from None


def _without(secrets: Secrets, reading: Reading) -> Reading:
    """The links to follow keep theirs, since they are only requested."""
    values = values_of(reading.document)
    hidden = {name: secrets.hide(each) for name, each in values.items() if name != "source_name"}
    hidden["id"] = document_id(hidden["url"])
    return replace(
        reading,
        document=replace(reading.document, **hidden),
        records=[
            {name: secrets.hide(value) for name, value in record.items()}
            for record in reading.records
        ],
        links=[link for link in reading.links if secrets.hide(link) == link],
    )
