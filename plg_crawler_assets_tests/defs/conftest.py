import dagster as dg
import pytest

from plg_crawler_assets.defs import build_definitions


@pytest.fixture
def instance():
    with dg.DagsterInstance.ephemeral() as ephemeral:
        yield ephemeral


@pytest.fixture
def deploy(monkeypatch):
    """Builds the definitions with these settings in the environment."""

    def build(**settings):
        for name, value in settings.items():
            monkeypatch.setenv(name, value)
        return build_definitions()

    return build


@pytest.fixture
def defs(small_world, deploy):
    return deploy(**small_world.env)
