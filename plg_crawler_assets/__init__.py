"""Dagster assets that keep a shop-analytics wishlist in step with a crawler."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from plg_crawler_assets.defs.component import PlgSyncComponent

__all__ = ["PlgSyncComponent"]


def __getattr__(name: str) -> object:
    """Imports Dagster only when the component is asked for, or every command would wait for it."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from plg_crawler_assets.defs.component import PlgSyncComponent

    return PlgSyncComponent


def __dir__() -> list[str]:
    """`dg` finds components by this."""
    return __all__
