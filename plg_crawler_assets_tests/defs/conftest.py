import dagster as dg
import pytest

from plg_crawler_assets.defs.factory import standalone_definitions
from plg_crawler_assets_tests.defs.runs import materialise_idle


@pytest.fixture
def instance():
    with dg.DagsterInstance.ephemeral() as ephemeral:
        yield ephemeral


@pytest.fixture(scope="session")
def stored_instance():
    """A tick takes its instance by reference, so it must be on disk; making one is slow."""
    with dg.instance_for_test() as instance:
        yield instance


@pytest.fixture
def deploy(monkeypatch):
    """Builds the definitions with these settings in the environment."""

    def build(**settings):
        for name, value in settings.items():
            monkeypatch.setenv(name, value)
        return standalone_definitions()

    return build


@pytest.fixture
def defs(small_world, deploy):
    return deploy(**small_world.env)


@pytest.fixture
def tick_instance(stored_instance):
    """The stored one, with no runs, and with both sending jobs' assets materialised."""
    stored_instance.run_storage.wipe()
    for job in ("create_configs", "update_configs"):
        materialise_idle(stored_instance, job)
    return stored_instance
