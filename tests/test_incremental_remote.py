"""History, folder values, merges, pipelines and watching, from objects into tables in S3 and in other catalogs."""

import json
import signal
from datetime import date

import pytest

from support import catalogs
from support.sql import run, select, stored
from support.warehouse import Exit, finish

pytestmark = pytest.mark.slow
JAN, FEB = date(2024, 1, 31), date(2024, 2, 1)


@pytest.fixture(params=["embedded", "rest", "glue"])
def home(request, warehouse, bucket, moto):
    """The catalog as PyIceberg sees it, and what follows a table's name there. Its tables are in the bucket."""
    location = f"{bucket.uri}/lake"
    if request.param == "embedded":
        warehouse.run("mount", "calve", set=f"location={location}")
        yield warehouse, ""
        return
    with catalogs.stand_in(request.param, location, moto, warehouse.properties) as lake:
        lake.mount(warehouse)
        yield lake, "@lake"


def test_history_evolution_and_merges(warehouse, bucket, home):
    place, at = home

    def load(**options):
        return warehouse.load(f"{bucket.uri}/in/", into=f"t{at}", merge_key="id", **options)

    bucket.put("in/day=31-01-2024/a.csv", "id,v\n1,a\n2,b\n")
    first = load()["snapshot_id"]
    bucket.put("in/day=01-02-2024/a.csv", "id,v,w\n2,c,7\n3,d,8\n")
    bucket.put("in/day=29-02-2024/a.csv", b"\0 not a file to open")
    early = {"where": "day < date '2024-02-02'", "evolve": True}
    assert (load(**early)["rows_updated"], load(**early)["files_skipped"]) == (1, 2)
    merged = [(1, "a", JAN, None), (2, "c", FEB, 7), (3, "d", FEB, 8)]
    assert stored(place) == merged
    assert place.table().location().startswith(bucket.uri)

    run(warehouse, f"flashback table t{at} to scn {first}")
    assert select(warehouse, f"select file_path from t$loads{at}") == [f"{bucket.uri}/in/day=31-01-2024/a.csv"]
    assert load(**early)["files_read"] == 1
    warehouse.run("maintain", f"t{at}", keep_snapshots=1, expire_older_than="0s")
    assert place.table().snapshot_by_id(first) is None
    bucket.put("in/day=31-01-2024/a.csv", "id,v\n1,a\n2,b\n")
    assert load(**early)["files_skipped"] == 2
    assert stored(place) == merged

    bucket.put("in/day=31-01-2024/a.csv", "id,v\n1,x\n2,y\n")
    warehouse.run("load", f"{bucket.uri}/in/", into=f"t{at}", expect=Exit.CHANGED, **early)
    run(warehouse, f"truncate table t{at}")
    assert load(**early)["files_read"] == 2


def test_pipelines_and_partitioned_external_tables(warehouse, bucket, home):
    place, at = home
    format = '{"type": "csv", "partition_columns": ["k"]}'
    attributes = json.dumps({"location": f"{bucket.uri}/in/", "table_name": f"t{at}", "format": format})
    once = "exec dbms_cloud_pipeline.run_pipeline_once('P')"
    run(warehouse, f"create table t{at} (id number(9), k number(9))")
    run(warehouse, f"exec dbms_cloud_pipeline.create_pipeline('P', 'LOAD', '{attributes}')\n{once}")
    for n in (1, 2):
        bucket.put(f"in/k={n}/a.csv", f"{n}0\n")
        for process in [warehouse.start("sql", once) for _ in range(2)]:
            finish(process)
    assert stored(place) == [(10, 1), (20, 2)]
    run(warehouse, f"exec dbms_cloud_pipeline.reset_pipeline('P')\n{once}")
    assert len(stored(place)) == 4

    bucket.put("in/k=3/a.csv", "bad\n")
    run(
        warehouse,
        f"exec dbms_cloud.create_external_part_table('X', null, '{bucket.uri}/in/*.csv', 'id int', null, '{format}')",
    )
    assert select(warehouse, "select id from x where k = 2") == ["20"]


def test_watching(warehouse, bucket, home):
    place, at = home
    process = warehouse.start_load(f"{bucket.uri}/in/*.csv", into=f"t{at}", watch=True, interval=0.1)
    try:
        for n in (1, 2):
            bucket.put(f"in/{n}.csv", f"id\n{n}\n")
            assert json.loads(process.stdout.readline())["files_skipped"] == n - 1
    finally:
        process.send_signal(signal.SIGTERM)
        finish(process)
    assert stored(place) == [(1,), (2,)]
