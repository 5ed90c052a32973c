"""The manual's example dialect, against a server that speaks only its format."""

import json
import shutil
import sys
from contextlib import closing
from pathlib import Path

import pytest

from plg_crawler_assets.domain.data_types import DATA_TYPES
from plg_crawler_assets_tests.support.plg import CONTRACT, HANG_UP, TOKEN, Call, FakePlg, Reply
from plg_crawler_assets_tests.support.world import CRAWL_ERROR, ERROR, World

EXAMPLE = CONTRACT.parent / "examples" / "acme_dialect.py"


class AcmePlg(FakePlg):
    def handle(self, call: Call):
        if call.headers.get("X-Api-Key") != TOKEN:
            return Reply(403, {"error": {"text": "who are you?"}})
        if not call.body:
            return Reply(200, {"result": {"items": self.failures, "more": False}})
        if "reference" in json.dumps(call.body):
            self.breaches.append("a reference was sent")
        items = [self._keep(call.body["kind"], item) for item in call.body["items"]]
        return self.fault(call) or Reply(200, {"result": {"items": items[::-1]}})

    def _keep(self, kind, item):
        if item["code"] == "bad":
            return {**item, "error": "no such code"}
        number = item["config_no"] or self.add_config()
        if number not in self.configs:
            return {**item, "error": "unknown config_no"}
        term = next(each.term_column for each in DATA_TYPES if each.name == kind)
        names = {"code": term, "code_type": "input_type", "mall": "mall_id", "enabled": "active"}
        names |= {"plan": "schedule_id", "rank": "schedule_priority"}
        self.configs[number] = {ours: item[theirs] for theirs, ours in names.items()}
        return {**item, "config_no": str(number)}


@pytest.fixture
def acme(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    shutil.copy(EXAMPLE, tmp_path)
    with AcmePlg() as plg, closing(World(f"sqlite:///{tmp_path}/console.db", plg)) as world:
        world.configure(PLG_DIALECT="acme_dialect:AcmeDialect")
        yield world.init()
    assert plg.breaches == []


def test_the_example_syncs_every_type_and_tells_rows_with_one_target_apart(acme, command):
    for data_type in DATA_TYPES:
        acme.add_many([1, 2], data_type)
    acme.add_many([3, 4, 5], keyword="same")
    acme.add(6, keyword="bad")
    assert command("sync", **acme.env).returncode == 0
    acme.edit(4, schedule_id=2)
    acme.edit(2, keyword="lost")
    del acme.plg.configs[acme.row(2).crawl_config_id]
    failed = {"config_no": acme.row(1).crawl_config_id, "at": "2099-01-01 00:00:00", "why": None}
    acme.plg.failures.append(failed)

    for _ in range(2):
        assert command("sync", **acme.env).returncode == 0

    assert (acme.having(sending_status=ERROR), acme.having(crawl_status=CRAWL_ERROR)) == ([6], [1])
    acme.assert_promise(but=[(DATA_TYPES[3], 6)])


def test_with_another_dialect_a_create_of_unknown_outcome_is_parked(acme):
    acme.add(1)
    acme.plg.next_calls(HANG_UP)

    assert acme.create().parked == 1
    assert (acme.create().rows, len(acme.plg.configs)) == (0, 1)


@pytest.mark.parametrize("method", ["key", "create_request"])
def test_a_dialect_that_raises_fails_the_pass_and_parks_nothing(acme, method):
    acme.add(1)
    setattr(acme.client.dialect, method, lambda *_: {}["mall"])

    report = acme.create()

    assert "PLG_DIALECT could not build a request (KeyError" in report.problem
    assert (report.unsent, acme.entry(1).open_requests) == (1, 0)


def test_the_check_passes_the_example_and_knows_when_resending_is_safe(acme, plg, command):
    done = command("check-dialect", "--live-mall-id=1", **acme.env)
    assert (done.returncode, "must be `hold`" in done.stdout) == (0, True), done.stdout
    assert [config["active"] for config in acme.plg.configs.values()] == [False] * 4

    unsafe = command("check-dialect", "--live-mall-id=1", **acme.env, PLG_UNKNOWN_CREATE="resend")
    assert unsafe.returncode == 1
    assert "`resend` is safe" in command("check-dialect", "--live-mall-id=1", **plg.env).stdout


@pytest.mark.parametrize(
    ("right", "wrong", "named"),
    [
        ('config["active"]', "True", "does not carry active"),
        ("term)", "term.strip())", "does not carry term exactly"),
        ('config.get("id")', 'float(config.get("id", 0))', "does not carry config_id"),
        ('"skip": offset', '"skip": 0', "the offset is not sent"),
        ('self.token or ""', '"built in"', "does not use PLG_API_TOKEN"),
        ('config["schedule_id"]', 'int(config["schedule_id"])', "raised TypeError"),
        ('json.loads(body)["result"]\n', '{"items": [], "more": False}\n', "should raise"),
        ('int(item["config_no"]))\n', 'item["config_no"])\n', "not a 64-bit integer"),
    ],
)
def test_the_check_finds_a_fault_in_a_dialect(acme, command, request, right, wrong, named):
    module = f"faulty_{request.node.callspec.indices['right']}"
    source = EXAMPLE.read_text()
    assert right in source
    Path(f"{module}.py").write_text(source.replace(right, wrong))
    settings = {**acme.env, "PLG_DIALECT": f"{module}:AcmeDialect"}

    done = command("check-dialect", "--live-mall-id=1", **settings)

    assert (done.returncode, named in done.stdout) == (1, True), done.stdout
