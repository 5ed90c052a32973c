"""Records on their way out: `export`, the DataFrame and the asset."""

import asyncio
import csv
import json
from pathlib import Path

import dagster as dg
import pandas as pd
import pytest

from plg_crawler_assets.crawler.store.schema import executions, records
from plg_crawler_assets.defs import build_definitions
from plg_crawler_assets.results import crawl_results
from plg_crawler_assets_tests.crawler.samples import START, config, rows
from plg_crawler_assets_tests.crawler.serving import create, idle, ids, update
from plg_crawler_assets_tests.support.servers import wait_until

ROW_ID = 2**53 + 1
MINE = f"gb_console:product:{ROW_ID}"
JAN = "0490000000001"

# The database makes no difference above the API.
pytestmark = pytest.mark.parametrize("_migrated", ["sqlite"], indirect=True, scope="session")


@pytest.fixture
def crawled(api, site, database, monkeypatch):
    """One row, crawled at two targets, among other consoles' rows. Returns its config's id."""
    site.otherwise = "<h1>sold out</h1>"
    site.pages[f"/items/{JAN}"] = "<h1>=髙①</h1><p class=price>１，９８０円"
    others = ("other:product:1", "gb_console:product:product:1")
    config_id = ids(create(api, config(MINE, input=JAN), *map(config, others)))[MINE]
    wait_until(lambda: len(rows(database, executions, "id")) == 3)
    update(api, config(MINE, id=config_id, input="b"))
    wait_until(lambda: len(rows(database, executions, "id")) == 4)
    monkeypatch.setenv("PLG_API_URL", str(api.base_url))
    monkeypatch.setenv("PLG_API_TOKEN", "s3cret")
    return config_id


@pytest.fixture
def stored(api, database, monkeypatch):
    """Stores records of one row, to be read with no PLG_API_URL."""
    job_id = ids(create(api, idle(MINE)))[MINE]
    monkeypatch.setenv("CRAWLER_DATABASE_URL", str(database.engine.url))
    shared = {"job_id": job_id, "execution_id": 1, "reference": MINE, "data_type": "product"}
    shared |= {"mall_id": 1, "target": {}, "url": "u", "position": 1, "crawled_at": START}

    def store(*fields):
        with database.write() as connection:
            connection.execute(records.insert(), [shared | {"fields": each} for each in fields])

    return store


def export(command, name, **settings):
    return command("export", "--data-type=product", f"--out={name}", **settings)


def read_csv(name):
    with Path(name).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_export_writes_this_consoles_records_with_the_target_of_their_time(crawled, command, site):
    assert export(command, "out.jsonl").stdout == "Wrote 2 records to out.jsonl\n"
    first, second = map(json.loads, Path("out.jsonl").read_text().splitlines())
    assert first == {
        "data_type": "product",
        "row_id": ROW_ID,
        "config_id": crawled,
        "mall_id": 1,
        "input": JAN,
        "input_type": "jan",
        "crawled_at": "2026-01-01T00:00:00+00:00",
        "position": 1,
        "url": f"{site.url}/items/{JAN}",
        "name": "=髙①",
        "price": 1980,
    }
    assert (second["input"], second["price"]) == ("b", None)
    export(command, "out.CSV")
    assert read_csv("out.CSV")[0] == {k: str(v) for k, v in first.items()} | {"name": "'=髙①"}
    assert list(crawl_results("product").columns) == list(first)


def test_a_downstream_asset_gets_a_typed_frame(crawled, monkeypatch):
    frames = []

    @dg.asset
    def mine(crawl_results: pd.DataFrame) -> None:
        frames.append(crawl_results)

    monkeypatch.setenv("PLG_PULL_SUCCESSES", "true")
    defs = dg.Definitions.merge(build_definitions(), dg.Definitions(assets=[mine]))
    result = defs.resolve_implicit_global_asset_job_def().execute_in_process(
        asset_selection=[dg.AssetKey("crawl_results"), mine.key], partition_key="product"
    )
    [frame] = frames
    assert (frame.row_id.tolist(), frame.config_id.tolist()) == ([ROW_ID] * 2, [crawled] * 2)
    assert (frame.input.tolist(), frame.price.tolist()) == ([JAN, "b"], [1980, pd.NA])
    assert (frame.price.dtype, frame.crawled_at[0]) == ("Int64", START)
    [shown] = result.asset_materializations_for_node("crawl_results")
    assert [row.data["input"] for row in shown.metadata["preview"].records] == ["b", JAN]
    pull = defs.resolve_job_def("sync_failed_crawls")
    assert dg.AssetKey("crawl_results") in pull.asset_layer.executable_asset_keys


def test_a_notebook_with_its_own_event_loop_can_read_them(crawled):
    async def cell():
        return crawl_results("product")

    assert len(asyncio.run(cell())) == 2


@pytest.mark.slow
def test_a_field_that_first_appears_pages_later_gets_its_column(stored, command, api):
    stored(*({"n": n} for n in range(1001)), {"n": 0.5, "late": "a\u2028b", "url": "own"})
    over_http = {"PLG_API_URL": str(api.base_url), "PLG_API_TOKEN": "s3cret"}
    export(command, "over_http.csv", **over_http), export(command, "local.csv")
    found = read_csv("local.csv")
    assert found == read_csv("over_http.csv")
    assert [row["n"] for row in found] == [*map(str, range(1001)), "0.5"]
    assert (found[0]["late"], found[-1]["url"], found[-1]["fields.url"]) == ("", "u", "own")
    export(command, "out.jsonl")
    assert len(Path("out.jsonl").read_text().splitlines()) == 1002


def test_a_fields_type_follows_its_values_and_rounds_none(stored):
    stored(
        {"big": ROW_ID, "part": 1, "text": "01", "mixed": "a", "huge": 10**20},
        {"part": 0.5, "mixed": 1},
    )
    frame = crawl_results("product")
    assert frame.dtypes[-5:].tolist() == ["Int64", "Float64", "string[python]", object, object]
    assert frame.iloc[0].tolist()[-5:] == [ROW_ID, 1, "01", "a", 10**20]
    empty = crawl_results("sq_ranking_group")
    assert (len(empty), "keyword" in empty, empty.row_id.dtype) == (0, True, "Int64")


def test_an_export_that_cannot_be_made_names_the_cause_and_writes_nothing(api, site, command):
    Path("other.db").write_text("not a database, whatever its name says")
    token = {"PLG_API_TOKEN": "wrong"}
    failures = {
        "no crawler's database": export(command, "out.csv"),
        "not a database": export(command, "out.csv", CRAWLER_DATABASE_URL="sqlite:///other.db"),
        "PLG_API_TOKEN": export(command, "out.csv", PLG_API_URL=str(api.base_url), **token),
        "only the bundled": export(command, "out.jsonl", PLG_API_URL=site.url, **token),
    }
    for cause, done in failures.items():
        assert (done.returncode, cause in done.stderr) == (1, True), done.stderr
    assert export(command, "out.xlsx").returncode == 2
    assert sorted(path.name for path in Path().iterdir()) == ["other.db", "sources.toml"]
