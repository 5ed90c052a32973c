"""`plg-crawler crawl`: one site to a file, with no server."""

import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from plg_crawler_assets.cli.options import crawler_extra
from plg_crawler_assets.cli.progress import counter
from plg_crawler_assets.cli.terminal import fail, warn

if TYPE_CHECKING:
    from plg_crawler_assets.crawler.frontier.standalone import CrawlOptions, Report

_Url = Annotated[str, typer.Argument(metavar="URL", help="The start page.")]
_Out = Annotated[Path, typer.Option(metavar="FILE", help="Gets one JSON line a page.")]
_Depth = Annotated[
    int | None, typer.Option(min=0, metavar="N", help="Links to follow from the start page.")
]
_MaxPages = Annotated[int | None, typer.Option(min=1, metavar="N", help="Stop at so many pages.")]
_Delay = Annotated[
    float, typer.Option(min=0, max=86_400, metavar="SECONDS", help="Between requests to a host.")
]
_Timeout = Annotated[
    float, typer.Option(min=0.1, max=3600, metavar="SECONDS", help="For a whole reply.")
]
_Concurrency = Annotated[int, typer.Option(min=1, max=1000, metavar="N", help="Requests at once.")]
_State = Annotated[Path | None, typer.Option(metavar="DIR", help="Keep progress here, and resume.")]
_AnyHost = Annotated[bool, typer.Option("--any-host", help="Follow links to any public host.")]
_Hosts = Annotated[
    list[str] | None, typer.Option(metavar="HOST", help="Follow links to this host too.")
]
_Params = Annotated[
    list[str] | None, typer.Option(metavar="NAME", help="Follow links with this query parameter.")
]
_UrlsOut = Annotated[Path | None, typer.Option(metavar="FILE", help="Gets each URL seen, once.")]


def register(app: typer.Typer) -> None:
    app.command()(crawl)


def crawl(
    url: _Url,
    out: _Out,
    depth: _Depth = None,
    max_pages: _MaxPages = None,
    delay: _Delay = 1,
    timeout: _Timeout = 30,
    concurrency: _Concurrency = 16,
    state: _State = None,
    any_host: _AnyHost = False,
    extra_host: _Hosts = None,
    keep_param: _Params = None,
    urls_out: _UrlsOut = None,
) -> None:
    """Crawl a site into a file of JSON lines, with no server."""
    with crawler_extra("crawl"):
        from plg_crawler_assets.crawler.frontier.standalone import CrawlOptions
        from plg_crawler_assets.crawler.settings import CrawlerSettings
    if urls_out and urls_out.resolve() == out.resolve():
        fail("--out and --urls-out name the same file.", code=2)
    order = CrawlOptions(
        url=_start_url(url),
        out=out,
        urls_out=urls_out,
        state=state,
        depth=depth,
        max_pages=max_pages,
        delay_seconds=delay,
        timeout_seconds=timeout,
        concurrency=concurrency,
        any_host=any_host,
        extra_hosts=frozenset(map(_host, extra_host or ())),
        keep_params=frozenset(keep_param or ()),
        proxies=CrawlerSettings.load().proxies(),
    )
    started = time.monotonic()
    _conclude(order, _run(order), time.monotonic() - started)


def _start_url(text: str) -> str:
    from plg_crawler_assets.crawler.urls import normalise

    return normalise(text) or fail("URL must be a whole http:// or https:// address.", code=2)


def _host(text: str) -> str:
    from plg_crawler_assets.crawler.urls import parse_host

    try:
        return parse_host(text)
    except ValueError as error:
        fail(f"--extra-host is not valid: {error}.", code=2)


def _run(order: "CrawlOptions") -> "Report":
    import sqlite3

    from plg_crawler_assets.crawler.frontier import standalone
    from plg_crawler_assets.crawler.frontier.journal import StateError

    try:
        with counter("Crawling", "pages") as show_pages:
            return standalone.crawl(order, show_pages)
    except StateError as error:
        fail(f"cannot use --state: {error}.", code=2)
    except OSError as error:
        fail(f"cannot write {error.filename or order.out}: {error.strerror}.")
    except sqlite3.Error as error:
        fail(f"cannot keep the queue in {order.state or 'a temporary file'}: {error}.")


def _conclude(order: "CrawlOptions", report: "Report", seconds: float) -> None:
    failed = sum(each.links for each in report.failures)
    earlier = f" ({report.earlier_pages:,} from before)" if report.earlier_pages else ""
    pages = f"{report.pages:,} page{'' if report.pages == 1 else 's'}{earlier}"
    warn(f"{pages} in {order.out} after {seconds:.1f} s; {failed:,} failed.")
    for cause, links, example in report.failures:
        warn(f"  {cause}: {links:,}{', such as' if links > 1 else ','} {example}")
    if report.interrupted:
        advice = "the same command resumes it" if order.state else "only --state can resume a crawl"
        fail(f"interrupted; {advice}.", code=130)
    if not report.pages:
        moved = any(each.cause == "out_of_scope" for each in report.failures)
        advice = "; it redirects to another host, so start from there" if moved else ""
        fail(f"the start page could not be fetched{advice}.")
