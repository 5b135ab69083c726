"""Runs the headline loads on a standalone Spark cluster, into S3 and a REST catalog: in Calve, in Spark's own Iceberg
writer, in one Calve process, and in Calve while a worker is killed. Checks every result."""

import argparse
import contextlib
import os
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

import check
from run import BUILD, CORES, HERE, Contender, generate, parse_options, print_setting, print_table, ratio
from workloads import WORKLOADS, Workload, declare

os.environ.setdefault("CALVE_LIBRARY", str(BUILD / "libcalve.so"))
sys.path += [str(HERE.parent / "tests"), str(HERE.parent / "python")]
import calve
from support import catalogs, servers
from support.cluster import Cluster
from support.warehouse import Warehouse

WARM_UP_ROWS = 200_000
SPARK_PARTITIONS = {
    "sales": "days(sold_at)",
    "orders": "years(order_date), bucket(32, customer_id)",
    "geo": "hours(request_time)",
}


@dataclass
class Stage:
    cluster: Any
    store: Any
    lake: Any
    db: calve.Connection
    scratch: Path
    tables: int = 0


@contextlib.contextmanager
def set_up(scratch: Path) -> Iterator[Stage]:
    servers.isolate_from_aws()
    with servers.seaweedfs(scratch / "store") as store, catalogs.apache_rest(scratch, store) as url:
        lake = catalogs.Lake("rest", url, None, store.pyiceberg_properties())
        lake.mount(Warehouse(scratch / "warehouse"))
        lake.catalog().create_namespace("main")
        settings = {
            "spark.executor.memory": "4g",
            "spark.sql.extensions": "org.apache.iceberg.spark.extensions.IcebergSparkSessionExtensions",
            "spark.sql.catalog.lake": "org.apache.iceberg.spark.SparkCatalog",
            "spark.sql.catalog.lake.type": "rest",
            "spark.sql.catalog.lake.uri": url,
            "spark.sql.catalog.lake.io-impl": "org.apache.iceberg.aws.s3.S3FileIO",
            "spark.sql.catalog.lake.s3.endpoint": store.url,
            "spark.sql.catalog.lake.rest-metrics-reporting-enabled": "false",
        }
        with Cluster(scratch, settings) as cluster, calve.connect(scratch / "warehouse", catalog="lake") as db:
            yield Stage(cluster, store, lake, db, scratch)


def in_spark(stage: Stage, load: Workload, files: str, name: str) -> None:
    """With Calve's compression. It sorts where Calve interleaves, and makes no points."""
    spark, table = stage.cluster.spark, f"lake.main.{name}"
    types = {column: kind.replace("TIMESTAMP", "TIMESTAMP_NTZ") for column, kind in load.columns.items()}
    spark.sql(
        f"CREATE TABLE {table} ({declare(types)}) USING iceberg PARTITIONED BY ({SPARK_PARTITIONS[load.name]}) "
        "TBLPROPERTIES ('write.parquet.compression-level' = '1')"
    )
    if order := load.options.get("--cluster-by"):
        spark.sql(f"ALTER TABLE {table} WRITE DISTRIBUTED BY PARTITION LOCALLY ORDERED BY {order}")
    rows = (
        spark.read.csv(files, declare(types), sep="|") if "--delimiter" in load.options else spark.read.parquet(files)
    )
    rows.select(*(rows[column].cast(kind) for column, kind in types.items())).writeTo(table).append()


def in_calve(stage: Stage, load: Workload, files: str, name: str, **more: Any) -> None:
    calve.spark.load(stage.cluster.spark, files, into=name, warehouse=stage.db, **load.python_options(), **more)


def in_one_process(stage: Stage, load: Workload, files: str, name: str) -> None:
    stage.db.load(files, into=name, **load.python_options())


def losing_a_worker(stage: Stage, load: Workload, files: str, name: str) -> None:
    """In a dozen tasks, so that some have ended and some have not begun."""
    size = sum(path.stat().st_size for path in Path(files).parent.glob(load.pattern))
    with stage.cluster.losing_a_worker():
        in_calve(stage, load, files, name, task_size=size // 12)


Way = Callable[[Stage, Workload, str, str], None]


def time_once(stage: Stage, way: Way, c: Contender, load: Workload, source: Path, expected: check.Expectation) -> None:
    stage.tables += 1
    name = f"{load.name}{stage.tables}"
    os.sync()
    start = time.perf_counter()
    way(stage, load, load.files(source), name)
    c.seconds.append(time.perf_counter() - start)
    print(f"{load.name}: {c.name}: {c.seconds[-1]:.2f} s", file=sys.stderr)
    table = stage.lake.table(name)
    live = {task.file.file_path for task in table.scan().plan_files()}
    bucket_name, prefix = f"{table.location()}/data/".removeprefix("s3://").split("/", 1)
    bucket = servers.Bucket(stage.store, bucket_name)
    with tempfile.TemporaryDirectory(dir=stage.scratch) as folder:
        copies = [Path(folder, str(number)) for number in range(len(live))]
        for location, copy in zip(live, copies, strict=True):
            copy.write_bytes(bucket.get(location))
        if not expected.met_by(copies, c.is_calve) or len(table.snapshots()) != 1:
            raise SystemExit(f"{c.name} gave wrong rows for {load.name}")
    if c.is_calve and (live != {f"{bucket.uri}/{key}" for key in bucket.keys(prefix)} or bucket.unfinished_uploads()):
        raise SystemExit(f"{c.name} left files behind for {load.name}")
    c.file_count = len(live)


def race(stage: Stage, load: Workload, options: argparse.Namespace) -> list[Contender]:
    """Both writers first load a small input, so that the JVMs have compiled their code."""
    ways: list[tuple[Way, Contender]] = [
        (in_calve, Contender("Calve on Spark", [], True)),
        (in_spark, Contender(f"Spark {version('pyspark')}", [], False)),
        (in_one_process, Contender("Calve, one process", [], True)),
    ]
    small = generate(load, argparse.Namespace(**vars(options) | {"rows": min(options.rows, WARM_UP_ROWS)}))
    for way, _ in ways[:2]:
        way(stage, load, load.files(small), f"{load.name}_{way.__name__}")
    source = generate(load, options)
    expected = check.Expectation(load, source)
    for way, contender in ways * options.runs:
        time_once(stage, way, contender, load, source, expected)
    entrants = [contender for _, contender in ways]
    if not options.no_kill:
        entrants.append(Contender("Calve on Spark, a worker killed", [], True))
        time_once(stage, losing_a_worker, entrants[-1], load, source, expected)
        stage.cluster.add_worker()
        stage.cluster.await_workers()
    return entrants


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    parser.add_argument("--loads", nargs="+", choices=WORKLOADS, default=list(WORKLOADS), help="which to run")
    parser.add_argument("--no-kill", action="store_true", help="leave out the runs that lose a worker")
    options = parse_options(parser)
    options.folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=options.folder) as scratch, set_up(Path(scratch)) as stage:
        results = {name: race(stage, WORKLOADS[name], options) for name in options.loads}
    print_setting(options)
    rows = [
        [
            name,
            c.name,
            f"{c.time:.2f}",
            ratio(entrants[1], c, lambda c: c.time),
            f"{c.time * CORES * 1e6 / options.rows:.2f}",
            str(c.file_count),
        ]
        for name, entrants in results.items()
        for c in entrants
    ]
    print_table(["Load", "Writer", "Seconds", "Against Spark", "Core-seconds a million rows", "Files"], rows)


if __name__ == "__main__":
    main()
