"""A commit to shards happens on all or on none, whatever dies and whenever."""

import contextlib
import itertools
import shutil
import signal
import threading
import time

import pytest

from support.shards import NAMES, ON_SERVERS, Relay
from support.sql import OpenSession, run, select
from support.warehouse import Exit, Warehouse, finish

pytestmark = ON_SERVERS

ROWS = 90
# Where the middle shard's conversation is cut, and whether the commit has been decided by then.
STEPS = [
    ("COPY ", True, False),
    ("PREPARE TRANSACTION", False, False),
    ("PREPARE TRANSACTION", True, False),
    ("COMMIT PREPARED", False, True),
    ("COMMIT PREPARED", True, True),
]


@pytest.fixture
def source(write):
    return write("a.csv", "id\nbad\n" + "".join(f"{n}\n" for n in range(ROWS)))


@pytest.fixture
def relay(warehouse, shards):
    with contextlib.closing(Relay(shards["north"])) as between:
        run(
            warehouse,
            f"""create or replace shard north connect to '{between.url}';
            create sharded table t (id int primary key) partition by consistent hash (id) partitions auto""",
        )
        yield between


def start(warehouse, source, **options):
    return warehouse.start_load(source, reject_limit=1, header=True, **options)


def check_settled(warehouse, shards, source):
    """Recovers, and gives whether the load had committed. The rejects and the history must agree with the shards."""
    warehouse.run("recover")
    found = shards.together("select id from main.t union all select -1 from pg_prepared_xacts")
    committed = bool(found)
    assert found == (sorted(map(str, range(ROWS))) if committed else [])
    assert warehouse.exists("t_rejects") == committed
    assert warehouse.load(source, reject_limit=1, header=True, dry_run=True)["files_skipped"] == committed
    assert [path for path in warehouse.stray_files() if "secrets" not in path.name] == []
    return committed


@pytest.mark.parametrize(("phrase", "answered", "decided"), STEPS)
def test_the_loader_is_killed(warehouse, shards, relay, source, phrase, answered, decided):
    started = []
    relay.arm(phrase, lambda: started[0].kill(), answered)
    started.append(start(warehouse, source))
    finish(started[0], -signal.SIGKILL)
    assert select(warehouse, "select count(*) from t") == [str(ROWS * decided)]
    assert check_settled(warehouse, shards, source) == decided


@pytest.mark.parametrize(("phrase", "answered", "decided"), STEPS)
def test_a_shard_is_killed(warehouse, shards, relay, source, phrase, answered, decided):
    relay.arm(phrase, shards["north"].crash, answered)
    try:
        result = finish(start(warehouse, source), None)
        if (phrase, answered) == STEPS[-1][:2]:
            assert result.returncode == Exit.OK
        else:
            # A shard that dies once it has prepared misses a commit that goes ahead.
            decided |= (phrase, answered) == STEPS[2][:2]
            assert result.returncode == (Exit.UNSURE if decided else Exit.IO)
            assert "the shard north" in result.stdout + result.stderr
            assert "start its server" in result.stdout + result.stderr
        if result.returncode == Exit.UNSURE:
            assert "the shard north" in warehouse.run("recover", expect=Exit.IO).stderr
    finally:
        shards["north"].start()
    assert check_settled(warehouse, shards, source) == decided


def test_a_prepare_that_arrives_after_recovery_leaves_nothing(warehouse, shards, relay, source):
    started, killed, recovered = [], threading.Event(), threading.Event()
    relay.arm("PREPARE TRANSACTION", lambda: (started[0].kill(), killed.set(), recovered.wait()))
    started.append(start(warehouse, source))
    finish(started[0], -signal.SIGKILL)
    warehouse.run("recover")
    assert shards.together("select pid from pg_stat_activity where application_name like 'calve-%'") == []
    recovered.set()
    assert relay.acted.wait(60)
    assert not check_settled(warehouse, shards, source)


def test_a_reader_sees_a_commit_that_one_shard_has_yet_to_hear_of(warehouse, shards, relay, source):
    seen = []
    relay.arm("COMMIT PREPARED", lambda: seen.extend(select(warehouse, "select count(*) from t")))
    finish(start(warehouse, source))
    assert seen == [str(ROWS)]


