"""A kill, a full disk or Ctrl-C at any file call leaves the tables as before or as after, and a rerun mends all."""

import bisect
import gzip
import re
import signal
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest

from support import layout
from support.faults import build_shim
from support.paths import is_sanitized
from support.warehouse import Exit, Warehouse, finish, start

KINDS = ["kill", "interrupt", "full-once", "full"]
QUICK_STEP = 19
TABLES = ["t", "t_rejects"]


@dataclass
class Load:
    source: object
    options: dict
    new_ids: list
    new_rejects: list


def lines(ids):
    return "id,part\n" + "".join(f"{i},{i % 3}\n" for i in ids)


def first_load(warehouse, write):
    return Load(write("a.csv", lines(range(6))), {"partition_by": "part"}, list(range(6)), [])


def append_with_rejects(warehouse, write):
    warehouse.load(write("a.csv", lines(range(3))), partition_by="part")
    return Load(write("b.csv", lines([3, 4]) + "five,2\n"), {"reject_limit": 1}, [3, 4], [b"five,2"])


def commit_that_trims(warehouse, write):
    """This commit drops a metadata file from the log, merges manifests and expires snapshots."""
    for number in range(16):
        warehouse.load(write(f"{number}.csv", lines([number])))
    with warehouse.table().transaction() as change:
        change.set_properties(
            {
                "history.expire.max-snapshot-age-ms": "1",
                "history.expire.min-snapshots-to-keep": "1",
            }
        )
    return Load(write("last.csv", lines([16])), {}, [16], [])


def contents(warehouse):
    """The ids in the table and the raw text of its rejects; None for a table that does not exist."""
    return [
        sorted(warehouse.read(name)[column].to_pylist()) if warehouse.exists(name) else None
        for name, column in zip(TABLES, ["id", "raw"], strict=True)
    ]


def allowed_endings(kind):
    """For each exit status, whether the load may have landed."""
    if kind == "kill":
        return {-signal.SIGKILL: {False, True}, Exit.OK: {True}}
    if kind == "interrupt":
        return {Exit.INTERRUPTED: {False}, -signal.SIGINT: {False}, Exit.OK: {True}}
    return {Exit.IO: {False}, Exit.UNSURE: {False, True}, Exit.OK: {True}}


