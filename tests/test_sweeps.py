"""Fails every allocation, file call and HTTP request of a write in turn, and kills writers at seeded points.

Each time, after recovery, the tables are as before or as after, in keeping with the exit status; every file that they
need is there, and no other; and the ledger is empty. `make test-faults` runs it whole, and the rest take a slice.
"""

import contextlib
import random
import signal
import subprocess
import tempfile
import time
import zlib
from dataclasses import dataclass
from pathlib import Path

import pytest

from support import sites, tiny_s3
from support.catalogs import is_commit, stand_in
from support.faults import build_shim
from support.paths import is_sanitized
from support.proxy import Fault, Proxy
from support.servers import Store
from support.warehouse import Exit, finish

KILLS = {"local": 110, "s3": 30, "rest": 30, "glue": 30}  # for each of five scenarios
REMOTE = ["s3", "rest", "glue"]
PARTS = 10  # of a whole sweep of allocations, so that cores can share it
REJECTS = {"t_rejects": [b"four,0"]}
FAILURES = {Exit.IO, Exit.MEMORY}


@dataclass
class Scenario:
    setup: str
    command: list
    before: dict
    after: dict


def rows(*ids):
    return [(i, i % 2) for i in ids]


def inserts(table, *portions):
    selects = (" union all ".join(f"select {i}, {i % 2} from dual" for i in ids) for ids in portions)
    return "".join(f"insert into {table} {select}; commit;" for select in selects)


def shared_table(site, name="t"):
    """In a location that it shares with another table and with the user's files."""
    return (
        f"create iceberg table {name}{site.within} (id int, part int) storage location '{site.shared}' "
        "partition by (identity(part));"
    )


def load(site):
    t = f"t{site.within}"
    command = ["load", f"{site.shared}/data/source.csv", "--into", t, "--reject-limit=1", "--json"]
    after = {"t": rows(0, 1, 2, 3)} | REJECTS
    return Scenario(shared_table(site) + inserts(t, [0]), command, {"t": rows(0)}, after)


def update(site):
    t = f"t{site.within}"
    setup = shared_table(site) + inserts(t, [0, 1, 2]) + f"create index i on {t} (id);"
    command = ["sql", f"update {t} set id = 4 where id = 2"]
    return Scenario(setup, command, {"t": rows(0, 1, 2)}, {"t": rows(0, 1, 4)})


def exchange(site):
    t, s = f"t{site.within}", f"s{site.within}"
    setup = f"""create table {t} (id number(9), part number(9)) partition by list (part)
        (partition even values (0), partition odd values (1));
        create table {s} for exchange with table {t}; {inserts(t, [0, 1])} {inserts(s, [3, 5])}"""
    command = ["sql", f"alter table {t} exchange partition odd with table {s}"]
    return Scenario(setup, command, {"t": rows(0, 1), "s": rows(3, 5)}, {"t": rows(0, 3, 5), "s": rows(1)})


def compaction(site):
    t = f"t{site.within}"
    command = ["maintain", t, "--compact", "--keep-snapshots=1"]
    return Scenario(shared_table(site) + inserts(t, [0], [2]), command, {"t": rows(0, 2)}, {"t": rows(0, 2)})


def purge(site):
    t, u = f"t{site.within}", f"u{site.within}"
    setup = shared_table(site) + inserts(t, [0, 1], [2]) + shared_table(site, "u") + inserts(u, [9])
    command = ["sql", f"drop iceberg table {t} purge"]
    return Scenario(setup, command, {"t": rows(0, 1, 2), "u": rows(9)}, {"u": rows(9)})


