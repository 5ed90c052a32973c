"""An HTML page, parsed once, and the document and links that it holds."""

import codecs
import json
import re
import string
from datetime import datetime
from functools import cached_property
from typing import Any
from urllib.parse import quote

from ada_url import join_url
from pydantic_core import to_json
from selectolax.lexbor import LexborDocumentOptions, LexborHTMLParser, LexborNode
from w3lib.encoding import html_to_unicode

from plg_crawler_assets.crawler.fetch.failures import FetchError
from plg_crawler_assets.crawler.models import Document
from plg_crawler_assets.crawler.urls import Base, document_id, query_bytes

# None stands for a bare `href`, and no attribute can hold a NUL.
_ABSENT = "\0"

_REFRESH = re.compile(r"""[\d.\s]+[;,\s]\s*(?:url\s*=\s*)?["']?([^"']+)""", re.IGNORECASE)
# Read as HTML, these would take the rest of an XHTML page for their text.
_SELF_CLOSED = re.compile(r"<(script|style|title|textarea|iframe)\b([^<>]*)/>")
_BEFORE_JSON = re.compile(r"(?:\s|//|/\*|\*/|<!--|<!\[CDATA\[)*+")

_BLOCK = re.compile(
    rb"<(/?)(?:div|section|article|main|aside|nav|header|footer|ul|ol|dl|blockquote|center|figure)"
    rb"[\s>]",
    re.IGNORECASE,
)
# The parser looks through all open elements at each block. This many steps take some seconds.
_MOST_STEPS = 1_000_000_000

MAX_JSON_CHARACTERS = 5_000_000


class PageError(Exception):
    """The page was fetched, but what was wanted cannot be read from it. The message says why."""


