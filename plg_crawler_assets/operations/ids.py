"""Ids as operators give them."""

from plg_crawler_assets.domain.errors import UsageError


def require_id(value: int) -> int:
    if not -(2**63) <= value < 2**63:
        raise UsageError(f"{value} is too large to be an id.")
    return value
