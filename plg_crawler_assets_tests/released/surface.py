"""The public surface of the installed code, as lines of text."""

import dataclasses
import hashlib
import importlib
import importlib.util
import inspect
import json
import os
import re
import runpy
import sys
import tomllib
from pathlib import Path
from unittest import mock

import dagster as dg
import typer
from prometheus_client.parser import text_string_to_metric_families

import plg_crawler_assets
from plg_crawler_assets.cli.app import app
from plg_crawler_assets.crawler.settings import CrawlerSettings
from plg_crawler_assets.defs import build_definitions
from plg_crawler_assets.results import crawl_results
from plg_crawler_assets.settings import Settings
from plg_crawler_assets_tests.released import crawler_story, ledger_story
from plg_crawler_assets_tests.released.dumps import FOLDER, RELEASES, Recording
from plg_crawler_assets_tests.released.entry_points import TOKEN, run, run_json, serving
from plg_crawler_assets_tests.support.plg import FakePlg
from plg_crawler_assets_tests.support.servers import wait_until

LIST = FOLDER / "surface.txt"
ROOT = Path(plg_crawler_assets.__file__).parents[1]
# As they were released, whatever the manual shows now.
EXAMPLES = FOLDER / RELEASES[0] / "examples"
DATA_TYPES = list(ledger_story.TABLES)


def commands():
    for name, command in typer.main.get_command(app).commands.items():
        yield f"command {name}"
        arguments = [each for each in command.params if each.param_type_name == "argument"]
        for each in command.params:
            spellings = [*each.opts, *each.secondary_opts]
            for spelling in (
                [f"argument {arguments.index(each) + 1}"] if each in arguments else spellings
            ):
                start = f"command {name} {spelling}"
                yield start
                choices = each.type_descriptor.choices or ()
                yield from (f"{start} takes {choice}" for choice in choices)
                if each.multiple:
                    yield f"{start} may be repeated"
                if not each.required:
                    yield f"{start} is optional" + (
                        f", default {each.default}" if each.default else ""
                    )


def settings():
    for name, field in (Settings.model_fields | CrawlerSettings.model_fields).items():
        yield f"setting {name.upper()}" + ("" if field.default is None else f" = {field.default}")
    for path in ROOT.glob("deploy/*.yaml"):
        names = re.findall(r"(?:env: |\$\{)([A-Z_]+)", path.read_text("utf-8"))
        yield from (f"setting {name} in deploy/" for name in names)


def python_names():
    for module in ("definitions", "defs.celery_worker", "demo.shop"):
        if importlib.util.find_spec(f"plg_crawler_assets.{module}"):
            yield f"python module plg_crawler_assets.{module}"
    for name in ("defs", "plg_api", "results"):
        module = importlib.import_module(f"plg_crawler_assets.{name}")
        for public in module.__all__:
            yield from _python_name(f"python {module.__name__}.{public}", getattr(module, public))
    for path in EXAMPLES.glob("*.py"):
        digest = hashlib.sha256(path.read_text("utf-8").encode()).hexdigest()
        yield f"python example {path.name} has the SHA-256 {digest}"


def _python_name(start, value):
    yield start
    is_class = inspect.isclass(value)
    if is_class and issubclass(value, dg.ConfigurableResource):
        yield from (f"{start} field {name}" for name in value.model_fields)
    elif is_class or inspect.isfunction(value):
        yield from _parameters(start, value)
        if is_class and not dataclasses.is_dataclass(value) and not issubclass(value, tuple):
            for name, method in inspect.getmembers(value, callable):
                if not name.startswith("_"):
                    yield f"{start}.{name}"
                    yield from _parameters(f"{start}.{name}", method)


def _parameters(start, function):
    parameters = [p for p in inspect.signature(function).parameters.values() if p.name != "self"]
    for position, each in enumerate(parameters, 1):
        place = "keyword" if each.kind is each.KEYWORD_ONLY else f"parameter {position}"
        yield f"{start} {place} {each.name}"
        if each.default is not each.empty:
            yield f"{start} {place} {each.name} is optional"


