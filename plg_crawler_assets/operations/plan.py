"""`plan`: what the next passes would send. It writes nothing, sends nothing and needs no ledger."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from pydantic import SecretStr

from plg_crawler_assets.console_db import planning, readiness, reports
from plg_crawler_assets.console_db.database import Console
from plg_crawler_assets.console_db.pending import count_pauses, survey_pending
from plg_crawler_assets.console_db.rules import RowView
from plg_crawler_assets.domain.data_types import DataType
from plg_crawler_assets.domain.enums import Operation, Reason
from plg_crawler_assets.domain.models import flaw
from plg_crawler_assets.operations.files import write_csv
from plg_crawler_assets.operations.status import SENDS
from plg_crawler_assets.operations.table_review import review_table
from plg_crawler_assets.plg_api.batches import into_batches, to_config
from plg_crawler_assets.plg_api.dialect import load_dialect
from plg_crawler_assets.reconcile import mass_change_guard

_HIDDEN = "***"


@dataclass(frozen=True)
class Change:
    data_type: str
    action: str  # create, update or pause
    row_id: int
    config_id: int | None
    reason: str
    target: str | None
    values: dict[str, object]
    changed: dict[str, list[object]]  # field: [old, new]

    @property
    def changed_in_words(self) -> str:
        return "; ".join(f"{name}: {old!r} -> {new!r}" for name, (old, new) in self.changed.items())


class Plan:
    def __init__(self, console: Console, data_types: Iterable[DataType]) -> None:
        self._console, chosen = console, list(data_types)
        readiness.require_tables(console, chosen)
        self.has_ledger = readiness.ledger_version(console) is not None
        if self.has_ledger:
            readiness.require_ready(console, chosen)
        self._views = views = [RowView(console, each, ledger=self.has_ledger) for each in chosen]
        surveys = ((view, op, *survey_pending(view, op)) for op in SENDS for view in views)
        self._passes = [survey for survey in surveys if survey[2]]

    def counts(self) -> list[dict[str, object]]:
        return [
            {
                "data_type": view.data_type.name,
                "action": _action(operation, reason),
                "rows": tally.rows,
                "reason": reason.words,
            }
            for view, operation, by_reason, _ in self._passes
            for reason, tally in by_reason.items()
        ]

    def notes(self) -> Iterator[str]:
        """How the tables were read, and what would make the passes differ from the plan."""
        for view in self._views:
            yield from (f"{view.data_type}: {note.text}" for note in review_table(view))
        if not self.has_ledger:
            yield "There is no ledger yet. After `init --adopt`, Sent rows would not be updated."
            return
        for data_type in dict.fromkeys(view.data_type for view, *_ in self._passes):
            if reports.read_pause(self._console, data_type)[0]:
                yield f"{data_type} is paused until `plg-crawler resume`."
        for view, operation, by_reason, contested in self._passes:
            pauses = sum(
                by_reason[r].rows for r in by_reason.keys() & {Reason.GONE, Reason.ID_REPLACED}
            )
            if operation is Operation.UPDATE:
                pauses += count_pauses(self._console, view.data_type, contested, stored=False)
            objection = mass_change_guard.against_pausing(self._console, view.data_type, pauses)
            if operation is Operation.UPDATE:
                objection = objection or mass_change_guard.against_forgetting(
                    self._console, view.data_type
                )
            if objection:
                yield f"{view.data_type}: {objection}"

    def first_changes(self, limit: int) -> list[Change]:
        """Up to `limit` for each pass, in the order of sending."""
        return [
            _change(view, operation, row)
            for view, operation, _, contested in self._passes
            for row in planning.first_planned(view, operation, contested, limit)
        ]

    def export(self, path: Path) -> int:
        changes = (
            _change(view, operation, row)
            for view, operation, _, contested in self._passes
            for row in planning.all_planned(view, operation, contested)
        )
        # Every type's values but its term, which the column `target` holds.
        values = dict.fromkeys(
            heading
            for each in self._console.data_types
            for key, heading in self._console.map.headings(each).items()
            if key != each.term_column
        )
        own = ("data_type", "action", "row_id", "config_id", "reason", "target")
        rows = (
            [
                *(getattr(c, name) for name in own),
                *map(c.values.get, values),
                c.changed_in_words,
            ]
            for c in changes
        )
        return write_csv(path, [*own, *values, "changed"], rows)

    def first_request(self) -> dict[str, object] | None:
        """The dialect never sees the real token, so it cannot be anywhere in what it builds."""
        settings = self._console.settings
        dialect = load_dialect(settings.model_copy(update={"plg_api_token": SecretStr(_HIDDEN)}))
        for view, operation, _, contested in self._passes:
            data_type, size = view.data_type, settings.plg_batch_size
            intents = (
                row.intent for row in planning.first_planned(view, operation, contested, size)
            )
            rows = (
                (intent, to_config(intent, data_type, settings.plg_reference_prefix))
                for intent in intents
                if not flaw(intent.values, data_type, view.console.map.headings(data_type))
            )
            if batch := next(into_batches(rows, dialect.key, size), None):
                build = (
                    dialect.create_request
                    if operation is Operation.CREATE
                    else dialect.update_request
                )
                request = build(data_type.name, batch.configs)
                return {**vars(request), "headers": dict.fromkeys(request.headers, _HIDDEN)}
        return None


def _action(operation: Operation, reason: Reason) -> str:
    return "pause" if reason in (Reason.GONE, Reason.ABANDONED_CREATE) else str(operation)


def _change(view: RowView, operation: Operation, row: planning.Planned) -> Change:
    intent, reason = row.intent, row.reason.words
    data_type, console_map = view.data_type, view.console.map
    changed = console_map.changes(row.acked, intent.values, data_type)
    if row.reason is Reason.ID_REPLACED:
        changed["config_id"] = [row.ledger_config_id, intent.config_id]
        reason += ", and the old config is paused unless another row holds it"
    return Change(
        data_type.name,
        _action(operation, row.reason),
        intent.row_id,
        intent.config_id,
        reason,
        intent.values.term,
        console_map.shown(intent.values, data_type),
        changed,
    )
