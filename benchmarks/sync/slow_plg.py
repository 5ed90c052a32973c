"""slow_plg.py PORT DELAY [keep]: a PLG that answers after DELAY seconds, and accepts every config.

It counts them. With `keep`, it also lists those that it created.
"""

import asyncio
import sys
from uuid import uuid4

from aiohttp import web
from pydantic_core import from_json, to_json

DELAY = float(sys.argv[2])
KEEPS = "keep" in sys.argv
received = 0
kept: list[bytes] = []


async def batch(request: web.Request) -> web.Response:
    global received
    loop = asyncio.get_running_loop()
    due = loop.time() + DELAY
    configs = from_json(await request.read())["configs"]
    data = [
        {"reference": config["reference"], "id": config.get("id", received + at)}
        for at, config in enumerate(configs, 1)
    ]
    if KEEPS and request.method == "POST":
        kept.extend(to_json(config | stored) for config, stored in zip(configs, data, strict=True))
    received += len(configs)
    body = to_json({"data": data})
    await asyncio.sleep(due - loop.time())
    status = 201 if request.method == "POST" else 200
    return web.Response(body=body, status=status, content_type="application/json")


async def config_list(request: web.Request) -> web.Response:
    offset = int(request.query["offset"])
    end = offset + int(request.query["limit"])
    body = b'{"data":[%b],"has_next":%b}' % (b",".join(kept[offset:end]), to_json(end < len(kept)))
    await asyncio.sleep(DELAY)
    return web.Response(body=body, content_type="application/json")


async def no_failures(_: web.Request) -> web.Response:
    return web.json_response({"data": [], "has_next": False})


async def token(_: web.Request) -> web.Response:
    """Short-lived, so that a pass pays for renewing it too."""
    return web.json_response({"access_token": str(uuid4()), "expires_in": 5})


async def count(_: web.Request) -> web.Response:
    return web.json_response(received)


if __name__ == "__main__":
    app = web.Application()
    app.router.add_post("/token", token)
    app.add_routes(
        [web.post("/bulk-create", batch), web.put("/bulk-update", batch), web.get("/count", count)]
    )
    app.router.add_get("/config-list", config_list)
    app.router.add_get("/failed-list", no_failures)
    web.run_app(app, host="127.0.0.1", port=int(sys.argv[1]), print=None, access_log=None)
