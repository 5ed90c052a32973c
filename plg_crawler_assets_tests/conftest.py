import gc
import os
import shutil
import signal
from contextlib import closing
from functools import cache

import pytest
import trustme
from hypothesis import settings

from plg_crawler_assets.console_db.database import Console
from plg_crawler_assets.operations.initialise import initialise
from plg_crawler_assets.settings import Settings
from plg_crawler_assets_tests.deploy.stack import broker_url  # noqa: F401
from plg_crawler_assets_tests.support.browser import browser, page, ui_url  # noqa: F401
from plg_crawler_assets_tests.support.command import command  # noqa: F401
from plg_crawler_assets_tests.support.demo import is_a_developers_setting, live_demo  # noqa: F401
from plg_crawler_assets_tests.support.maps import MAPS
from plg_crawler_assets_tests.support.plg import FakePlg
from plg_crawler_assets_tests.support.servers import MariaDb, Mysql, Postgres
from plg_crawler_assets_tests.support.world import World

DATABASES = {"sqlite": (), "postgres": (), "mariadb": (), "mysql": pytest.mark.slow}  # their marks

settings.register_profile("seeded", derandomize=True, database=None, deadline=None)
settings.load_profile("seeded")


# With Dagster and pandas imported, each full collection walks millions of objects.
gc.set_threshold(100_000)


def pytest_addoption(parser):
    parser.addoption("--every-console", action="store_true", help="with each map on each database")


def pytest_generate_tests(metafunc):
    """A test of a world runs on each database, and on SQLite with each map."""
    if "bare_world" not in metafunc.fixturenames:
        return
    marked = metafunc.definition.get_closest_marker
    kinds = [] if marked("slow") else ["sqlite"]  # a slow test waits on what no name changes
    if metafunc.config.getoption("every_console"):
        kinds = DATABASES
    shapes = [] if marked("unmapped") else ["renamed"] if marked("several_types") else MAPS
    cases = [pytest.param(kind, None, id=kind, marks=marks) for kind, marks in DATABASES.items()]
    cases += [
        pytest.param(kind, MAPS[shape], id=f"{kind}-{shape}", marks=pytest.mark.slow)
        for kind in kinds
        for shape in shapes
    ]
    metafunc.parametrize(("database_kind", "console_map"), cases)


def pytest_itemcollected(item):
    parameters = item.callspec.params.values() if hasattr(item, "callspec") else ()
    named = {*item.fixturenames, *(each for each in parameters if isinstance(each, str))}
    if named & {"postgres", "postgresql", "mariadb", "mysql"}:
        item.add_marker(pytest.mark.server)
    if _is_a_repeat(item, named):
        item.add_marker(pytest.mark.exhaustive)
    if {"browser", "live_demo"} & set(item.fixturenames):
        # `make test-slow` gives a group to one worker, so each of the two starts once.
        item.add_marker(pytest.mark.slow)
        item.add_marker(pytest.mark.xdist_group("ui"))


def _is_a_repeat(item, named):
    if (chosen := item.get_closest_marker("in_ci")) and named.isdisjoint(chosen.args):
        return True
    # MySQL 8 gets the SQL that MariaDB gets, so CI gives it only the tests of SQL and formats.
    return "mysql" in named and item.path.parent.name not in ("console_db", "released")


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items):
    """The browser and the demo stay up until the end, so their tests come last.

    The demo would take CPU from later tests, and Playwright's event loop would break async ones.
    """
    items.sort(key=lambda item: ("live_demo" in item.fixturenames, "browser" in item.fixturenames))


@pytest.fixture(autouse=True, scope="session")
def _one_authority(tmp_path_factory):
    """httpx and PyMySQL load every trusted certificate for each client, and no test needs one."""
    path = tmp_path_factory.mktemp("trust") / "ca.pem"
    trustme.CA().cert_pem.write_to_path(path)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SSL_CERT_FILE", str(path))
        yield


@pytest.fixture(autouse=True, scope="session")
def _interruptible():
    """A shell's background job ignores SIGINT, and a Dagster run would copy that to SIGTERM.

    Every child that is started afterwards would then ignore `terminate()`.
    """
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(autouse=True)
def _isolated(monkeypatch, tmp_path):
    """Keep a developer's own settings, `.env` and proxies away from every test."""
    for name in list(os.environ):
        if is_a_developers_setting(name):
            monkeypatch.delenv(name)
    monkeypatch.setenv("DAGSTER_DISABLE_TELEMETRY", "1")
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def postgres():
    with Postgres() as server:
        yield server


@pytest.fixture(scope="session")
def mariadb():
    with MariaDb() as server:
        yield server


@pytest.fixture(scope="session")
def mysql():
    with Mysql() as server:
        yield server


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture
def plg(request):
    """A test may ask for a subclass, as an indirect parameter."""
    with getattr(request, "param", FakePlg)() as server:
        yield server
    assert server.breaches == []


def _empty_database(request, kind):
    if kind == "sqlite":
        return f"sqlite:///{request.getfixturevalue('tmp_path')}/console.db"
    return request.getfixturevalue(kind).new_database()


@pytest.fixture(params=[pytest.param(kind, marks=marks) for kind, marks in DATABASES.items()])
def database_url(request):
    """An empty database of each kind."""
    return _empty_database(request, request.param)


@pytest.fixture(params=["postgres", "mariadb", pytest.param("mysql", marks=pytest.mark.slow)])
def on_a_server(request, plg):
    server = request.getfixturevalue(request.param)
    with closing(World(server.new_database(), plg)) as world:
        yield server, world.init()


@pytest.fixture
def bare_world(request, database_kind, plg, console_map):
    """On each database, before `init`."""
    with closing(World(_empty_database(request, database_kind), plg, console_map)) as world:
        yield world


@pytest.fixture(scope="session")
def _initialised(tmp_path_factory):
    """Copying an SQLite file is far quicker than another `init`."""

    @cache
    def make(console_map):
        path = tmp_path_factory.mktemp("template") / "console.db"
        given = {name: field.default for name, field in Settings.model_fields.items()}
        given["gb_console_url"] = f"sqlite:///{path}"
        if console_map:
            given["gb_console_map"] = path.with_suffix(".toml")
            given["gb_console_map"].write_text(console_map)
        with Console(Settings.load(**given)) as console:
            initialise(console, create_console_tables=True)
        return path

    return make


@pytest.fixture(scope="session")
def initialised_file(_initialised):
    return _initialised(None)


@pytest.fixture
def world(bare_world, _initialised, console_map):
    """On each database."""
    if bare_world.console.file is None:
        return bare_world.init()
    shutil.copy(_initialised(console_map), bare_world.console.file)
    return bare_world


@pytest.fixture
def small_world(tmp_path, plg, initialised_file):
    """On SQLite alone, for tests to which the database makes no difference."""
    shutil.copy(initialised_file, tmp_path)
    with closing(World(f"sqlite:///{tmp_path}/console.db", plg)) as world:
        yield world
