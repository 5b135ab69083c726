"""Commits to REST and Glue catalogs: rivals, lost requests, killed writers, and tables that cannot commit at once."""

import http.client
import os
import signal
from urllib.parse import urlsplit

import pyarrow as pa
import pytest

from support import catalogs, layout
from support.catalogs import is_commit, on_both_kinds, on_glue, on_rest, pending
from support.proxy import Fault
from support.sql import OpenSession, run, select, stored
from support.warehouse import Exit, Warehouse, finish

pytestmark = pytest.mark.slow

ONE_TRY = {"AWS_MAX_ATTEMPTS": "1"}
TABLES = """alter session set default_catalog = lake;
    create table t (id int) partition by range (id)
      (partition low values less than (10), partition high values less than (99));
    create table staging (id int);
    insert into t values (1), (11); commit;
    insert into staging values (2), (3); commit;"""
EXCHANGE = "alter table t@lake exchange partition low with table staging@lake"


def ids(place, name="t"):
    return [row[0] for row in stored(place, name)]


def before_commit(lake, action, nth=1):
    """Runs the action once, while the Nth commit from now waits at the proxy."""
    seen = []

    def before(request):
        if is_commit(request):
            seen.append(request)
            if len(seen) == nth:
                action(request)

    lake.proxy.before = before


def kill_at_commit(warehouse, lake, text, nth, lands):
    def kill(request):
        process.kill()
        process.wait()
        request.fault = Fault.LOST_REPLY if lands else Fault.DROPPED

    before_commit(lake, kill, nth)
    process = warehouse.start("sql", text)
    finish(process, -signal.SIGKILL)
    lake.proxy.await_idle()


def rival(lake, tmp_path, name="rival"):
    """A warehouse as on another machine, which goes round the proxy."""
    other = Warehouse(tmp_path / name)
    catalogs.Lake(lake.kind, lake.url, lake.location).mount(other)
    return other


@on_both_kinds
@pytest.mark.parametrize(
    "fault",
    [
        Fault.LOST_REPLY,
        *(pytest.param(f, marks=catalogs.in_whole_run) for f in (Fault.DROPPED, Fault.GATEWAY_TIMEOUT, Fault.TOO_MANY)),
    ],
)
def test_each_kind_of_commit_lands_once_whatever_becomes_of_its_request(warehouse, lake, fault):
    session = OpenSession(warehouse, catalog="lake")
    for text in ["create table s as select 1 as id from dual", "insert into s values (2); commit", "rename s to t"]:
        lake.proxy.fail(1, fault, matching=is_commit)
        session.send(text + ";")
        assert lake.proxy.fired
    assert (lake.names(), ids(lake)) == (["main.t"], [1, 2])
    lake.assert_tidy(warehouse)
    lake.proxy.fail(1, fault, matching=is_commit)
    session.send("drop table t purge;")
    session.close()
    assert (lake.names(), lake.files()) == ([], set())


@on_both_kinds
def test_a_fenced_request_cannot_land_late(warehouse, lake):
    run(warehouse, "create table t@lake as select 1 as id from dual")
    lake.proxy.reset()
    kill_at_commit(warehouse, lake, "insert into t@lake values (2)", 1, lands=False)
    (lost,) = filter(is_commit, lake.proxy.requests)
    assert pending(warehouse) == [("t", "sent")]
    warehouse.run("recover")
    late = http.client.HTTPConnection(urlsplit(lake.url).netloc)
    late.request(lost.method, lost.path, lost.body, dict(lost.headers))
    assert (b"ConcurrentModification" if lake.kind == "glue" else b"CommitFailed") in late.getresponse().read()
    late.close()
    assert ids(lake) == [1]
    lake.assert_tidy(warehouse)


@on_both_kinds
def test_nothing_is_removed_while_the_outcome_is_unknown(warehouse, lake, write):
    run(warehouse, "create table t@lake (id int)")
    source, down = write("a.csv", "id\n1\n"), []
    lake.proxy.before = lambda r: (
        setattr(r, "fault", Fault.ERROR if down else down.append(1) or Fault.LOST_REPLY)
        if down or is_commit(r)
        else None
    )
    warehouse.run("load", source, into="t@lake", expect=Exit.UNSURE, env=ONE_TRY)
    files = lake.files()
    warehouse.run("recover", expect=Exit.IO, env=ONE_TRY)
    assert "under way or was cut short" in warehouse.run("unmount", "lake", expect=Exit.CONFLICT, env=ONE_TRY).stderr
    assert (lake.files(), pending(warehouse)) == (files, [("t", "sent")])
    lake.proxy.before = None
    assert warehouse.load(source, into="t@lake")["files_skipped"] == 1
    assert ids(lake) == [1]
    lake.assert_tidy(warehouse)


