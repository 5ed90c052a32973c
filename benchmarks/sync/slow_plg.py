"""slow_plg.py PORT DELAY: a PLG that accepts every config after DELAY seconds, and counts them."""

import asyncio
import sys

from aiohttp import web
from pydantic_core import from_json, to_json

DELAY = float(sys.argv[2])
received = 0


async def batch(request: web.Request) -> web.Response:
    global received
    loop = asyncio.get_running_loop()
    due = loop.time() + DELAY
    configs = from_json(await request.read())["configs"]
    data = [
        {"reference": config["reference"], "id": config.get("id", received + at)}
        for at, config in enumerate(configs, 1)
    ]
    received += len(configs)
    body = to_json({"data": data})
    await asyncio.sleep(due - loop.time())
    status = 201 if request.method == "POST" else 200
    return web.Response(body=body, status=status, content_type="application/json")


async def count(_: web.Request) -> web.Response:
    return web.json_response(received)


if __name__ == "__main__":
    app = web.Application()
    app.add_routes(
        [web.post("/bulk-create", batch), web.put("/bulk-update", batch), web.get("/count", count)]
    )
    web.run_app(app, host="127.0.0.1", port=int(sys.argv[1]), print=None, access_log=None)