class Page:
    """Raises FetchError for HTML that would take minutes to parse."""

    def __init__(self, url: str, content_type: str, body: bytes) -> None:
        self.url = url
        self._encoding, html = html_to_unicode(content_type, body, url=url)
        # PostgreSQL's text cannot hold a NUL.
        self._html = html.replace("\0", "\ufffd") if b"\0" in body else html
        markup: str | bytes = self._html
        if content_type.lower().startswith("application/xhtml"):
            markup = _SELF_CLOSED.sub(r"<\1\2></\1>", self._html)
        elif self._encoding == "utf-8" and "\ufffd" not in self._html:
            markup = body.removeprefix(codecs.BOM_UTF8)  # saves encoding it again
        if _is_too_deep(body):
            raise FetchError("too_large", "the HTML is nested too deeply", url)
        # With events, a long <select> takes a time that grows as the square of its options.
        self.tree = LexborHTMLParser(markup, options=LexborDocumentOptions.WO_EVENTS)
        # By tag name wherever that will do: a page's first CSS query costs as much as its parse.
        tags = self.tree.tags
        scripts, self._iframes = tags("script"), tags("iframe")
        self.json_ld = [
            node.text()
            for node in scripts
            if (node.attrs.get("type") or "").lower().startswith("application/ld+json")
        ]
        # A node that is taken out of the tree keeps its text, which is copied only if asked for.
        self._scripts = {node.mem_id: node.first_child for node in scripts}
        for node in (*scripts, *self._iframes, *tags("style"), *tags("noframes")):
            # Emptied, not removed, so that :nth-child counts as it does in a browser.
            while (child := node.first_child) is not None:
                child.decompose()

    @cached_property
    def _base(self) -> Base:
        bases = [
            node.attrs.get("href") or "" for node in self.tree.tags("base") if "href" in node.attrs
        ]
        return Base(_base_url(self.url, bases[0]) if bases else self.url)

    @cached_property
    def language(self) -> str | None:
        """Its `lang`, as written."""
        root = self.tree.root
        tag = root and (root.attrs.get("lang") or root.attrs.get("xml:lang"))
        return tag.strip()[:40] if tag else None

    @cached_property
    def meta(self) -> dict[str, str]:
        """The content of its `<meta>` tags, by their names in lower case."""
        found: dict[str, str] = {}
        for node in self.tree.tags("meta"):
            attributes = node.attributes
            for key in ("property", "name") if "content" in attributes else ():
                if name := attributes.get(key):
                    found.setdefault(name.lower(), (attributes["content"] or "").strip())
        return found

    def script_text(self, script: LexborNode) -> str:
        node = self._scripts.get(script.mem_id)
        return "" if node is None else node.text_content or ""

    def title(self) -> str:
        node = next(iter(self.tree.tags("title")), None)
        if node is not None and (node.parent is None or node.parent.tag != "head"):
            node = self.tree.css_first("title:not(svg title)")
        return "" if node is None else " ".join(node.text().split())

    def words(self) -> list[str]:
        return [] if self.tree.body is None else self.tree.body.text(separator=" ").split()

    def text(self) -> str:
        return " ".join(self.words())

    def links(self, selector: str | None = None) -> list[str]:
        """The http and https URLs that the matches point to, each once, in the page's order.

        With no selector: those of all links, then of image maps, frames and a `<meta>` refresh.
        """
        nodes = (
            self.tree.css(selector) if selector else self.tree.tags("a") + self.tree.tags("area")
        )
        # Most links of a long page differ only by fragment, so those are merged before resolving.
        written = dict.fromkeys([node.attrs.get("href", _ABSENT) for node in nodes])
        if selector is None:
            frames = (node.attrs.get("src") for node in self._iframes + self.tree.tags("frame"))
            written |= dict.fromkeys([*filter(None, frames), *self._refreshes()])
        written.pop(_ABSENT, None)
        hrefs = dict.fromkeys([(href or "").partition("#")[0] for href in written])
        return list(dict.fromkeys(filter(None, map(self.resolve, hrefs))))

    def resolve(self, href: str) -> str | None:
        if not href.isascii() and not self._encoding.startswith("utf"):
            # A browser writes a link's query, though not its path, in the page's own encoding.
            path, mark, query = href.strip().partition("?")
            raw = query_bytes(query, self._encoding, "%26%23{}%3B")
            href = path + mark + quote(raw, safe=string.punctuation) if query else href
        return self._base.resolve(href)

    def document(self, source_name: str, crawled_at: datetime) -> Document:
        words, meta = self.words(), self.meta
        canonical = self.links("link[rel~=canonical i]")
        return Document(
            id=document_id(self.url),
            url=self.url,
            source_name=source_name,
            title=self.title(),
            raw_text=" ".join(words),
            raw_html=self._html,
            meta_description=meta.get("description"),
            open_graph={name[3:]: text for name, text in meta.items() if name.startswith("og:")},
            canonical_url=canonical[0] if canonical else None,
            json_ld_data=[data for text in self.json_ld if (data := _json(text)) is not None],
            word_count=len(words),
            crawled_at=crawled_at,
        )

    def _refreshes(self) -> list[str]:
        nodes = [
            node
            for node in self.tree.tags("meta")
            if (node.attrs.get("http-equiv") or "").lower() == "refresh"
        ]
        return [to[1] for node in nodes if (to := _REFRESH.match(node.attrs.get("content") or ""))]


def _is_too_deep(body: bytes) -> bool:
    if len(body) < 100_000 or body.count(b"<") ** 2 < 2 * _MOST_STEPS:
        return False
    depth = steps = at = 0
    for tag in _BLOCK.finditer(body):
        steps += depth * body.count(b"<", at, tag.start())
        depth, at = max(depth - 1, 0) if tag[1] else depth + 1, tag.start()
        if steps > _MOST_STEPS:
            return True
    return steps + depth * body.count(b"<", at) > _MOST_STEPS


def _base_url(url: str, href: str) -> str:
    try:
        base = join_url(url, href)
    except ValueError:
        return url
    return url if base.startswith(("data:", "javascript:")) else base


def load_json(text: str) -> Any:
    """Common slips are let through: raw line breaks in strings, CDATA marks, a last semicolon."""
    if len(text) > MAX_JSON_CHARACTERS:
        raise PageError(f"the JSON has over {MAX_JSON_CHARACTERS:,} characters")
    try:
        return json.JSONDecoder(strict=False).raw_decode(_BEFORE_JSON.sub("", text, count=1))[0]
    except RecursionError:
        raise PageError("the JSON is nested too deeply") from None
    except ValueError:
        raise PageError("the JSON is broken") from None


def _json(text: str) -> Any:
    """None for what no store would take, or the API could not serve."""
    try:
        data = load_json(text)
        json.dumps(data, allow_nan=False, ensure_ascii=False).encode()
        to_json([[data]])
    except (PageError, ValueError, RecursionError):
        return None
    return data
