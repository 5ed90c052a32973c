"""Rows as configs on the wire, and PLG's answers as the rows' outcomes."""

import random
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from plg_crawler_assets.domain.data_types import DataType
from plg_crawler_assets.domain.enums import Outcome
from plg_crawler_assets.domain.models import Intent, RowResult, count_of
from plg_crawler_assets.plg_api.dialect import Answer, Config, Dialect, require_int64


def to_config(intent: Intent, data_type: DataType, prefix: str) -> Config:
    reference = f"{prefix}:{data_type.name}:{intent.row_id}"
    config = {"reference": reference, **intent.values.named(data_type)}
    if intent.config_id is not None:
        config["id"] = intent.config_id
    return config


@dataclass(frozen=True)
class Batch:
    rows: dict[Hashable, tuple[Intent, Config]]  # by the key that replies name them by
    doubted: bool = False  # a request with these rows has had an unknown outcome
    fresh: bool = False  # no dialect has had its configs, which it may change

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def configs(self) -> list[Config]:
        return [config for _, config in self.rows.values()]

    def pieces(self, size: int) -> list["Batch"]:
        rows = list(self.rows.items())
        return [Batch(dict(rows[at : at + size]), self.doubted) for at in range(0, len(rows), size)]

    def shuffled(self) -> "Batch":
        return Batch(dict(random.sample(list(self.rows.items()), len(self))), self.doubted)

    def halves(self) -> list["Batch"]:
        return self.pieces((len(self) + 1) // 2)

    def all(self, outcome: Outcome, message: str | None = None) -> list[RowResult]:
        return [
            RowResult(intent, outcome, None, message, self.doubted)
            for intent, _ in self.rows.values()
        ]

    def answers(self, dialect: Dialect, body: Any) -> Iterable[Answer]:
        if (by_position := dialect.read_by_position(body)) is None:
            return dialect.read_batch(body)
        # With one item too few or too many, nobody knows which row any of them is for.
        if len(items := list(by_position)) != len(self):
            answers, configs = count_of(len(items), "answer"), count_of(len(self), "config")
            raise ValueError(f"it has {answers} for {configs}")
        return [
            dialect.answer_by_position(item, config)._replace(key=key)
            for item, (key, (_, config)) in zip(items, self.rows.items(), strict=True)
        ]

    def results(
        self, answers: Iterable[Answer], clean: Callable[[str], str]
    ) -> list[RowResult] | None:
        """None where the answers name no row of this batch. Those for other rows are ignored."""
        by_key: dict[Hashable, Answer] = {}
        for answer in answers:
            if answer.config_id is not None:
                require_int64(answer.config_id)
            if by_key.setdefault(answer.key, answer) != answer:
                by_key[answer.key] = Answer(answer.key)  # PLG contradicts itself: that says nothing
        if by_key.keys().isdisjoint(self.rows):
            return None
        return [self._result(row[0], by_key.get(key), clean) for key, row in self.rows.items()]

    def _result(
        self, intent: Intent, answer: Answer | None, clean: Callable[[str], str]
    ) -> RowResult:
        _, config_id, error, not_found = answer or Answer(None)
        if not_found and intent.config_id is not None:
            outcome, message = Outcome.NOT_FOUND, f"PLG holds no config {intent.config_id}"
        elif error is not None:
            outcome, message = Outcome.REFUSED, clean(error)
        elif config_id is None:
            outcome, message = Outcome.UNKNOWN, "PLG's reply did not say what became of it"
        elif intent.config_id in (None, config_id):
            return RowResult(intent, Outcome.ACCEPTED, config_id, None, self.doubted)
        else:
            outcome = Outcome.UNKNOWN
            message = f"PLG answered an update of config {intent.config_id} with {config_id}"
        return RowResult(intent, outcome, None, message, self.doubted)


def into_batches(
    rows: Iterable[tuple[Intent, Config]], key: Callable[[Config], Hashable], size: int
) -> Iterator[Batch]:
    """A batch that fails pass after pass is halved each time, since one row may be the cause."""
    by_losses: defaultdict[int, list[tuple[Intent, Config]]] = defaultdict(list)
    for row in rows:
        by_losses[row[0].lost_passes].append(row)
    for losses, alike in sorted(by_losses.items()):
        yield from _fill(alike, key, max(size >> max(losses - 1, 0), 1))


def _fill(
    waiting: list[tuple[Intent, Config]], key: Callable[[Config], Hashable], size: int
) -> Iterator[Batch]:
    """A row whose key is already in the batch waits for a later one."""
    while waiting:
        batch: dict[Hashable, tuple[Intent, Config]] = {}
        later = []
        for row in waiting:
            if batch.setdefault(key(row[1]), row) is not row:
                later.append(row)
            elif len(batch) == size:
                yield Batch(batch, fresh=True)
                batch = {}
        if batch:
            yield Batch(batch, fresh=True)
        waiting = later
