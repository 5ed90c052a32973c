"""URL templates, and filling them with a config's values."""

import re
from collections.abc import Mapping
from urllib.parse import quote

from plg_crawler_assets.crawler.sources.secrets import ENV, check_variables
from plg_crawler_assets.crawler.urls import MAX_LENGTH, host_of, normalise, query_bytes

_PLACEHOLDER = re.compile(r"\{([^{}]*)\}")
_AUTHORITY = re.compile(r"https?://([^/?#]+)", re.IGNORECASE)


class TargetError(Exception):
    """A config cannot be crawled with these sources. The message is for whoever sent it."""


def check_template(template: str, names: tuple[str, ...]) -> None:
    """Raise ValueError unless it gives a URL, and has placeholders from `names` only."""
    choices = ", ".join(f"{{{name}}}" for name in names)
    used = _PLACEHOLDER.findall(ENV.sub("", template))
    sample = _PLACEHOLDER.sub("x", template)
    authority = _AUTHORITY.match(template)
    if authority is None or normalise(sample) is None:
        raise ValueError("it must be an http:// or https:// address")
    if "@" in authority[1]:
        raise ValueError("it may not hold a user name or a password")
    if ENV.search(authority[1]) or "{page}" in authority[1]:
        raise ValueError("its host may not hold {env.NAME} or {page}")
    if "{" in sample or "}" in sample:
        raise ValueError("a brace has no partner")
    if unknown := [name for name in used if name not in (*names, "page")]:
        others = "{page} and {env.NAME}"
        raise ValueError(f"{{{unknown[0]}}} is not known here; it may use {choices}, {others}")
    sent = set(_PLACEHOLDER.findall(template.partition("#")[0]))
    if not (sent & set(names)) - {"input_type"}:
        raise ValueError(f"it would be one page for every config; it may use {choices}")
    check_variables(template)


def named_origin(template: str) -> str | None:
    """With a slash at its end. None where a config's value is a part of the host."""
    authority = _AUTHORITY.match(template)
    return normalise(authority[0]) if authority and "{" not in authority[0] else None


def named_host(template: str) -> str | None:
    origin = named_origin(template)
    return host_of(origin) if origin else None


def fill(template: str, values: Mapping[str, str], query_encoding: str) -> str:
    def encode(placeholder: re.Match[str]) -> str:
        value = values[placeholder[1]]
        if "?" in template[: placeholder.start()]:
            return quote(query_bytes(value, query_encoding, "&#{};"), safe="")
        # Even when escaped, these two move up the path.
        if value in (".", ".."):
            raise TargetError(f"{placeholder[1]} cannot be {value!r}")
        return quote(value, safe="")

    url = normalise(_PLACEHOLDER.sub(encode, template))
    if url is None:
        raise TargetError("the values do not make a valid URL")
    if len(url) > MAX_LENGTH:
        raise TargetError(f"the values make a URL of over {MAX_LENGTH:,} characters")
    return url
