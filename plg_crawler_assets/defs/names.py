"""What one console's definitions are called."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import dagster as dg


@dataclass(frozen=True)
class Names:
    """Every key and name passes through here, so a prefix keeps two consoles' apart."""

    prefix: tuple[str, ...] = ()

    @classmethod
    def under(cls, key_prefix: str | Sequence[str]) -> Self:
        parts = (key_prefix,) if isinstance(key_prefix, str) else tuple(key_prefix)
        if not all(re.fullmatch(r"\w+", part, re.ASCII) for part in parts):
            raise ValueError("key_prefix takes letters, digits and underscores, or a list of such.")
        return cls(parts)

    def asset(self, name: str) -> dg.AssetKey:
        return dg.AssetKey([*self.prefix, name])

    def of(self, name: str) -> str:
        """For a job, a schedule, a sensor or a resource."""
        return "_".join([*self.prefix, name])

    @property
    def group(self) -> str:
        """One for all the assets: with more, the lineage page opens with each folded shut."""
        return self.of("plg_sync")

    @property
    def console(self) -> str:
        return self.of("console")

    @property
    def plg(self) -> str:
        return self.of("plg")

    @property
    def stored_sets(self) -> str:
        return self.of("stored_sets")
