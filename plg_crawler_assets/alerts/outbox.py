"""Alerts, and their delivery to several targets, each of which keeps its own place in the queue."""

import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from pydantic import BaseModel

from plg_crawler_assets.domain.errors import SyncError
from plg_crawler_assets.domain.time import clock_time, from_stamp, micros

MAX_UNSENT = 50
# Well inside a sensor's tick, which after 60 s loses its cursor and would send them again.
_DELIVERY_SECONDS = 15
_NO_MARKUP = str.maketrans("<>", "‹›")


class Alert(BaseModel):
    headline: str  # our own words only
    lines: list[str]
    at: float
    good_news: bool = False
    done_with: list[str] = []  # the targets that took it, or never will

    @property
    def time(self) -> str:
        return clock_time(from_stamp(micros(self.at)))

    @property
    def body(self) -> str:
        return "\n".join(map(as_text, self.lines))


def as_text(line: str) -> str:
    """A line may quote PLG or a shop. No service makes a link or a tag of what this returns."""
    one_line = " ".join(line.encode(errors="backslashreplace").decode().split())
    return one_line.translate(_NO_MARKUP).replace("://", "[:]//")


class Outbox(BaseModel):
    """The caller stores it between deliveries. It holds no address."""

    unsent: list[Alert] = []  # oldest first
    refusing: list[str] = []  # targets whose last answer was a refusal, which has been reported
    # How far the alerts on prices have read the crawler's changes.
    prices_since: datetime | None = None
    last_change_id: int = 0
    last_change_at: datetime | None = None  # the latest among those read

    @property
    def has_room(self) -> bool:
        """Alerts that some target has taken give way, so one that is down holds up no other."""
        return sum(not alert.done_with for alert in self.unsent) < MAX_UNSENT


class RefusedError(SyncError):
    """The target answered that it will not take the alert, so another try would not help."""


class Target(NamedTuple):
    name: str  # safe to show
    send: Callable[[Alert], None]  # raises SyncError unless the alert was taken


@dataclass
class Delivery:
    told: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    waiting: int = 0

    def __str__(self) -> str:
        waiting = [f"Alerts waiting: {self.waiting}."] if self.waiting else []
        return " ".join([*self.told, *self.problems, *waiting]) or "no news"


def deliver(
    outbox: Outbox, targets: Sequence[Target], seconds: float = _DELIVERY_SECONDS
) -> Delivery:
    """Send each target what it lacks, all at once and for at most `seconds`."""
    deadline, delivery = time.monotonic() + seconds, Delivery()
    senders = [_Sender(target, outbox.unsent, deadline) for target in targets]
    for sender in senders:
        sender.start()
    for sender in senders:
        sender.join(max(deadline - time.monotonic(), 0))
    for sender in senders:
        _record(sender, outbox, delivery)
    names = {target.name for target in targets}
    waiting = [alert for alert in outbox.unsent if not names <= set(alert.done_with)]
    outbox.unsent = [
        alert
        for place, alert in enumerate(waiting)
        if not alert.done_with or place >= len(waiting) - MAX_UNSENT
    ]
    delivery.waiting = len(outbox.unsent)
    return delivery


class _Sender(threading.Thread):
    """A daemon, so that a target that never answers cannot keep a command from ending."""

    def __init__(self, target: Target, alerts: Sequence[Alert], deadline: float) -> None:
        super().__init__(name="alerts", daemon=True)
        self.target, self._deadline = target, deadline
        self.due = [alert for alert in alerts if target.name not in alert.done_with]
        self.answers: list[SyncError | None] = []

    def run(self) -> None:
        for alert in self.due:
            try:
                self.target.send(alert)
                self.answers.append(None)
            except SyncError as error:
                self.answers.append(error)
                if not isinstance(error, RefusedError):
                    return
            if time.monotonic() > self._deadline:
                return


def _record(sender: _Sender, outbox: Outbox, delivery: Delivery) -> None:
    name, taken, dropped = sender.target.name, [], 0
    answers = list(sender.answers)
    if sender.is_alive() and len(answers) < len(sender.due):
        answers.append(SyncError(f"{name} did not answer in time."))
    for alert, error in zip(sender.due, answers, strict=False):
        if error and not isinstance(error, RefusedError):
            delivery.problems.append(str(error))
            break
        alert.done_with.append(name)
        if error is None:
            taken.append(alert.headline)
            outbox.refusing = [each for each in outbox.refusing if each != name]
        elif name in outbox.refusing:
            dropped += 1
        else:
            outbox.refusing.append(name)
            delivery.problems.append(str(error))
            news = Alert(headline="Alerts are being refused", lines=[str(error)], at=time.time())
            outbox.unsent.append(news.model_copy(update={"done_with": [name]}))
    if taken:
        delivery.told.append(f"Told {name}: {'; '.join(taken)}.")
    if dropped:
        delivery.told.append(f"Dropped {dropped} for {name}, which still refuses them.")