def test_a_reader_with_pending_rows_sees_no_half_of_a_commit(warehouse, shards, relay, source):
    session, seen = OpenSession(warehouse), []
    session.send("insert into t select -level from dual connect by level <= 30;")
    count = "select count(*) from t;"
    relay.arm("COMMIT PREPARED", lambda: seen.append(session.send(count)[-1]))
    finish(start(warehouse, source))
    rival = "insert into t select 100 + level from dual connect by level <= 50"
    relay.arm("TO STDOUT", lambda: run(warehouse, rival))
    seen.append(session.send(count)[-1])
    session.close()
    assert seen == [str(30 + ROWS), str(30 + ROWS + 50)]
    assert select(warehouse, count) == seen[1:]


def test_a_reader_and_a_truncation_do_not_deadlock(warehouse, shards, relay, source):
    finish(start(warehouse, source))
    readers = []

    def start_reading():
        readers.append(warehouse.start("sql", "select count(*) from t", output="csv"))
        while readers[0].poll() is None and not shards["east"].run("select 1 from pg_locks where not granted"):
            time.sleep(0.02)

    relay.arm("TRUNCATE", start_reading)
    run(warehouse, "truncate table t")
    assert finish(readers[0]).stdout.split()[-1] == "0"


def test_a_copy_made_during_a_commit_does_not_undo_it(warehouse, shards, relay, source, tmp_path):
    said = []

    def recover_a_copy():
        copy = Warehouse(shutil.copytree(warehouse.path, tmp_path / "copy"))
        said.append(copy.run("recover", expect=None).stderr)

    relay.arm("PREPARE TRANSACTION", recover_a_copy, answered=True)
    finish(start(warehouse, source))
    assert "belongs to the warehouse" in said[0]
    assert check_settled(warehouse, shards, source)


def test_the_loader_is_killed_at_each_file_call(warehouse, shards, relay, source, faults, request):
    run(warehouse, f"create or replace shard north connect to '{shards['north'].url()}'")
    faults.save()
    outcomes = []
    for at in itertools.count(1, request.config.getoption("--sweep-step")):
        status = finish(start(warehouse, source, env=faults.env("kill", at), threads=1), None).returncode
        outcomes.append(check_settled(warehouse, shards, source))
        if status == Exit.OK:
            break
        faults.restore()
        if outcomes[-1]:
            shards.each("truncate main.t")
    assert outcomes == sorted(outcomes)
    assert (outcomes[0], outcomes[-1]) == (False, True)


def test_an_interrupt_ends_a_wait_for_a_shard(warehouse, shards, relay, source):
    started, ended = [], threading.Event()
    relay.arm("COPY ", lambda: (started[0].send_signal(signal.SIGINT), ended.wait()))
    started.append(start(warehouse, source))
    assert finish(started[0], None).returncode in (Exit.INTERRUPTED, -signal.SIGINT)
    ended.set()
    assert not check_settled(warehouse, shards, source)


def test_a_misconfigured_shard_is_named_with_the_remedy(warehouse, shards, relay, source):
    def complaint(url):
        return warehouse.run("sql", f"create or replace shard west connect to '{url}'", expect=Exit.IO).stderr

    west = shards["west"]
    message = complaint(west.url().replace(west.password, "hunter2"))
    assert all(words in message for words in ("the shard west", "password authentication", "CREATE OR REPLACE SHARD"))
    assert "hunter2" not in message
    assert "a database that is the shard east" in complaint(shards["east"].url())
    west.run("create database latin encoding 'LATIN1' template template0")
    assert "ENCODING 'UTF8'" in complaint(west.url("latin"))
    assert "a database that is no shard" in complaint(west.url("template1"))
    west.run("drop database latin")

    west.crash()
    try:
        assert "the shard west" in warehouse.run("sql", "select count(*) from t", expect=Exit.IO).stderr
        west.start(max_prepared_transactions=0)
        for message in (complaint(west.url()), warehouse.refuse(source, header=True, reject_limit=1, expect=Exit.IO)):
            assert "the shard west cannot prepare transactions; set max_prepared_transactions" in message
    finally:
        west.crash()
        west.start()
    west.run("alter table main.t rename to away")
    assert "changed outside Calve" in warehouse.refuse(source, header=True, reject_limit=1, expect=Exit.IO)
    assert select(warehouse, "select shard_name from dba_shards") == [name.upper() for name in NAMES]
