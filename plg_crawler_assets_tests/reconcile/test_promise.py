"""Any mix of edits, passes, crashes, reply faults and drift ends with one right config a row."""

import shutil
import sqlite3
import sys
import tempfile
from contextlib import closing, suppress
from pathlib import Path

import pytest
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, rule, run_state_machine_as_test

from plg_crawler_assets.console_db.schema import ENTRIES
from plg_crawler_assets.domain.data_types import PRODUCT, REVIEWS
from plg_crawler_assets.domain.errors import SyncError
from plg_crawler_assets.domain.time import Backoff
from plg_crawler_assets_tests.support.dialect_servers import OrbitPlg
from plg_crawler_assets_tests.support.plg import HANG_UP, FakePlg, Reply
from plg_crawler_assets_tests.support.world import ERROR, NOT_SENT, World

TYPES = (PRODUCT, REVIEWS)
ROW_IDS = (1, 2, 3)
EDITS = st.tuples(
    st.sampled_from([PRODUCT, PRODUCT, REVIEWS]),
    st.sampled_from(ROW_IDS),
    st.sampled_from(
        [
            *({"input": text} for text in ("a", "A", "bad")),
            *({"status": code} for code in (0, 1)),
            *({"sending_status": code} for code in (NOT_SENT, ERROR)),
            {"crawl_config_id": None},
            "another config",
            "delete or add",
            "delete or add",
        ]
    ),
)
FAULTS = st.sampled_from(
    ["none", "lost", "lost", "late", "crash", "crash, not stored", "omit", 422, 429, 500, 401]
)
SCRIPTS = st.lists(st.tuples(st.lists(EDITS, max_size=2), FAULTS), max_size=3)
TAMPERINGS = st.tuples(
    st.integers(0, 11), st.sampled_from(["delete", "disable or enable", "edit", "duplicate"])
)


class Sync(RuleBasedStateMachine):
    server = FakePlg

    def __init__(self, new_database):
        super().__init__()
        self.plg = self.server().__enter__()
        self.plg.refuses = lambda config: "no" if config["input"] == "bad" else None
        self.world = World(new_database(), self.plg)
        self.world.configure(PLG_CONCURRENCY=1, PLG_BATCH_SIZE=2)
        # Requests never wait, and rows wait until `time_passes`.
        self.world.console.backoff = Backoff(3600)
        self.world.init()
        self.late = []
        for data_type in TYPES:
            self.world.add_many(ROW_IDS, data_type)

    @rule(edit=EDITS)
    def the_console_edits(self, edit):
        world, (data_type, row_id, change) = self.world, edit
        if row_id not in world.rows(data_type):
            world.add(row_id, data_type)
        elif change == "delete or add":
            world.delete(row_id, data_type=data_type)
        elif change == "another config":
            # Paused, since a config that no pass ever saw on a row is not ours to pause.
            world.edit(row_id, data_type, crawl_config_id=self.plg.add_config(active=False))
        else:
            world.edit(row_id, PRODUCT if "input" in change else data_type, **change)

    @rule(data_type=st.sampled_from(TYPES), script=SCRIPTS)
    def both_passes_run(self, data_type, script):
        """Each request meets the script's next edits and its next fault."""
        self.plg.next_calls(*(lambda call, step=step: self._meet(call, *step) for step in script))
        self.world.create(data_type)
        self.world.update(data_type)

    def _meet(self, call, edits, fault):
        for edit in edits:
            self.the_console_edits(edit)
        if isinstance(fault, int):
            return Reply(fault)
        if fault == "late":
            self.late.append(call)
            return Reply(504)
        if fault.startswith("crash"):
            # A sender that has lost its lease can write nothing more, just like a dead one.
            self.world.sql("UPDATE plg_sync_leases SET token = NULL, expires_at = NULL")
        if fault == "crash, not stored":
            return Reply(401)
        reply = self.plg.answer(call)
        if fault == "omit":
            reply.body["data"] = reply.body["data"][1:]
        return HANG_UP if fault == "lost" else reply

    @rule()
    def time_passes(self):
        while self.late:
            self.plg.answer(self.late.pop())
        self.world.pass_time(30 * 86_400)

    def teardown(self):
        try:
            if sys.exception() is None:
                self._check_once_the_faults_stop()
        finally:
            self.world.close()
            self.plg.__exit__()

    def _settle(self):
        self.world.sync(*TYPES)
        for _ in range(2):
            self.time_passes()
            self.world.sync(*TYPES)

    def _check_once_the_faults_stop(self):
        self.plg.next_calls()
        self.plg.refuses = lambda config: None
        self._settle()
        self.world.assert_promise(data_types=TYPES)
        self.time_passes()
        assert self.world.sync(*TYPES) == []
        assert self.plg.breaches == []