@on_both_kinds
@pytest.mark.parametrize("body", [b"<html>Sign in</html>", b'{"error": {"type": "Busy"}, "__type": "Busy"}'])
def test_a_200_that_is_not_the_catalogs_word_commits_nothing(warehouse, lake, body):
    run(warehouse, "create table t@lake (id int)")
    answers = []
    lake.server.intercept = lambda _: answers and answers.pop()
    for text in ["insert into t@lake values (1)", "alter table t@lake add check (id < 9)"]:
        before_commit(lake, lambda _: answers.append((200, body)))
        run(warehouse, text)
    assert ids(lake) == [1]
    warehouse.run("sql", "insert into t@lake values (9)", expect=Exit.BAD_DATA)
    lake.assert_tidy(warehouse)


@on_rest
@pytest.mark.parametrize("body", [b"404 page not found", b'{"error": {"type": "NoSuchWarehouseException"}}'])
def test_a_gateways_404_does_not_mean_that_a_table_is_gone(warehouse, lake, body):
    run(warehouse, "create table t@lake as select 1 as id from dual")
    kill_at_commit(warehouse, lake, "drop table t@lake purge", 1, lands=False)
    lake.server.intercept = lambda handler: "/config" not in handler.path and (404, body)
    warehouse.run("recover", expect=Exit.IO)
    del lake.server.intercept
    warehouse.run("recover")
    assert ids(lake) == [1]
    lake.assert_tidy(warehouse)


@on_rest
def test_a_renamed_table_that_is_out_of_reach_is_not_taken_for_dropped(warehouse, lake):
    run(warehouse, "create table t@lake as select 1 as id from dual; create table secret@lake (id int);")
    kill_at_commit(warehouse, lake, "drop table t@lake purge", 1, lands=False)
    lake.server.rename(("main", "t"), ("main", "u"))
    answers = {"secret": (403, b""), "u": (500, b"")}
    lake.server.intercept = lambda handler: answers.get(handler.path.rpartition("/")[2])
    warehouse.run("recover", expect=Exit.IO, env=ONE_TRY)
    del answers["u"]
    warehouse.run("recover")
    assert (ids(lake, "u"), pending(warehouse)) == ([1], [])


@on_rest
def test_a_commit_to_another_branch_is_a_rival(warehouse, lake):
    run(warehouse, "create table t@lake as select 1 as id from dual")
    table = lake.table()
    table.manage_snapshots().create_branch(table.current_snapshot().snapshot_id, "audit").commit()
    before_commit(lake, lambda _: table.append(pa.table({"id": [7]}, table.schema().as_arrow()), branch="audit"))
    run(warehouse, "insert into t@lake values (2)")
    assert ids(lake) == [1, 2]


@on_glue
def test_the_table_behind_a_resource_link_is_not_purged(warehouse, lake):
    run(warehouse, "create table t@lake as select 1 as id from dual")
    respond = lake.server.respond

    def as_link(headers, request):
        status, answer = respond(headers, request)
        answer.get("Table", {})["TargetTable"] = {"CatalogId": "1", "DatabaseName": "theirs", "Name": "t"}
        return status, answer

    lake.server.respond = as_link
    for text in ["drop table t@lake purge", "alter table t@lake rename to u"]:
        assert "resource link" in warehouse.run("sql", text, expect=Exit.USAGE).stderr
    assert ids(lake) == [1]
    lake.assert_tidy(warehouse)


@on_rest
def test_a_refusal_leaves_nothing(warehouse, lake):
    run(warehouse, "create table t@lake (id int)")
    for text in ["insert into t@lake values (1)", "create table u@lake as select 1 as id from dual"]:
        lake.proxy.fail(1, Fault.DENIED, matching=is_commit)
        assert "answers 403" in warehouse.run("sql", text, expect=Exit.IO).stderr
    assert (lake.names(), ids(lake)) == (["main.t"], [])
    lake.assert_tidy(warehouse)


@on_rest
def test_a_commit_that_expiry_and_a_rename_have_hidden_keeps_its_files(warehouse, lake):
    run(warehouse, "create table t@lake (id int)")
    kill_at_commit(warehouse, lake, "insert into t@lake values (1)", 1, lands=True)
    table = lake.table()
    hidden = table.current_snapshot().snapshot_id
    table.append(pa.table({"id": [2]}, table.schema().as_arrow()))
    table.maintenance.expire_snapshots().by_id(hidden).commit()
    lake.server.rename(("main", "t"), ("main", "u"))
    warehouse.run("recover")
    assert (ids(lake, "u"), pending(warehouse)) == ([1, 2], [])


