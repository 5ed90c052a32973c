"""The guard against a pass that is pointed at the wrong database or the wrong PLG."""

from collections.abc import Callable

_FLOOR = 100
_SHARE = 0.2


def is_mass_change(changes: int, count_configs: Callable[[], int]) -> bool:
    """Counting the configs reads the whole ledger, so it is done only above the floor."""
    return changes > _FLOOR and changes > _SHARE * count_configs()