class Sweep:
    def __init__(self, site, scenario, shim, share, seed):
        self.site, self.scenario, self.share, self.random = site, scenario, share, random.Random(seed)
        self.log = site.folder.with_name("calls.log")
        self.shim = {"LD_PRELOAD": str(shim), "FAULT_FOLDER": str(site.folder), "FAULT_LOG": str(self.log)}
        self.shim["FAULT_HASTE"] = "1"
        self.failures = []
        site.prepare()
        site.warehouse.run("sql", stdin=scenario.setup.encode())
        source = f"{site.shared}/data/source.csv"
        site.write(source, b"id,part\n1,1\n2,0\n3,1\nfour,0\n")
        self.bystanders = {source, *(file for file in site.files() if file.endswith("/secrets.json"))}
        site.save()
        assert site.rows_if_tidy(site.saved, self.bystanders) == scenario.before

    def start(self, env=None, threads=1, words=None):
        return self.site.warehouse.start(*(words or self.scenario.command), threads=threads, env=env)

    def rehearse(self, env):
        result = finish(self.start(env))
        assert self.site.state() != self.site.saved
        self.judge(result, "no fault")
        self.conclude()
        return result

    def count_calls(self, **env):
        self.rehearse(self.shim | env)
        return self.log.read_text().splitlines()

    def list_requests(self):
        self.site.proxy.reset()
        result = finish(self.start())
        requests = list(self.site.proxy.requests)
        self.judge(result, "no fault")
        return requests

    def choose(self, count):
        """All of the numbers from 1, or a seeded few."""
        assert count > 5
        return sorted(self.random.sample(range(1, count + 1), min(self.share or count, count)))

    def judge(self, result, what, recover=("recover",)):
        site, status = self.site, result.returncode
        state = site.state()
        try:
            if state.pending:
                site.warehouse.run(*recover)
                state = site.state()
            found = self.scenario.before if state == site.saved else site.rows_if_tidy(state, self.bystanders)
            if not site.commits_at_once and found == self.scenario.before | REJECTS:
                found = self.scenario.before  # rejects go first there, and tell their load by its id
            if status in (-signal.SIGKILL, Exit.UNSURE):
                assert found in (self.scenario.before, self.scenario.after)
            else:
                assert status == Exit.OK or status in FAILURES
                assert found == (self.scenario.after if status == Exit.OK else self.scenario.before)
            if self.scenario.command[0] == "load" and found == self.scenario.after and status != Exit.OK:
                assert '"files_skipped": 1' in finish(self.start()).stdout
                state = site.state()
        except (AssertionError, KeyError, FileNotFoundError) as error:
            self.failures.append(f"After {what}, the exit status was {status}: {result.stderr}{error!r}")
            state = site.state()
        site.restore(state)

    def conclude(self):
        assert not self.failures, "\n".join([f"{len(self.failures)} faults ended badly.", *self.failures[:10]])


def pytest_generate_tests(metafunc):
    if "part" in metafunc.fixturenames:
        metafunc.parametrize("part", range(PARTS if metafunc.config.getoption("whole_sweeps") else 1))


@pytest.fixture(params=[load, update, exchange, compaction, purge])
def scenario(request):
    return request.param


@pytest.fixture
def share(pytestconfig):
    """How many of the points of each sweep to try, or None for all."""
    return None if pytestconfig.getoption("whole_sweeps") else 4


@pytest.fixture
def new_sweep(request, scenario, shim, share, monkeypatch):
    memory = "/dev/shm" if Path("/dev/shm").is_dir() else None  # syncing is most of the time that a run takes
    with tempfile.TemporaryDirectory(dir=memory) as scratch, contextlib.ExitStack() as servers:

        def make_site(place, folder):
            if place == "local":
                return sites.Local(folder)
            proxy = servers.enter_context(Proxy(servers.enter_context(tiny_s3.server()).url))
            for name, value in Store(proxy.url).env().items():
                monkeypatch.setenv(name, value)
            if place == "s3":
                return sites.InBucket(folder, proxy)
            moto = request.getfixturevalue("moto") if place == "glue" else None
            lake = stand_in(place, f"{sites.BUCKET}/tables", moto, {"py-io-impl": "support.tiny_s3.FileIO"})
            return sites.Mounted(folder, proxy, servers.enter_context(lake))

        def make(place="local"):
            site = make_site(place, Path(scratch).resolve() / "site")
            return Sweep(site, scenario(site), shim, share, zlib.crc32(request.node.name.encode()))

        yield make


@pytest.fixture(scope="session")
def no_memory(tmp_path_factory):
    return {"LD_PRELOAD": str(build_shim(tmp_path_factory.mktemp("no_memory"), "no_memory"))}


@pytest.mark.skipif(is_sanitized(), reason="a sanitizer has its own allocator")
def test_every_allocation_fails(new_sweep, no_memory, part, share, record_property):
    sweep = new_sweep()
    sweep.share = sweep.share and sweep.share * 5
    points = sweep.choose(int(sweep.rehearse(no_memory).stderr))[part :: 1 if share else PARTS]
    for at in points:
        sweep.judge(finish(sweep.start(no_memory | {"FAULT_AT": str(at)}), None), f"allocation {at}")
    for at in points[::10]:
        lasting = no_memory | {"FAULT_AT": str(at), "FAULT_LASTING": "1"}
        sweep.judge(finish(sweep.start(lasting), None), f"allocations from {at} on")
    sweep.conclude()
    record_property("faults", len(points) + len(points[::10]))


