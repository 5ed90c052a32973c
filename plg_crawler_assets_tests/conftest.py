import os

import pytest
from hypothesis import settings

from plg_crawler_assets_tests.support.servers import MariaDb, Postgres

settings.register_profile("seeded", derandomize=True, database=None, deadline=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def _isolated(monkeypatch, tmp_path):
    """Keep a developer's own settings, `.env` and proxies away from every test."""
    for name in list(os.environ):
        ours = name.startswith(("PLG_", "GB_", "CRAWLER_", "DAGSTER_"))
        if ours or name.lower().endswith("_proxy"):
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
