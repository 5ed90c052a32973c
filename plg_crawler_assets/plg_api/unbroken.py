"""Letting a request run on until it really has to wait.

httpx gives way to other tasks at each step of a request, with nothing to wait for. Lanes then
advance in turns and all end as late as the last one, which costs a few milliseconds a request.
"""

import types
from collections.abc import Callable, Coroutine, Generator
from typing import Any, TypeVar

T = TypeVar("T")

# Now and then it must give way after all: anyio does so in a loop, to be told of a cancellation.
_MAX_SKIPS = 50


@types.coroutine
def unbroken(work: Coroutine[Any, Any, T]) -> Generator[Any, None, T]:
    """Await `work`, skipping its `sleep(0)`s."""
    step: Callable[[Any], Any] = work.send
    thrown: BaseException | None = None
    skips = 0
    while True:
        try:
            future = step(thrown)
        except StopIteration as end:
            result: T = end.value
            return result
        step, thrown, skips = work.send, None, skips + 1
        if future is not None or skips > _MAX_SKIPS:
            skips = 0
            try:
                yield future
            except BaseException as error:
                step, thrown = work.throw, error