class SyncWithDrift(Sync):
    """Somebody also changes configs inside PLG, and audits repair them."""

    def __init__(self, new_database):
        super().__init__(new_database)
        self.plg.page_size = 2
        self.world.sync(*TYPES)

    @rule(tampering=TAMPERINGS)
    def plg_is_tampered_with(self, tampering):
        configs, (place, change) = self.plg.configs, tampering
        if not (ours := [key for key, config in configs.items() if "reference" in config]):
            return
        config_id = ours[place % len(ours)]
        if change == "delete":
            del configs[config_id]
        elif change == "duplicate":
            self.plg.add_config(**configs[config_id])
        elif change == "edit":
            configs[config_id] |= {"input": "edited in PLG", "schedule_id": place}
        else:
            configs[config_id]["active"] ^= True

    @rule(
        data_type=st.sampled_from(TYPES),
        script=st.lists(st.tuples(TAMPERINGS, st.lists(EDITS, max_size=1), FAULTS), max_size=4),
        allowed=st.booleans(),
    )
    def an_audit_repairs(self, data_type, script, allowed):
        """Each page of the list, and then each repair, meets the script's next step."""

        def meet(call, tampering, edits, fault):
            self.plg_is_tampered_with(tampering)
            return self._meet(call, edits, fault)

        self.plg.next_calls(*(lambda call, step=step: meet(call, *step) for step in script))
        with suppress(SyncError):
            self.world.audit(data_type, repair=True, allow_mass_change=allowed)

    def _settle(self):
        super()._settle()
        # Among three rows, what was done can well look like the wrong PLG.
        assert self.world.audit(*TYPES, repair=True, allow_mass_change=True).problems == []
        self.world.sync(*TYPES)

    def _check_once_the_faults_stop(self):
        super()._check_once_the_faults_stop()
        second = self.world.audit(*TYPES)
        assert (second.examples, second.problems) == ([], [])


class SyncThroughADialect(SyncWithDrift):
    """With OAuth tokens of two seconds, replies by position, and lists by cursor."""

    server = OrbitPlg


def run(new_database, examples, machine=Sync):
    options = settings(
        max_examples=examples,
        stateful_step_count=12,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
        report_multiple_bugs=False,
    )
    run_state_machine_as_test(lambda: machine(new_database), settings=options)


def new_sqlite(template):
    return f"sqlite:///{shutil.copy(template, Path(tempfile.mkdtemp(dir='.')).absolute())}"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "examples"),
    [
        ("sqlite", 12),
        ("postgres", 6),
        ("mariadb", 6),
        pytest.param("sqlite", 60, marks=pytest.mark.exhaustive),
    ],
)
@pytest.mark.parametrize(("machine", "share"), [(Sync, 1), (SyncWithDrift, 0.5)])
def test_the_promise_holds_once_the_faults_stop(
    request, initialised_file, kind, examples, machine, share
):
    examples = int(examples * share)
    if kind == "sqlite":
        run(lambda: new_sqlite(initialised_file), examples, machine)
    else:
        run(request.getfixturevalue(kind).new_database, examples, machine)


@pytest.mark.slow
def test_the_promise_holds_through_a_dialect(initialised_file):
    run(lambda: new_sqlite(initialised_file), 8, SyncThroughADialect)


# Triggers that make the ledger behave as it would if the pass had a fault.
PLANTED_FAULTS = {
    "no record that a request is out": [
        f"AFTER {change} ON {{ledger}} WHEN new.claim IS NOT NULL"
        " BEGIN UPDATE {ledger} SET open_requests = 0 WHERE row_id = new.row_id; END"
        for change in ("INSERT", "UPDATE OF claim")
    ],
    "current values stored in place of the sent ones": [
        "AFTER UPDATE OF acked_at ON {ledger} BEGIN UPDATE {ledger} SET acked_term ="
        f" coalesce((SELECT input FROM {PRODUCT.table} WHERE id = new.row_id), new.acked_term)"
        " WHERE row_id = new.row_id; END"
    ],
}


@pytest.mark.slow
@pytest.mark.exhaustive
@pytest.mark.parametrize("fault", PLANTED_FAULTS)
def test_the_machine_finds_a_planted_fault(monkeypatch, initialised_file, fault):
    def with_the_fault():
        url = new_sqlite(initialised_file)
        with closing(sqlite3.connect(url.removeprefix("sqlite:///"))) as database:
            for data_type in TYPES:
                ledger = ENTRIES[data_type].name
                for n, trigger in enumerate(PLANTED_FAULTS[fault]):
                    database.execute(f"CREATE TRIGGER {ledger}_{n} {trigger.format(ledger=ledger)}")
        return url

    # With no batch recorded ahead no threads race, so a seed finds the same fault at every replay.
    monkeypatch.setattr("plg_crawler_assets.reconcile.pipeline._RECORDED_BATCHES_A_WORKER", 1)
    monkeypatch.setattr("plg_crawler_assets.reconcile.pipeline._MAX_UNSTORED_ROWS", 0)

    with pytest.raises(AssertionError) as found:
        run(with_the_fault, 100)

    assert "assert_promise" in [entry.name for entry in found.traceback]
