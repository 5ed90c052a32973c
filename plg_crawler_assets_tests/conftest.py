import gc
import os
import shutil
from contextlib import closing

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
from plg_crawler_assets_tests.support.plg import FakePlg
from plg_crawler_assets_tests.support.servers import MariaDb, Mysql, Postgres
from plg_crawler_assets_tests.support.world import World

settings.register_profile("seeded", derandomize=True, database=None, deadline=None)
settings.load_profile("seeded")


# With Dagster and pandas imported, each full collection walks millions of objects.
gc.set_threshold(100_000)


def pytest_itemcollected(item):
    parameters = item.callspec.params.values() if hasattr(item, "callspec") else ()
    named = {*item.fixturenames, *(each for each in parameters if isinstance(each, str))}
    if named & {"postgres", "postgresql", "mariadb", "mysql"}:
        item.add_marker(pytest.mark.server)
    if {"browser", "live_demo"} & set(item.fixturenames):
        # `make test-slow` gives a group to one worker, so each of the two starts once.
        item.add_marker(pytest.mark.slow)
        item.add_marker(pytest.mark.xdist_group("ui"))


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


@pytest.fixture(
    params=["sqlite", "postgres", "mariadb", pytest.param("mysql", marks=pytest.mark.slow)]
)
def database_url(request, tmp_path):
    """An empty database of each kind."""
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path}/console.db"
    return request.getfixturevalue(request.param).new_database()


@pytest.fixture
def bare_world(database_url, plg):
    """On each database, before `init`."""
    with closing(World(database_url, plg)) as world:
        yield world


@pytest.fixture(scope="session")
def initialised_file(tmp_path_factory):
    """Copying an SQLite file is far quicker than another `init`."""
    path = tmp_path_factory.mktemp("template") / "console.db"
    defaults = {name: field.default for name, field in Settings.model_fields.items()}
    with Console(Settings.load(**defaults | {"gb_console_url": f"sqlite:///{path}"})) as console:
        initialise(console, create_console_tables=True)
    return path


@pytest.fixture
def world(bare_world, initialised_file):
    """On each database."""
    if bare_world.console.file is None:
        return bare_world.init()
    shutil.copy(initialised_file, bare_world.console.file)
    return bare_world


@pytest.fixture
def small_world(tmp_path, plg, initialised_file):
    """On SQLite alone, for tests to which the database makes no difference."""
    shutil.copy(initialised_file, tmp_path)
    with closing(World(f"sqlite:///{tmp_path}/console.db", plg)) as world:
        yield world