@on_both_kinds
def test_every_retry_rechecks(warehouse, lake, tmp_path, write):
    other = rival(lake, tmp_path)
    run(warehouse, "create table t@lake (id int primary key)")

    def race(ours, theirs, expect):
        before_commit(lake, lambda _: run(other, theirs))
        return warehouse.run("sql", ours, expect=expect).stderr

    race("insert into t@lake values (1)", "insert into t@lake values (2)", Exit.OK)
    race("insert into t@lake values (3)", "insert into t@lake values (3)", Exit.CONFLICT)
    race("update t@lake set id = 4 where id = 1", "delete from t@lake where id = 1", Exit.CONFLICT)
    # Only a property changes, for which REST has no condition.
    race("insert into t@lake values (50)", "alter table t@lake add check (id < 9)", Exit.CONFLICT)
    source = write("a.csv", "id\n5\n")
    before_commit(lake, lambda _: other.load(source, into="t@lake"))
    assert warehouse.load(source, into="t@lake")["files_skipped"] == 1
    assert ids(lake) == [2, 3, 5]
    lake.assert_tidy(warehouse)


@on_glue
@pytest.mark.parametrize(
    ("nth", "lands", "target", "staging"),
    [
        (1, False, [1, 11], [2, 3, 4]),
        (1, True, [2, 3, 11], [1, 4]),
        (2, False, [2, 3, 11], [1, 4]),
        (2, True, [2, 3, 11], [1, 4]),
    ],
)
def test_an_exchange_rolls_forward(warehouse, lake, tmp_path, nth, lands, target, staging):
    run(warehouse, TABLES)
    kill_at_commit(warehouse, lake, EXCHANGE, nth, lands)
    run(rival(lake, tmp_path), "insert into staging@lake values (4)")
    warehouse.run("recover")
    assert (ids(lake), ids(lake, "staging")) == (target, staging)
    lake.assert_tidy(warehouse)


@on_glue
def test_a_sweep_elsewhere_spares_the_rows_that_a_dead_writer_still_owes(warehouse, lake, tmp_path):
    run(warehouse, TABLES)
    kill_at_commit(warehouse, lake, EXCHANGE, 2, lands=False)
    for location in lake.files():
        os.utime(layout.local(location), (1, 1))
    rival(lake, tmp_path).run("maintain", "staging@lake", sweep_orphans=True)
    warehouse.run("recover")
    assert (ids(lake), ids(lake, "staging")) == ([2, 3, 11], [1])
    lake.assert_tidy(warehouse)


@on_glue
def test_an_exchange_that_is_run_again_finishes_the_first(warehouse, lake):
    run(warehouse, TABLES)
    kill_at_commit(warehouse, lake, EXCHANGE, 2, lands=False)
    assert (ids(lake), ids(lake, "staging")) == ([2, 3, 11], [2, 3])
    run(warehouse, EXCHANGE)
    assert (ids(lake), ids(lake, "staging")) == ([1, 11], [2, 3])
    lake.assert_tidy(warehouse)


@on_glue
def test_an_exchange_is_finished_though_the_staging_table_gains_rows(warehouse, lake, tmp_path):
    run(warehouse, TABLES)
    other = rival(lake, tmp_path)
    before_commit(lake, lambda _: run(other, "insert into staging@lake values (4)"))
    run(warehouse, EXCHANGE)
    assert (ids(lake), ids(lake, "staging")) == ([2, 3, 11], [1, 4])
    lake.assert_tidy(warehouse)


@on_rest
def test_a_catalog_with_transactions_commits_its_tables_at_once(warehouse, lake):
    run(warehouse, TABLES + "create table parent (id int primary key); create table child (id references parent);")
    lake.proxy.reset()
    run(
        warehouse,
        f"{EXCHANGE}; delete from t where id = 2; update staging set id = 5; insert into parent values (1);",
        catalog="lake",
    )
    assert [r.path.rpartition("/")[2] for r in lake.proxy.requests if is_commit(r)] == ["commit", "commit"]
    assert (ids(lake), ids(lake, "staging")) == ([3, 11], [5])
    before_commit(lake, lambda _: lake.table("parent").delete())
    warehouse.run("sql", "insert into child@lake values (1)", expect=Exit.CONFLICT)
    assert ids(lake, "child") == []


