"""The states of a job, and which may follow which."""

from enum import StrEnum


class State(StrEnum):
    PENDING = "pending"
    SCHEDULED = "scheduled"
    PAUSED = "paused"
    RUNNING = "running"
    COMPLETED = "completed"
    FAILED = "failed"
    CANCELLED = "cancelled"


_NEXT: dict[State, set[State]] = {
    State.PENDING: {State.SCHEDULED, State.RUNNING, State.PAUSED, State.CANCELLED},
    State.SCHEDULED: {State.RUNNING, State.PAUSED, State.CANCELLED},
    State.PAUSED: {State.SCHEDULED, State.PENDING, State.CANCELLED},
    State.RUNNING: {State.COMPLETED, State.FAILED, State.SCHEDULED, State.PAUSED, State.CANCELLED},
    State.COMPLETED: {State.SCHEDULED},
    State.FAILED: {State.PENDING, State.SCHEDULED},
    State.CANCELLED: set(),
}


class IllegalChangeError(Exception):
    pass


def change(old: State, new: State) -> State:
    """Return `new`, if a job may go there from `old`."""
    if new not in _NEXT[old]:
        raise IllegalChangeError(f"a {old} job cannot become {new}")
    return new