def test_every_file_call_fails(new_sweep, record_property):
    sweep, count = new_sweep(), 0
    calls = sweep.count_calls(FAULT_READS="1")
    for kind in ("error-once", "error", "full-once", "full", "short"):
        for at in sweep.choose(len(calls)):
            if kind.startswith("full") and calls[at - 1].startswith("read"):
                continue
            env = sweep.shim | {"FAULT_READS": "1", "FAULT_KIND": kind, "FAULT_AT": str(at)}
            sweep.judge(finish(sweep.start(env), None), f"{kind} at call {at}, {calls[at - 1]}")
            count += 1
    sweep.conclude()
    record_property("faults", count)


@pytest.mark.slow
@pytest.mark.parametrize("place", REMOTE)
def test_every_request_fails(new_sweep, place, record_property):
    sweep, count = new_sweep(place), 0
    proxy = sweep.site.proxy
    requests = sweep.list_requests()
    cases = [(at, *fault) for at in range(1, len(requests) + 1) for fault in faults_for(requests[at - 1])]
    for at, fault, times in sweep.random.sample(cases, 3) if sweep.share else cases:
        proxy.fail(at, fault, times)
        result = finish(sweep.start(sweep.shim | {"AWS_MAX_ATTEMPTS": "3"}), None)
        failed = [f"{r.method} {r.path}" for r in proxy.requests if r.fault][:1]
        proxy.reset()
        sweep.judge(result, f"{fault} {times or 'all'} times from request {at}, {failed}")
        count += len(failed)
    assert count
    sweep.conclude()
    record_property("faults", count)


def faults_for(request):
    """Each kind once; and an outage, which outlasts the retries."""
    kinds = [Fault.DENIED, Fault.THROTTLED, Fault.CUT_BODY if request.method == "GET" else Fault.LOST_REPLY]
    kinds += [Fault.ERROR_IN_200] * request.may_fail_within_200() + [Fault.GATEWAY_TIMEOUT] * is_commit(request)
    return [(kind, 1) for kind in kinds] + [(Fault.ERROR, None)]


def kill_at_a_request(sweep, nrequests):
    """The server gets the request, or does not."""
    proxy, at, arrives = sweep.site.proxy, sweep.random.randint(1, nrequests), sweep.random.random() < 0.5
    started = []

    def kill(request):
        if started and len(proxy.requests) >= at and started[0].poll() is None:
            started[0].kill()

    proxy.fail(at, None if arrives else Fault.DROPPED)
    proxy.before = kill
    started.append(sweep.start(threads=2))
    started[0].wait()
    proxy.before = None
    proxy.reset()
    return started[0], f"a kill at request {at}, which {'arrives' if arrives else 'is lost'}"


def kill_at_a_call(sweep, ncalls, words=None):
    at = sweep.random.randint(1, ncalls)
    return sweep.start(sweep.shim | {"FAULT_KIND": "kill", "FAULT_AT": str(at)}, 2, words), f"a kill at call {at}"


def kill_in_time(sweep, seconds):
    process, delay = sweep.start(threads=2), sweep.random.uniform(0, seconds)
    try:
        process.wait(delay)
    except subprocess.TimeoutExpired:
        process.kill()
    return process, f"a kill after {delay:.4f} s"


@pytest.mark.parametrize("place", ["local", *(pytest.param(place, marks=pytest.mark.slow) for place in REMOTE)])
def test_seeded_kills(new_sweep, place, record_property):
    """A third of the recoveries are killed too, and half are left to the next write."""
    sweep, kills = new_sweep(place), 0
    ncalls = len(sweep.count_calls())
    began = time.monotonic()
    result = finish(sweep.start())
    seconds = time.monotonic() - began
    sweep.judge(result, "no fault")
    ways = [lambda: kill_in_time(sweep, seconds), lambda: kill_at_a_call(sweep, ncalls)]
    nrequests = len(sweep.list_requests()) if sweep.site.proxy else 0
    ways += [lambda: kill_at_a_request(sweep, nrequests)] * 3 if nrequests else ways[1:] * 2
    while kills < (2 if sweep.share else KILLS[place]):
        process, what = sweep.random.choice(ways)()
        result = finish(process, None)
        kills += result.returncode == -signal.SIGKILL
        if sweep.random.random() < 1 / 3:
            finish(kill_at_a_call(sweep, max(ncalls // 4, 4), ["recover"])[0], None)
        next_write = ("sql", "create or replace view v as select 1 as one from dual")
        sweep.judge(result, what, sweep.random.choice([("recover",), next_write]))
    sweep.conclude()
    record_property("kills", kills)
