"""A request that does not give way still waits, fails and is cancelled like any other."""

import asyncio

import anyio
import pytest

from plg_crawler_assets.plg_api.unbroken import unbroken

pytestmark = pytest.mark.anyio


async def test_each_runs_on_until_it_has_to_wait():
    steps = []

    async def work(name):
        for _ in range(3):
            steps.append(name)
            await asyncio.sleep(0)
        return await asyncio.sleep(0.01, name.upper())

    async def lane(name):
        return await unbroken(work(name))

    assert await asyncio.gather(lane("a"), lane("b")) == ["A", "B"]
    assert "".join(steps) == "aaabbb"


@pytest.mark.parametrize("seconds", [0, 60], ids=["never waits", "waits"])
@pytest.mark.parametrize("library", ["asyncio", "anyio"])
async def test_a_time_out_reaches_it_and_its_clean_up_runs(library, seconds):
    cleaned = []

    async def work():
        try:
            while True:
                await asyncio.sleep(seconds)
        finally:
            with anyio.CancelScope(shield=True):
                cleaned.append(await asyncio.sleep(0.01, True))

    with pytest.raises(TimeoutError), anyio.fail_after(0.01 if library == "anyio" else None):
        async with asyncio.timeout(0.01 if library == "asyncio" else None):
            await unbroken(work())
    assert cleaned == [True]