@pytest.mark.parametrize("thorough", [False, pytest.param(True, marks=pytest.mark.slow)], ids=["some", "all"])
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("scenario", [first_load, append_with_rejects, commit_that_trims])
def test_sweep(warehouse, write, faults, pytestconfig, scenario, kind, thorough):
    load = scenario(warehouse, write)
    before = contents(warehouse)
    after = [(before[0] or []) + load.new_ids, load.new_rejects or None]
    faults.save()
    warehouse.load(load.source, **load.options, env=faults.env())
    assert contents(warehouse) == after
    step = pytestconfig.getoption("sweep_step") if thorough else QUICK_STEP
    calls = faults.calls()
    assert len(calls) > QUICK_STEP

    for at in range(1 + KINDS.index(kind) * step // len(KINDS), len(calls) + 1, step):
        faults.restore()
        result = finish(warehouse.start_load(load.source, **load.options, env=faults.env(kind, at)), expect=None)
        print(f"call {at}, about {calls[at - 1]}: exit status {result.returncode} {result.stderr}")
        found = contents(warehouse)
        assert found in (before, after)
        assert (found == after) in allowed_endings(kind).get(result.returncode, {})
        if kind in ("interrupt", "full-once") and result.returncode in (Exit.INTERRUPTED, Exit.IO):
            assert warehouse.stray_files() == set()

        report = warehouse.load(load.source, **load.options)
        assert report["files_skipped"] == (found == after)
        assert contents(warehouse) == after
        assert warehouse.stray_files() == set()


def test_the_trimming_scenario_does_trim(warehouse, write):
    load = commit_that_trims(warehouse, write)
    before = layout.stored_files(warehouse.path)
    warehouse.load(load.source)
    assert {path.suffix for path in before - layout.stored_files(warehouse.path)} >= {".json", ".avro"}
    assert len(layout.manifests_of(warehouse.metadata()["snapshots"][-1])) < 5


def is_durable(path, calls):
    """Synced after its last write, and each folder that gained a name on the way to it synced after that."""

    def synced_after(call, changed, synced):
        last = max((n for n, entry in enumerate(calls) if entry == (call, changed)), default=None)
        return last is None or any(entry == ("sync", synced) or entry[0] == "sync-all" for entry in calls[last:])

    named = [path, *path.parents[:3]]
    return synced_after("write", path, path) and all(synced_after("create", p, p.parent) for p in named)


@pytest.mark.parametrize("scenario", [first_load, append_with_rejects])
def test_files_are_durable_before_the_swap_and_the_swap_before_success(warehouse, write, faults, scenario):
    load = scenario(warehouse, write)
    before = contents(warehouse)
    faults.save()
    warehouse.load(load.source, **load.options, threads=1, env=faults.env())
    whole_run = faults.calls()

    def lands_though_killed(at):
        faults.restore()
        finish(warehouse.start_load(load.source, **load.options, threads=1, env=faults.env("kill", at)), expect=None)
        return contents(warehouse) != before

    swap = bisect.bisect(range(len(whole_run) + 1), False, lo=1, key=lands_though_killed)
    assert lands_though_killed(swap)
    done = faults.calls()[:-1]
    reached = {f for path in layout.catalog_entries(warehouse.path).values() for f in layout.reachable_files(path)}
    assert {path.suffix for call, path in done if call == "write" and path in reached} >= {".parquet", ".avro", ".json"}
    assert [path for path in reached if not is_durable(path, done)] == []
    assert any(call == "sync" and path.name.startswith("catalog.db") for call, path in whole_run[swap - 1 :])


@pytest.mark.parametrize("spelling", ["warehouse", "link"])
def test_recover_removes_all_that_a_killed_load_left_and_no_more(warehouse, write, faults, tmp_path, spelling):
    (tmp_path / "link").symlink_to(warehouse.path)
    warehouse.load(write("a.csv", lines([1])))
    source, before = write("b.csv", lines([2])), warehouse.state()
    with faults.paused(lambda env: warehouse.start_load(source, threads=1, env=env), "create", ".avro") as load:
        load.kill()
    finish(load, expect=-signal.SIGKILL)
    assert warehouse.stray_files()
    Warehouse(tmp_path / spelling).run("recover")
    assert warehouse.state() == before


def test_recover_spares_a_load_that_waits_before_its_commit(warehouse, write, faults):
    source = write("a.csv", lines([1]))
    with faults.paused(lambda env: warehouse.start_load(source, threads=1, env=env), "write", ".parquet") as load:
        warehouse.run("recover")
    finish(load)
    assert warehouse.rows() == [(1, 1)]


@pytest.mark.threads
def test_a_disk_that_fills_during_a_spill_leaves_nothing_behind(warehouse, write, faults):
    source = write("a.parquet", pa.table({"id": np.random.default_rng(1).integers(0, 2**63, 3_000_000)}))
    options = {"cluster_by": "id", "memory": "32MB", "threads": 2}
    faults.save()
    warehouse.load(source, **options, env=faults.env())
    spills = [n for n, (call, path) in enumerate(faults.calls(), 1) if call == "write" and layout.is_spill_file(path)]
    faults.restore()
    message = warehouse.refuse(source, **options, expect=Exit.IO, env=faults.env("full-once", spills[len(spills) // 2]))
    assert "No space left" in message


def whole_file(kind, write):
    text = lines(range(1, 50_000)).encode()
    if kind == "parquet":
        return write("whole", pa.table({"id": range(1, 50_000), "part": [0] * 49_999})).read_bytes()
    return gzip.compress(text, 1) if kind == "csv.gz" else pa.compress(text, "zstd", asbytes=True)


@pytest.mark.parametrize("kind", ["parquet", "csv.gz", "csv.zst"])
def test_a_truncated_file_fails_whatever_the_reject_limit(warehouse, write, kind):
    warehouse.load(write("a.csv", lines([0])), columns="id BIGINT, part BIGINT")
    whole = whole_file(kind, write)
    for size in [5, len(whole) // 2, len(whole) - 9, len(whole) - 1]:
        assert f"b.{kind}" in warehouse.refuse(write(f"b.{kind}", whole[:size]), reject_limit="unlimited")
    warehouse.load(write(f"b.{kind}", whole))
    assert sorted(warehouse.read()["id"].to_pylist()) == list(range(50_000))
    assert warehouse.stray_files() == set()


@pytest.mark.parametrize("log", ["left", "checkpointed"])
def test_a_rerun_frees_the_disk_that_a_killed_load_has_filled(warehouse, write, faults, log):
    warehouse.path.mkdir()
    script = f"mount -t tmpfs -o size=8m none '{warehouse.path}' && echo mounted && exec cat"
    with start(["unshare", "--map-root-user", "--mount", "sh", "-c", script]) as holder:
        if not holder.stdout.readline():
            pytest.skip("this user cannot mount a small file system")
        inside = ["nsenter", f"--target={holder.pid}", "--user", "--mount", "--preserve-credentials"]
        disk = Path(f"/proc/{holder.pid}/root{warehouse.path}")
        source = write("a.parquet", pa.table({"id": np.random.default_rng(1).integers(0, 2**63, 100_000)}))
        options = {"wrapper": inside, "threads": 1}
        warehouse.load(write("first.csv", "id\n1\n"), **options)
        warehouse.load(source, **options, env=faults.env())
        at = next(n for n, (_, path) in enumerate(faults.calls(), 1) if path.suffix == ".avro")
        finish(warehouse.start_load(source, force=True, **options, env=faults.env("kill", at)), -signal.SIGKILL)
        if log == "checkpointed":
            warehouse.run("inspect", "t", **options)
        with pytest.raises(OSError, match="No space"):
            (disk / "filler").write_bytes(bytes(8 << 20))
        assert warehouse.load(write("b.csv", "id\n2\n"), **options)["rows_loaded"] == 1
        assert (disk / "catalog.reserve").exists()


def description(warehouse, name):
    """The table's metadata, less what differs from run to run."""
    text = warehouse.metadata_path(name).read_text()
    return re.sub(r'[0-9a-f-]{36,}|\d{10,}|size":"\d+', "", text)


@pytest.mark.skipif(is_sanitized(), reason="a sanitizer has its own allocator")
@pytest.mark.parametrize("step", [211, pytest.param(13, marks=pytest.mark.slow)])
@pytest.mark.parametrize("lasting", [{}, {"FAULT_LASTING": "1"}], ids=["once", "lasting"])
def test_a_failed_allocation_fails_the_load_or_changes_nothing_about_it(
    warehouse, write, faults, tmp_path, lasting, step
):
    load = append_with_rejects(warehouse, write)
    before = contents(warehouse)
    faults.save()

    def run(**env):
        faults.restore()
        return finish(warehouse.start_load(load.source, **load.options, threads=1, env=preload | env), expect=None)

    preload = {"LD_PRELOAD": str(build_shim(tmp_path, "no_memory"))}
    allocations = int(run().stderr)
    after = contents(warehouse), [description(warehouse, name) for name in TABLES]
    for at in range(1, allocations, step):
        result = run(FAULT_AT=str(at), **lasting)
        print(f"allocation {at}: exit status {result.returncode} {result.stderr}")
        assert result.returncode in (Exit.OK, Exit.MEMORY, Exit.IO, Exit.UNSURE)
        if result.returncode == Exit.OK:
            assert (contents(warehouse), [description(warehouse, name) for name in TABLES]) == after
        elif result.returncode != Exit.UNSURE:
            assert contents(warehouse) == before
