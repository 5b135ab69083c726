"""Fixtures for the end-to-end tests. CALVE_BINARY names the program under test; the default is build/calve."""

import itertools
import os
import signal
from collections import defaultdict

import pytest

pytest.register_assert_rewrite("support")

from support import catalogs, oci, readers, servers  # noqa: E402
from support.faults import Faults, build_shim  # noqa: E402
from support.proxy import Proxy  # noqa: E402
from support.shards import serve as serve_shards  # noqa: E402
from support.warehouse import Warehouse  # noqa: E402

# Arrow's and NumPy's thread pools only compete with the other test processes.
os.environ.setdefault("OMP_NUM_THREADS", "1")
# A shell starts background jobs with SIGINT ignored, and the tests of Ctrl-C would then wait for ever.
signal.signal(signal.SIGINT, signal.default_int_handler)
servers.isolate_from_aws()

USES_SPARK = [pytest.mark.slow, pytest.mark.xdist_group("spark")]  # one group, so that one JVM starts


def pytest_addoption(parser):
    parser.addoption("--sweep-step", type=int, default=1, help="the slow fault sweeps fail every Nth file call")
    parser.addoption("--whole-sweeps", action="store_true", help="test_sweeps.py tries every point, not a seeded few")
    parser.addoption("--case-step", type=int, default=1, help="run every Nth case of a parametrized test")


@pytest.hookimpl(trylast=True)  # after the choice by markers
def pytest_collection_modifyitems(config, items):
    cases = defaultdict(itertools.count)
    step = config.getoption("--case-step")
    items[:] = [item for item in items if next(cases[item.path, item.originalname]) % step == 0]


@pytest.fixture
def warehouse(tmp_path):
    """A warehouse that does not exist yet."""
    return Warehouse(tmp_path / "warehouse")


@pytest.fixture
def write(tmp_path):
    """write(name, content) makes an input file from text, bytes or an Arrow table (as Parquet), and gives its path."""

    def write_file(name, content, **parquet_options):
        path = tmp_path / "input" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, str | bytes):
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        else:
            import pyarrow.parquet as pq

            pq.write_table(content, path, **parquet_options)
        return path

    return write_file


@pytest.fixture(scope="session")
def shim(tmp_path_factory):
    return build_shim(tmp_path_factory.mktemp("shim"))


@pytest.fixture
def faults(shim, warehouse):
    return Faults(shim, warehouse)


@pytest.fixture(scope="session")
def pyiceberg():
    return readers.PyIceberg()


@pytest.fixture(scope="session")
def duckdb():
    return readers.DuckDB()


@pytest.fixture(scope="session")
def spark(tmp_path_factory):
    engine = readers.Spark(tmp_path_factory.mktemp("spark"))
    yield engine
    engine.root.stop()


@pytest.fixture(params=["pyiceberg", "duckdb", pytest.param("spark", marks=USES_SPARK)])
def reader(request):
    """Each independent engine in turn."""
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="session")
def moto():
    with servers.moto() as server:
        yield server


@pytest.fixture(scope="session")
def seaweedfs(tmp_path_factory):
    if not servers.WEED.exists():
        pytest.skip("SeaweedFS is not installed; `make test-slow` installs it with micromamba")
    with servers.seaweedfs(tmp_path_factory.mktemp("seaweedfs")) as server:
        yield server


@pytest.fixture
def store(request):
    """moto, or the server that an indirect parameter names: see support/stores.py."""
    return request.getfixturevalue(getattr(request, "param", "moto"))


@pytest.fixture
def proxy(store):
    with Proxy(store.url) as server:
        yield server


@pytest.fixture
def bucket(store, proxy, warehouse, monkeypatch):
    """An empty bucket. The AWS variables lead every command to it, through `proxy`."""
    for name, value in store.env(proxy.url).items():
        monkeypatch.setenv(name, value)
    warehouse.properties = store.pyiceberg_properties()
    return store.new_bucket()


@pytest.fixture
def lake(request, warehouse, tmp_path):
    """A catalog, mounted as LAKE, with its tables in local folders. support/catalogs.py has marks that say which."""
    moto = request.getfixturevalue("moto") if request.param == "glue" else None
    with catalogs.stand_in(request.param, f"file://{tmp_path}/lake", moto) as catalog:
        catalog.mount(warehouse)
        yield catalog


@pytest.fixture(scope="session")
def shard_servers():
    with serve_shards() as started:
        yield started


@pytest.fixture
def databases(shard_servers):
    """Three PostgreSQL servers that hold nothing of Calve's."""
    yield shard_servers
    shard_servers.clear()


@pytest.fixture
def shards(databases, warehouse):
    """The same, registered in the warehouse."""
    databases.register(warehouse)
    return databases


@pytest.fixture
def object_storage(monkeypatch):
    """The stand-in that every OCI URI leads to."""
    with oci.ObjectStorage() as server:
        monkeypatch.setenv("CALVE_OCI_ENDPOINT", server.url)
        yield server