def dagster_names():
    with mock.patch.dict(os.environ, PLG_PULL_SUCCESSES="true"):
        yield from _definitions(
            "dagster", runpy.run_module("plg_crawler_assets.definitions")["defs"]
        )
        yield from _definitions(
            "dagster (key_prefix a/b)", build_definitions(key_prefix=["a", "b"])
        )
    example = runpy.run_path(str(EXAMPLES / "two_consoles.py"))["defs"]
    dg.Definitions.validate_loadable(example)
    for spec in example.resolve_all_asset_specs():
        yield f"dagster (two_consoles.py) asset {spec.key.to_user_string()}"


def _definitions(start, defs):
    repository = defs.get_repository_def()
    for spec in defs.resolve_all_asset_specs():
        asset = f"{start} asset {spec.key.to_user_string()}"
        yield f"{asset} in group {spec.group_name}"
        yield from (f"{asset} after {dep.asset_key.to_user_string()}" for dep in spec.deps)
        if spec.partitions_def:
            yield from (
                f"{asset} partition {key}" for key in spec.partitions_def.get_partition_keys()
            )
    for key in repository.asset_graph.asset_check_keys:
        yield f"{start} check {key.asset_key.to_user_string()} {key.name}"
    for job in repository.get_all_jobs():
        for node in job.nodes if not job.name.startswith("__") else ():
            op = f"{start} job {job.name} op {node.name}"
            yield op
            yield from _config_fields(f"{op} config ", node.definition.config_schema.config_type)
    for each in repository.schedule_defs:
        yield f"{start} schedule {each.name} runs {each.job_name} at {each.cron_schedule}"
    yield from (f"{start} sensor {each.name}" for each in repository.sensor_defs)
    yield from (f"{start} resource {key}" for key in defs.resources)


def _config_fields(start, config_type):
    while hasattr(config_type, "inner_type"):
        config_type = config_type.inner_type
    for name, field in getattr(config_type, "fields", {}).items():
        yield start + name
        if not field.is_required:
            yield f"{start}{name} is optional"
        yield from _config_fields(f"{start}{name}.", field.config_type)


def _keys(start, value, path=""):
    """A line for each key in a JSON value, at any depth."""
    if isinstance(value, list):
        for item in value:
            yield from _keys(start, item, f"{path}[]")
    elif isinstance(value, dict):
        for key, item in value.items():
            yield f"{start} {path}.{key}"
            yield from _keys(start, item, f"{path}.{key}")


def _columns(start, path):
    """A line for each key of a JSON Lines file, or each column of a CSV file."""
    lines = Path(path).read_text("utf-8-sig").splitlines()
    if path.endswith(".jsonl"):
        return _keys(f"file {start}", [json.loads(line) for line in lines])
    return [f"file {start} column {name}" for name in lines[0].split(",")]


def sync_outputs():
    """Writes its files into the current folder."""
    url = Recording(RELEASES[0], "ledger", f"sqlite:///{Path.cwd()}/console.db").url
    with FakePlg() as plg:
        env = ledger_story.settings_for(url, plg)
        run(env, "init")
        for command in ("status", "plan --show-request", "doctor"):
            yield from _keys(f"json {command}", run_json(env, *command.split()))
        for data_type, row_ids in ledger_story.ROW_IDS.items():
            for row_id in row_ids:
                yield from _keys("json explain", run_json(env, "explain", data_type, str(row_id)))
        run(env, "plan", "--csv=plan.csv")
        yield from _columns("plan --csv", "plan.csv")
        run(env, "resolve", "--data-type=product", "--export=parked.csv")
        yield from _columns("resolve --export", "parked.csv")
        with mock.patch("sys.path", [*sys.path, str(EXAMPLES)]):
            acme = env | {"PLG_DIALECT": "acme_dialect:AcmeDialect"}
            yield from _keys("json check-dialect", run_json(acme, "check-dialect"))


