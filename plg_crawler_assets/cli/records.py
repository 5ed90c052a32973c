"""`try-source` and `export`: the bundled crawler's records, on the terminal and in a file."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, cast, get_args

import typer

from plg_crawler_assets.cli.options import AsJson, OneType, crawler_extra
from plg_crawler_assets.cli.terminal import fail, say, say_json, say_table, warn
from plg_crawler_assets.domain.data_types import DataType, data_type_named
from plg_crawler_assets.domain.errors import UsageError
from plg_crawler_assets.settings import Settings

if TYPE_CHECKING:
    from plg_crawler_assets.contract import DataTypeName
    from plg_crawler_assets.crawler.models import Result
    from plg_crawler_assets.crawler.sources.plan import Plan

_CELL_CHARACTERS = 60


def register(app: typer.Typer) -> None:
    app.command()(try_source)
    app.command()(export)


def export(
    data_type: OneType,
    out: Annotated[Path, typer.Option(metavar="FILE", help="Ends in .csv or .jsonl.")],
) -> None:
    """Write this console's records from the bundled crawler, as CSV or JSON Lines."""
    from plg_crawler_assets.operations.record_export import writer_for
    from plg_crawler_assets.operations.record_rows import RecordRows

    chosen, write, settings = data_type_named(data_type), writer_for(out), Settings.load()
    count = write(out, chosen, RecordRows.configured(settings).all(chosen))
    say(f"Wrote {count:,} record{'' if count == 1 else 's'} to {out}")
    if not count:
        prefix = settings.plg_reference_prefix
        warn(f"The crawler has no {chosen} records for {prefix} (PLG_REFERENCE_PREFIX) yet.")


def try_source(
    target: Annotated[str, typer.Argument(help="A product's input, a category_id or a keyword.")],
    sources: Annotated[Path, typer.Option(metavar="FILE", help="The sources file.")],
    data_type: OneType,
    source: Annotated[
        str | None, typer.Option(metavar="NAME", help="Needed if the file has several.")
    ] = None,
    input_type: Annotated[
        str, typer.Option(metavar="KIND", help="jan, asin or rakuten_id.")
    ] = "jan",
    as_json: AsJson = False,
) -> None:
    """Crawl one target as its job would, print its records, and store nothing."""
    with crawler_extra("try-source"):
        from plg_crawler_assets.crawler.jobs.spider import try_plan
    from plg_crawler_assets.cli.crawler import log_to_stderr
    from plg_crawler_assets.crawler.settings import CrawlerSettings

    log_to_stderr()
    plan = _plan(sources, source, data_type_named(data_type), target, input_type)
    result = try_plan(plan, CrawlerSettings.load(), lambda url: warn(f"Read {url}"))
    if result.fault:
        fate = "be retried" if result.fault.retryable else "fail"
        fail(f"{result.fault.reason}. Its job would {fate}.")
    _show(result, plan, as_json)


def _plan(path: Path, name: str | None, data_type: DataType, term: str, kind: str) -> "Plan":
    from plg_crawler_assets.contract import InputType
    from plg_crawler_assets.crawler.models import Target
    from plg_crawler_assets.crawler.sources.file import SourcesError, SourcesFile
    from plg_crawler_assets.crawler.sources.plan import plan_for, source_named
    from plg_crawler_assets.crawler.sources.templates import TargetError

    if kind not in get_args(InputType):
        raise UsageError(f"--input-type must be one of {', '.join(get_args(InputType))}.")
    values = {data_type.term_column: term}
    if data_type.kind_column:
        values[data_type.kind_column] = kind
    try:
        sources = SourcesFile(path).current()
        if name is None and len(sources.sources) > 1:
            names = ", ".join(each.name for each in sources.sources)
            raise UsageError(f"Choose one of {names} with --source.")
        source = source_named(sources, name or sources.sources[0].name)
        return plan_for(
            sources, Target(cast("DataTypeName", data_type.name), source.mall_id, values)
        )
    except SourcesError as error:
        fail(str(error))
    except TargetError as error:
        raise UsageError(f"{error}.") from None
    except UnicodeEncodeError:
        raise UsageError("The target is not valid UTF-8.") from None


def _show(result: "Result", plan: "Plan", as_json: bool) -> None:
    found, names = list(enumerate(result.records, 1)), list(plan.recipe.fields)
    if not found:
        fail(f"items = {plan.recipe.items!r} matches nothing. The page's scripts are not run.")
    if as_json:
        say_json([{"position": n, **record._asdict()} for n, record in found])
    else:
        rows = ([n, *map(_brief, record.fields.values())] for n, record in found)
        say_table(["position", *names], rows)
    for name in names:
        if nulls := sum(record.fields[name] is None for record in result.records):
            warn(f"{name} is null in {nulls:,} of {len(found):,} records.")


def _brief(value: object) -> object:
    long = isinstance(value, str) and len(value) > _CELL_CHARACTERS
    return f"{str(value)[:_CELL_CHARACTERS]}…" if long else value
