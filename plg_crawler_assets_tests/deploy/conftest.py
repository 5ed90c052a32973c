import pytest

from plg_crawler_assets_tests.deploy.stack import running_redis
from plg_crawler_assets_tests.support.servers import find_program, missing


@pytest.fixture
def broker_url():
    program = find_program("redis-server") or missing("Redis", "apt-get install redis-server")
    with running_redis(program) as url:
        yield url
