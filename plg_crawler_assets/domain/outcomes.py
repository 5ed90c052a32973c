"""What became of a row that was to be sent."""

from enum import IntEnum, auto
from typing import NamedTuple

from plg_crawler_assets.domain.values import Intent


class Fate(IntEnum):  # a plain Enum is hashed in Python, here once for every row
    ACCEPTED = auto()
    REFUSED = auto()  # the row is to blame
    NOT_FOUND = auto()  # PLG holds no config with the id that an update named
    UNKNOWN = auto()  # PLG may have stored it, or may yet
    UNSENT = auto()  # PLG stored nothing, and the row is not to blame


class Outcome(NamedTuple):
    intent: Intent
    fate: Fate
    config_id: int | None = None
    message: str | None = None
    doubted: bool = False  # an earlier try had an unknown outcome, and may still land
