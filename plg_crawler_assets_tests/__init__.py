import pytest

pytest.register_assert_rewrite("plg_crawler_assets_tests.support")
