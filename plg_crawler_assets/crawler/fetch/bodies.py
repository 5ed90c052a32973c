"""What a reply's body is, and unpacking it."""

import gzip
import io
import re
import zlib

from plg_crawler_assets.crawler.fetch.failures import FetchError

# Servers also repeat the type after a comma, or forget the semicolon before its charset.
_HTML_TYPE = re.compile(r"\s*(text/html|application/xhtml\+xml)(?![^;,\s])|\s*(;|$)", re.IGNORECASE)
_SNIFFED_BYTES = 1024


def may_be_html(content_type: str) -> bool:
    return _HTML_TYPE.match(content_type) is not None


def is_binary(body: bytes) -> bool:
    return b"\0" in body[:_SNIFFED_BYTES] and not body.startswith((b"\xff\xfe", b"\xfe\xff"))


def unpacked(body: bytes, coding: str, max_bytes: int, url: str) -> bytes:
    """It stops as soon as it has passed `max_bytes`. A coding that means nothing is ignored."""
    coding = coding.strip().lower()
    if coding in ("br", "compress", "deflate", "zstd"):
        raise FetchError("bad_response", f"the reply is in {coding}, which was not asked for", url)
    if "gzip" not in coding:
        return body
    page = bytearray()
    try:
        with gzip.GzipFile(fileobj=io.BytesIO(body)) as file:
            while len(page) <= max_bytes and (chunk := file.read1(2**16)):
                page += chunk
    except (EOFError, OSError, zlib.error):
        # Some servers leave the stream's end out, or print something after it.
        if b"</html>" not in page[-_SNIFFED_BYTES:].lower():
            raise FetchError("bad_response", "the reply was cut short or malformed", url) from None
    return bytes(page)
