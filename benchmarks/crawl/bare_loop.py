"""python bare_loop.py URL OUT CONNECTIONS: the same work with no robots.txt, limits or state."""

import asyncio
import json
import sys
from pathlib import Path
from typing import TextIO

import aiohttp
import uvloop
from ada_url import join_url
from selectolax.lexbor import LexborHTMLParser


async def crawl(start: str, out: TextIO, connections: int) -> None:
    site, seen = join_url(start, "/"), {start}
    waiting: asyncio.Queue[str] = asyncio.Queue()
    waiting.put_nowait(start)

    async def visit(url: str) -> None:
        async with session.get(url, allow_redirects=False) as response:
            if response.status != 200 or response.content_type != "text/html":
                return
            tree = LexborHTMLParser(await response.read())
        tree.strip_tags(["script", "style"])
        title = tree.css_first("title")
        text = " ".join(tree.body.text(separator=" ").split()) if tree.body else ""
        print(json.dumps({"url": url, "title": title and title.text(), "raw_text": text}), file=out)
        for href in {(a.attrs["href"] or "").partition("#")[0] for a in tree.css("a[href]")}:
            if (link := join_url(url, href)).startswith(site) and link not in seen:
                seen.add(link)
                waiting.put_nowait(link)

    async def work() -> None:
        while True:
            await visit(await waiting.get())
            waiting.task_done()

    connector = aiohttp.TCPConnector(limit=0)
    async with aiohttp.ClientSession(connector=connector) as session, asyncio.TaskGroup() as group:
        workers = [group.create_task(work()) for _ in range(connections)]
        await waiting.join()
        for worker in workers:
            worker.cancel()


if __name__ == "__main__":
    with Path(sys.argv[2]).open("w") as file:
        uvloop.run(crawl(sys.argv[1], file, int(sys.argv[3])))
