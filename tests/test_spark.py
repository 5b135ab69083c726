"""calve.spark on a standalone cluster, with S3 and a REST catalog that has the only keys to the bucket."""

import collections
import subprocess
import sys

import pytest

from support import catalogs
from support.cluster import BRIEF_LIFE, Cluster
from support.library import calve
from support.paths import ROOT

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("cluster")]


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """In a process where the `spark` fixture has run, that session would be taken for the cluster's."""
    from pyspark import SparkContext

    if SparkContext._gateway:
        pytest.skip("this module needs a process without another Spark session, as `make test-slow` gives it")
    with Cluster(tmp_path_factory.mktemp("cluster"), java_options=BRIEF_LIFE) as started:
        yield started


@pytest.fixture(scope="module")
def rest(seaweedfs, tmp_path_factory):
    with catalogs.apache_rest(tmp_path_factory.mktemp("rest"), seaweedfs) as url:
        yield catalogs.Lake("rest", url, None, seaweedfs.pyiceberg_properties())


@pytest.fixture
def db(rest, warehouse):
    rest.mount(warehouse)
    with calve.connect(warehouse.path, catalog="lake") as connection:
        yield connection


def rows_of(rest, name):
    return collections.Counter(map(str, rest.table(name).scan().to_arrow().to_pylist()))


def assert_like_one_process(rest, seaweedfs, name):
    table = rest.table(name)
    assert rows_of(rest, name) == rows_of(rest, f"{name}_alone")
    assert len(table.snapshots()) == 1
    live = sorted(task.file.file_path for task in table.scan().plan_files())
    assert len(live) == len(rest.table(f"{name}_alone").scan().plan_files())
    bucket, prefix = f"{table.location()}/data/".removeprefix("s3://").split("/", 1)
    stored = seaweedfs.s3.list_objects_v2(Bucket=bucket, Prefix=prefix)["Contents"]
    assert [f"s3://{bucket}/{o['Key']}" for o in stored] == live


@pytest.mark.parametrize("name", ["sales", "orders", "geo"])
def test_a_headline_load(cluster, rest, seaweedfs, db, tmp_path, monkeypatch, name):
    monkeypatch.syspath_prepend(ROOT / "bench")
    from workloads import WORKLOADS

    load = WORKLOADS[name]
    subprocess.run([sys.executable, ROOT / "bench/generate.py", name, tmp_path / name, "--rows=6000"], check=True)
    source, options = load.files(tmp_path / name), load.python_options()
    report = calve.spark.load(cluster.spark, source, into=name, warehouse=db, task_size="128KB", **options)
    db.load(source, into=f"{name}_alone", **options)
    assert report.rows_loaded == 6000
    assert_like_one_process(rest, seaweedfs, name)
    assert db.load(source, into=name, **options).files_skipped == 1


def test_a_data_frame(cluster, rest, seaweedfs, db):
    columns = ["id", "cast(id % 3 as int) k", "timestamp_seconds(id) at", "array(id, null) a", "id * 1.5 d"]
    frame = cluster.spark.range(0, 600, 1, 6).where("id < 100 or id >= 200").selectExpr(*columns)
    report = calve.spark.load(cluster.spark, frame, into="frame", warehouse=db, partition_by="k")
    db.load(frame.toArrow(), into="frame_alone", partition_by="k")
    assert (report.rows_loaded, report.files_written) == (500, 3)
    assert_like_one_process(rest, seaweedfs, "frame")
    assert calve.spark.load(cluster.spark, frame.limit(0), into="frame", warehouse=db).rows_read == 0


def test_a_tasks_error_comes_back_as_it_was(cluster, warehouse, write):
    path = write("a.csv", "id\n1\nx\n")
    with pytest.raises(calve.DataError, match=r'a\.csv line 3, column id: "x"') as raised:
        calve.spark.load(cluster.spark, path, into="t", warehouse=warehouse.path, columns="id INT")
    assert raised.value.kind == "data"
    assert not warehouse.exists()
    assert warehouse.stray_files() == set()


def test_a_killed_worker_changes_nothing(cluster, rest, seaweedfs, db, write):
    for n in range(12):
        write(f"{n}.csv", "id,k\n" + "".join(f"{n * 1000 + i},{i % 40}\n" for i in range(1000)) + "x,0\n")
    source = write("empty.csv", "id,k\n").parent
    options = {"partition_by": "k", "columns": "id INT, k INT", "reject_limit": 12}
    with cluster.losing_a_worker():
        report = calve.spark.load(cluster.spark, source, into="lost", warehouse=db, task_size="40KB", **options)
    db.load(source, into="lost_alone", **options)
    assert (report.rows_loaded, report.rows_rejected) == (12000, 12)
    assert rest.table("lost_rejects").scan().to_arrow().num_rows == 12
    assert_like_one_process(rest, seaweedfs, "lost")
