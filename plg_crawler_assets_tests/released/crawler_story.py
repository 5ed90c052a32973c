"""A crawler with a job in every state, and the questions that each release is asked of it."""

import contextlib
from datetime import UTC, datetime, timedelta
from pathlib import Path

from plg_crawler_assets_tests.crawler.site import Gate, Site, linking, reply
from plg_crawler_assets_tests.released.dumps import execute
from plg_crawler_assets_tests.released.entry_points import serving
from plg_crawler_assets_tests.support.servers import wait_until

SOURCES = Path(__file__).with_name("sources.toml")
SLOW_MALL = 2  # its jobs were running or pending when the server died
PAGE = (
    '<meta charset="utf-8"><title>店</title><meta name="description" content="説明">'
    '<meta property="og:title" content="店"><script type="application/ld+json">{"a": 1}</script>'
    '<h1>イヤホン 🎧</h1><p class="price" data-yen="¥1,980"><li><b>一位</b><li><b>二位</b>'
)


@contextlib.contextmanager
def shops(url):
    """Yield a site that answers as the crawler's proxy, and the settings that lead there."""
    with Site() as site:
        site.otherwise = PAGE
        site.pages = {
            "http://shop.example/robots.txt": reply(status=404),
            "http://slow.example/robots.txt": reply(status=404),
            "http://shop.example/items/linking": PAGE + linking("/about", "/gone", "/busy"),
            "http://shop.example/items/gone": reply(status=404),
            "http://shop.example/items/busy": reply(status=503),
            "http://shop.example/gone": reply(status=404),
            "http://shop.example/busy": reply(status=503),
        }
        settings = {
            "CRAWLER_DATABASE_URL": url,
            "CRAWLER_PROXY_POOL_URLS": site.url,
            "CRAWLER_RETRY_BASE_SECONDS": "86400",
            "CRAWLER_JOBS_PER_SOURCE": "1",
        }
        yield site, settings


def config(data_type, row_id, **values):
    usual = {"mall_id": 1, "schedule_id": 1, "schedule_priority": 0, "active": True}
    return {"reference": f"gb_console:{data_type}:{row_id}", **usual, **values}


def create(api, data_type, row_id, **values):
    body = {"data_type": data_type, "configs": [config(data_type, row_id, **values)]}
    return api.post("/bulk-create", json=body).json()["data"][0]["id"]


def get(api, path, **parameters):
    return api.get(path, params=parameters or None).raise_for_status().json()


def play(url):
    """Fill an empty database through the API, then kill the server in the middle of a run."""

    def product(row_id, name, **values):
        return create(api, "product", row_id, input=name, input_type="jan", **values)

    def counts_are(**wanted):
        return wanted.items() <= get(api, "/api/v1/jobs/counts").items()

    def links_were_tried():
        tried = "SELECT url FROM crawler_links WHERE due_at IS NULL OR tries > 0"
        return {"about", "gone", "busy"} <= {r["url"].split("/")[3] for r in execute(url, tried)}

    with shops(url) as (site, settings), serving(settings, SOURCES) as api:
        product(1, "linking")
        product(2, "once", schedule_id=None)
        product(3, "gone")
        product(4, "busy")
        product(5, "paused", active=False)
        api.post(f"/api/v1/jobs/{product(6, 'cancelled', active=False)}/cancel").raise_for_status()
        create(api, "reviews", 1, input="linking", input_type="jan")
        create(api, "category_ranking_group", 1, category_id="家電")
        create(api, "sq_ranking_group", 1, keyword="イヤホン")
        direct = {"source": "shop", "url": "http://shop.example/direct", "read_as": "product"}
        api.post("/api/v1/jobs", json=direct).raise_for_status()
        wait_until(lambda: counts_are(pending=0, running=0) and links_were_tried())

        site.pages["http://slow.example/items/running"] = gate = Gate(PAGE)
        product(7, "running", mall_id=SLOW_MALL)
        assert gate.reached.wait(30)
        product(8, "pending", mall_id=SLOW_MALL)
        assert all(get(api, "/api/v1/jobs/counts").values())


def window(data_type):
    now = datetime.now(UTC)
    start, end = now - timedelta(days=1), now - timedelta(hours=1)
    return {"data_type": data_type, "start_date": start.isoformat(), "end_date": end.isoformat()}


def ask(api):
    """What the API says of all but the slow mall, whose jobs run as soon as a server starts."""
    paths = []
    for job in get(api, "/api/v1/jobs?mall_id=1")["data"]:
        paths += [f"jobs/{job['id']}", f"jobs/{job['id']}/executions"]
        paths += [f"records?job_id={job['id']}"]
    for document in get(api, "/api/v1/documents?source=shop")["data"]:
        paths += [f"documents/shop/{document['id']}"]
    answers = {path: get(api, f"/api/v1/{path}") for path in paths}
    for path in ("/failed-list", "/succeeded-list"):
        answers[path] = get(api, path, **window("product"))
    return answers