def crawler_outputs():
    """Writes its files into the current folder."""
    url = Recording(RELEASES[0], "crawler", f"sqlite:///{Path.cwd()}/crawler.db").url
    sources = crawler_story.SOURCES
    with crawler_story.shops(url) as (_, env), serving(env, sources) as api:
        # An unknown key is an error, so a server that has started knows them all.
        keys = _keys("sources", tomllib.loads(sources.read_text("utf-8")))
        yield from (re.sub(r"\.fields\.\w+", ".fields.NAME", key) for key in keys)
        yield from _routes(api)
        yield from _replies(api)
        yield from _metrics(api)
        yield from _results({"PLG_API_URL": str(api.base_url), "PLG_API_TOKEN": TOKEN})
        trial = ["try-source", "1", f"--sources={sources}", "--source=shop", "--data-type=product"]
        yield from _keys("json try-source", run_json(env, *trial))
        run(env, "crawl", "http://shop.example/", "--out=pages.jsonl", "--delay=0")
        yield from _columns("crawl --out", "pages.jsonl")


def _routes(api):
    for path, methods in crawler_story.get(api, "/api/v1/openapi.json")["paths"].items():
        for method, operation in methods.items():
            route = f"route {method.upper()} {re.sub('{.*?}', '*', path)}"
            yield route
            for each in operation.get("parameters", ()):
                if each["in"] == "query":
                    yield f"{route} parameter {each['name']}"
            for body in operation.get("requestBody", {}).get("content", {}).values():
                yield from (f"{route} takes .{key}" for key in body["schema"].get("properties", ()))


def _replies(api):
    def reply(method, route, *ids, **request):
        response = api.request(method, route.replace("*", "{}").format(*ids), **request)
        start = f"route {method} {route} {response.status_code}"
        return [start, *_keys(start, response.json())]

    job = crawler_story.get(api, "/api/v1/jobs")["data"][0]["id"]
    document = crawler_story.get(api, "/api/v1/documents?source=shop")["data"][0]["id"]
    for route in (
        "jobs",
        "jobs/counts",
        "jobs/*",
        "jobs/*/executions",
        "records",
        "records/summary",
    ):
        yield from reply("GET", f"/api/v1/{route}", job)
    yield from reply("GET", "/api/v1/documents", params={"source": "shop"})
    yield from reply("GET", "/api/v1/documents/*/*", "shop", document)
    yield from reply("GET", "/api/v1/jobs/*", 0)
    yield from reply("GET", "/health")
    for route in ("/failed-list", "/succeeded-list"):
        query = crawler_story.window("product") | {"limit": 10, "offset": 0}
        yield from reply("GET", route, params=query)
        yield from (f"route GET {route} parameter {name}" for name in query)
    good = crawler_story.config("product", 1, id=job, input="linking", input_type="jan")
    batch = {
        "data_type": "product",
        "configs": [good, good | {"reference": "x", "id": 1, "mall_id": 9}],
    }
    yield from reply("POST", "/bulk-create", json=batch)
    yield from reply("PUT", "/bulk-update", json=batch)
    for action in ("pause", "resume", "retry", "cancel"):
        yield from reply("POST", f"/api/v1/jobs/*/{action}", job)
    yield from reply("POST", "/api/v1/jobs", json={"source": "shop", "url": "http://shop.example/"})


def _metrics(api):
    wait_until(lambda: "plg_crawler_runs_total{" in api.get("/metrics").text, what="a run")
    for family in text_string_to_metric_families(api.get("/metrics").text):
        for sample in family.samples:
            yield f"metric {sample.name}"
            yield from (f"metric {sample.name} label {label}" for label in sample.labels)


def _results(env):
    for data_type in DATA_TYPES:
        for name in ("records.csv", "records.jsonl"):
            run(env, "export", f"--data-type={data_type}", f"--out={name}")
            yield from _columns(f"export {data_type} {name}", name)
        with mock.patch.dict(os.environ, env):
            for column, dtype in crawl_results(data_type).dtypes.items():
                kind = "time" if dtype.kind == "M" else dtype
                yield f"frame crawl_results {data_type} column {column} is {kind}"


def today():
    parts = (commands, settings, python_names, dagster_names, sync_outputs, crawler_outputs)
    return {line for part in parts for line in part()}


def recorded(path=LIST):
    return set(path.read_text("utf-8").splitlines()) if path.exists() else set()


def add(lines, path=LIST):
    """Add to the recorded list. Nothing is ever taken from it."""
    path.write_text("".join(f"{line}\n" for line in sorted(recorded(path) | lines)), "utf-8")