@on_both_kinds
def test_what_cannot_roll_forward_is_refused_before_anything_commits(warehouse, lake):
    lake.server.transactions = False
    run(warehouse, TABLES + "create table parent (id int primary key);")
    lake.proxy.reset()

    def refused(text):
        return warehouse.run("sql", text, catalog="lake", expect=Exit.USAGE).stderr

    assert "COMMIT after each table" in refused("delete from t where id = 1; update staging set id = 5 where id = 2;")
    assert "RELY DISABLE" in refused("create table child (id references parent)")
    assert not any(map(is_commit, lake.proxy.requests))
    run(warehouse, "create table child (id references parent rely disable); drop table child purge;", catalog="lake")
    lake.assert_tidy(warehouse)


@on_rest
@pytest.mark.parametrize(
    ("change", "lands", "own", "theirs"),
    [
        ("insert into t@lake values (2)", False, [2], [1, 2]),  # the warehouse's own table decides
        ("update t@lake set id = 2", False, [], [1]),
        ("update t@lake set id = 2", True, [2], [2]),
    ],
)
def test_appends_roll_forward_across_catalogs(warehouse, lake, change, lands, own, theirs):
    run(warehouse, "create table t (id int); create table t@lake as select 1 as id from dual;")
    kill_at_commit(warehouse, lake, f"insert into t values (2); {change}; commit;", 1, lands)
    warehouse.run("recover")
    assert (ids(warehouse), ids(lake), warehouse.stray_files()) == (own, theirs, set())
    lake.assert_tidy(warehouse)


@on_glue
def test_rejects_commit_first_and_keep_their_files_in_a_shared_folder(warehouse, lake, write):
    columns = 'load_id string, source string, line long, column_name string, reason string, "raw" binary'
    place = f"storage location '{lake.location}/shared'"
    run(
        warehouse,
        f"create iceberg table t (id int) {place}; create iceberg table t_rejects ({columns}) {place};",
        catalog="lake",
    )
    source = write("a.csv", "id\n1\nx\n")
    lake.proxy.fail(2, Fault.DENIED, matching=is_commit)
    warehouse.run("load", source, into="t@lake", reject_limit=1, expect=Exit.IO)
    assert (ids(lake), len(stored(lake, "t_rejects"))) == ([], 1)
    report = warehouse.load(source, into="t@lake", reject_limit=1)
    assert (ids(lake), ids(lake, "t_rejects").count(report["load_id"])) == ([1], 1)
    lake.assert_tidy(warehouse)


@on_both_kinds
@pytest.mark.parametrize("lands", [False, True])
def test_recovery_finishes_a_creation_with_its_dictionary(warehouse, lake, lands):
    kill_at_commit(warehouse, lake, "create table t@lake (id int generated always as identity, n int)", 1, lands)
    warehouse.run("recover")
    assert select(warehouse, "insert into t@lake (n) values (5); select id from t@lake;") == ["1"]
    lake.assert_tidy(warehouse)


@on_glue
@pytest.mark.parametrize("nth", [1, 2])
def test_recovery_finishes_a_rename_in_glue(warehouse, lake, moto, nth):
    run(warehouse, "create table s@lake as select 1 as id from dual")
    kill_at_commit(warehouse, lake, "alter table s@lake rename to t", nth, lands=True)
    warehouse.run("recover")
    assert [entry["Name"] for entry in moto.client("glue").get_tables(DatabaseName="main")["TableList"]] == ["t"]
    assert ids(lake) == [1]


@on_glue
def test_a_rename_in_glue_loses_no_commit_to_the_old_name(warehouse, lake, tmp_path):
    run(warehouse, "create table s@lake as select 1 as id from dual")
    other = rival(lake, tmp_path)
    before_commit(lake, lambda _: run(other, "insert into s@lake values (2)"), nth=2)
    run(warehouse, "alter table s@lake rename to t")
    assert (lake.names(), ids(lake)) == (["main.t"], [1, 2])


@on_both_kinds
def test_old_snapshots_expire(warehouse, lake):
    run(warehouse, "create table t@lake (id int)")
    brief = {"calve.expire.max-snapshots": 2, "history.expire.min-snapshots-to-keep": 1}
    lake.table().transaction().set_properties(brief | {"write.metadata.previous-versions-max": 2}).commit_transaction()
    run(warehouse, "insert into t values (0); commit;" + "update t set id = id + 1; commit;" * 4, catalog="lake")
    assert (ids(lake), len(lake.table().snapshots())) == ([4], 2)
    lake.assert_tidy(warehouse)
