"""The commands' alerts. They remember in a file, since the database may be what is down."""

import contextlib
import hashlib
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from filelock import FileLock
from pydantic import Field, ValidationError

from plg_crawler_assets.alerts.news import by_cause
from plg_crawler_assets.alerts.outbox import Alert, Outbox, Target, deliver
from plg_crawler_assets.domain.errors import SyncError
from plg_crawler_assets.domain.time import span
from plg_crawler_assets.settings import Settings

Problems = Mapping[str, str | None]  # of each pass that ran: why it failed, or None


class _Memory(Outbox):
    failing_since: dict[str, float] = Field(default_factory=dict)


def tell_of_passes(
    settings: Settings,
    targets: Sequence[Target],
    problems: Problems,
    add_news: Callable[[Outbox], object],
) -> list[str]:
    """Alert on passes that begin to fail or work again. Returns what went wrong in doing so."""
    path, memory, troubles = _memory_file(settings), _Memory(), []
    with contextlib.ExitStack() as held:
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            held.enter_context(FileLock(path.with_suffix(".lock")))
            with contextlib.suppress(FileNotFoundError, ValidationError):
                memory = _Memory.model_validate_json(path.read_bytes())
        except OSError:
            pass  # storing it fails too, and says so; a repeated alert is better than none
        if memory.has_room:
            _take_note(memory, problems, time.time())
        try:
            add_news(memory)
        except SyncError as error:
            troubles.append(str(error))
        troubles += deliver(memory, targets).problems
        try:
            (draft := path.with_suffix(".new")).write_text(memory.model_dump_json(), "utf-8")
            draft.replace(path)
        except OSError as error:
            troubles.append(
                f"Cannot write to {path.parent} ({error.strerror}), so alerts will be repeated."
                " Check PLG_HOME."
            )
    return troubles


def _memory_file(settings: Settings) -> Path:
    """One for each console. Its URL would not do as the key: fixing that may be the recovery."""
    console = hashlib.sha256(settings.plg_reference_prefix.encode()).hexdigest()[:12]
    return settings.plg_home.absolute() / f"alerts-{console}.json"


def _take_note(memory: _Memory, problems: Problems, now: float) -> None:
    failing = memory.failing_since
    ended = {
        name: failing.pop(name) for name, why in problems.items() if name in failing and not why
    }
    began = {name: why for name, why in problems.items() if why and name not in failing}
    failing.update(dict.fromkeys(began, now))
    if ended and not began:
        lines = [
            f"{', '.join(ended)}: the first failure was {span(now - min(ended.values()))} ago."
        ]
        lines += [f"Still failing: {', '.join(failing)}."] if failing else []
        memory.unsent.append(
            Alert(headline="Passes succeed again", lines=lines, at=now, good_news=True)
        )
    if began:
        lines = by_cause(began) + ([f"Succeeding again: {', '.join(ended)}."] if ended else [])
        memory.unsent.append(Alert(headline="Passes are failing", lines=lines, at=now))
