"""A reply in JSON, and the document, links and records that it holds."""

from datetime import datetime
from typing import Any

from w3lib.encoding import html_to_unicode, http_content_type_encoding

from plg_crawler_assets.crawler.models import Document, Fields
from plg_crawler_assets.crawler.parse.fields import in_time, read_json_field, search_json, storable
from plg_crawler_assets.crawler.parse.page import PageError, load_json
from plg_crawler_assets.crawler.sources.model import Recipe
from plg_crawler_assets.crawler.urls import document_id, normalise

MAX_ITEMS = 50_000


class JsonPage:
    """Raises PageError. The content type is not trusted, since APIs label JSON in many ways."""

    def __init__(self, url: str, content_type: str, body: bytes) -> None:
        self.url = url
        charset = http_content_type_encoding(content_type) or "utf-8"
        self._text = html_to_unicode(f"charset={charset}", body)[1].replace("\0", "\ufffd")
        if not self._text.lstrip().startswith(("{", "[")):
            raise PageError("the reply is not JSON")
        self._data = load_json(self._text)

    def matches(self, path: str) -> bool:
        """By JMESPath's idea of truth, in which 0 is true."""
        found = search_json(path, self._data)
        return found is not False and found not in (None, "", [], {})

    def links(self, path: str) -> list[str]:
        found = search_json(path, self._data)
        written = found if isinstance(found, list) else [found]
        hrefs = (storable(each) for each in written if each and isinstance(each, str))
        return list(dict.fromkeys(filter(None, (normalise(href, self.url) for href in hrefs))))

    def items(self, recipe: Recipe) -> list[Any]:
        """An object alone is one item, as APIs that grew out of XML give it."""
        if recipe.items is None:
            return [self._data]
        found = search_json(recipe.items, self._data)
        if not isinstance(found, list):
            return [found] if found and isinstance(found, dict) else []
        if len(found) > MAX_ITEMS:
            raise PageError(f"the reply has over {MAX_ITEMS:,} items")
        return found

    def records(self, recipe: Recipe, locale: str | None) -> list[Fields]:
        fields = recipe.fields.items()
        return [
            {name: read_json_field(item, rule, locale) for name, rule in fields}
            for item in in_time(self.items(recipe))
        ]

    def document(self, source_name: str, crawled_at: datetime) -> Document:
        return Document(
            id=document_id(self.url),
            url=self.url,
            source_name=source_name,
            title="",
            raw_text=self._text,
            raw_html="",
            meta_description=None,
            open_graph={},
            canonical_url=None,
            json_ld_data=[],
            word_count=len(self._text.split()),
            crawled_at=crawled_at,
        )
