"""python generated_site.py PORT: page N of a site of P pages and M ms replies is at /P/M/N."""

import asyncio
import sys

from aiohttp import web

FAN_OUT = 10
TEXT = "<p>Green tea from Uji, loose leaf, in a tin of <b>100 g</b>.</p>" * 30


async def page(request: web.Request) -> web.Response:
    pages, milliseconds, number = map(int, request.match_info.values())
    await asyncio.sleep(milliseconds / 1000)
    children = range(number * FAN_OUT + 1, min((number + 1) * FAN_OUT + 1, pages))
    # As on a shop: a menu that never changes, and a few related pages from all over the site.
    related = [(number * prime + 1) % pages for prime in (7919, 104_729, 1_299_709)]
    links = "".join(f'<a href="{n}">Item {n}</a>' for n in (*range(7), *children, *related))
    html = f"<!doctype html><title>Item {number}</title>{links}{TEXT}"
    return web.Response(text=html, content_type="text/html")


if __name__ == "__main__":
    app = web.Application()
    app.router.add_get(r"/{pages:\d+}/{milliseconds:\d+}/{number:\d+}", page)
    web.run_app(app, host="127.0.0.1", port=int(sys.argv[1]), access_log=None, backlog=1024)
