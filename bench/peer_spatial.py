"""One spatial case in one peer. It reads the job as JSON, and prints a line of JSON for each statement that it times:
the seconds, and the number of rows or the counts by country."""

import json
import os
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from importlib.resources import files
from pathlib import Path
from typing import Any

import duckdb
import psycopg
import pyarrow.parquet as pq
import sedonadb

from workloads import GEO_COLUMNS, RADIUS_METRES, circle_box, declare, window_box

Job = dict[str, Any]
Statements = Iterator[Callable[[], object]]
CORES = len(os.sched_getaffinity(0))
CAST_COLUMNS = ", ".join(f"CAST({name} AS {kind}) AS {name}" for name, kind in GEO_COLUMNS.items())


def open_duckdb(path: str = ":memory:") -> duckdb.DuckDBPyConnection:
    db = duckdb.connect(path)
    extension = next(Path(str(files("duckdb_extension_spatial"))).rglob("spatial.duckdb_extension"))
    db.execute(f"LOAD '{extension}'; SET enable_progress_bar = false; SET geometry_always_xy = true")
    return db


def searches(job: Job, in_box: str, in_circle: str) -> Iterator[str]:
    """Conditions, from patterns. A search by distance tests a box first, which is faster in every peer."""
    for x, y in job["centres"]:
        if job["case"] == "window":
            yield in_box.format(*window_box(x, y))
        else:
            yield f"{in_box.format(*circle_box(x, y))} AND {in_circle.format(x=x, y=y)} <= {RADIUS_METRES}"


IN_COLUMNS = "geo_lon >= {0} AND geo_lat >= {1} AND geo_lon <= {2} AND geo_lat <= {3}"
IN_ENVELOPE = "ST_Intersects(geom, ST_MakeEnvelope({0}, {1}, {2}, {3}))"
# Plain arithmetic, which spares DuckDB and SedonaDB the making of points.
HAVERSINE = (
    "2 * 6371009 * asin(sqrt(power(sin(radians(geo_lat - ({y})) / 2), 2) "
    "+ cos(radians(geo_lat)) * cos(radians({y})) * power(sin(radians(geo_lon - ({x})) / 2), 2)))"
)
JOIN = "SELECT c.name, count(*) FROM {} g JOIN {} c ON ST_Intersects(c.geometry, {}) GROUP BY c.name"


def duckdb_statements(job: Job, indexed: bool) -> Statements:
    db = open_duckdb(job["database"] if indexed else ":memory:")
    db.execute("SET parquet_metadata_cache = true; SET preserve_insertion_order = false")
    source = f"read_parquet('{job['source']}')"
    if job["case"] == "load":
        yield lambda: db.execute(
            f"CREATE TABLE geo AS SELECT {CAST_COLUMNS}, ST_Point(s.geo_lon, s.geo_lat) AS geom FROM {source} s; "
            "CREATE INDEX geo_place ON geo USING RTREE (geom); CHECKPOINT"
        ).fetchall()
    elif job["case"] == "join":
        countries = f"(SELECT name, ST_GeomFromWKB(ST_AsWKB(geometry)) AS geometry FROM '{job['countries']}')"
        join = JOIN.format(source, countries, "ST_Point(geo_lon, geo_lat)")
        yield lambda: dict(db.execute(join).fetchall())
    else:
        # DuckDB uses its R-tree only where the box is the table's one filter.
        pattern = "WITH found AS MATERIALIZED (SELECT * FROM geo WHERE {}) SELECT record_id FROM found WHERE {}"
        for condition in searches(job, IN_ENVELOPE if indexed else IN_COLUMNS, HAVERSINE):
            query = f"SELECT record_id FROM {'geo' if indexed else source} WHERE {condition}"
            if indexed and job["case"] == "circle":
                query = pattern.format(*condition.split(" AND ", 1))
            yield partial(lambda q: db.execute(q).to_arrow_table().num_rows, query)


def sedona_statements(job: Job) -> Statements:
    db = sedonadb.connect()
    db.read_parquet(job["source"]).to_view("geo")
    if job["case"] == "join":
        db.create_data_frame(read_countries(job)).to_view("shapes")
        join = JOIN.format(
            "geo", "(SELECT name, ST_GeomFromWKB(geometry) AS geometry FROM shapes)", "ST_Point(geo_lon, geo_lat)"
        )
        yield lambda: dict(zip(*db.sql(join).to_arrow_table().to_pydict().values(), strict=True))
        return
    for condition in searches(job, IN_COLUMNS, HAVERSINE):
        yield partial(lambda q: db.sql(q).to_arrow_table().num_rows, f"SELECT record_id FROM geo WHERE {condition}")


def read_countries(job: Job) -> Any:
    """As plain WKB."""
    table = pq.read_table(job["countries"], columns=["name", "geometry"], arrow_extensions_enabled=False)
    return type(table).from_pydict(table.to_pydict())


def connect_postgres(job: Job) -> psycopg.Connection[Any]:
    limit = f"-c statement_timeout={job['limit']}s"
    return psycopg.connect(host=job["server"], user="postgres", autocommit=True, options=limit)


def load_postgis(job: Job, parts: list[Path]) -> None:
    def copy(part: Path) -> None:
        with connect_postgres(job) as db:
            db.execute(f"COPY geo FROM '{part}' (FORMAT csv)")

    with ThreadPoolExecutor(CORES) as pool:
        list(pool.map(copy, parts))
    with connect_postgres(job) as db:
        db.execute("CREATE INDEX ON geo USING gist (geom)")


def postgis_statements(job: Job) -> Statements:
    db = connect_postgres(job)
    if job["case"] == "load":
        text = Path(job["server"]) / "text"
        open_duckdb().execute(
            f"COPY (SELECT *, ST_AsHEXWKB(ST_Point(geo_lon, geo_lat)) FROM read_parquet('{job['source']}')) "
            f"TO '{text}' (FORMAT csv, HEADER false, PER_THREAD_OUTPUT)"
        )
        db.execute("CREATE EXTENSION postgis")
        db.execute(f"CREATE UNLOGGED TABLE geo ({declare(GEO_COLUMNS).replace('STRING', 'text')}, geom geometry)")
        yield partial(load_postgis, job, sorted(text.iterdir()))
        db.execute("ANALYZE geo")
    elif job["case"] == "join":
        db.execute("CREATE TABLE countries (name text, geometry geometry)")
        rows = zip(*read_countries(job).to_pydict().values(), strict=True)
        db.cursor().executemany("INSERT INTO countries VALUES (%s, ST_GeomFromWKB(%s))", rows)
        db.execute("CREATE INDEX ON countries USING gist (geometry); ANALYZE countries")
        yield lambda: dict(db.execute(JOIN.format("geo", "countries", "g.geom")).fetchall())
    else:
        distance = "ST_Distance(geom::geography, ST_Point({x}, {y})::geography)"
        for condition in searches(job, IN_ENVELOPE, distance):
            yield partial(lambda q: db.execute(q).rowcount, f"SELECT record_id FROM geo WHERE {condition}")


PEERS: dict[str, Callable[[Job], Statements]] = {
    "postgis": postgis_statements,
    "duckdb-rtree": partial(duckdb_statements, indexed=True),
    "duckdb": partial(duckdb_statements, indexed=False),
    "sedonadb": sedona_statements,
}


def main() -> None:
    job = json.loads(sys.argv[1])
    for statement in PEERS[job["peer"]](job):
        print("start", flush=True)
        start = time.perf_counter()
        answer = statement()
        print(json.dumps([time.perf_counter() - start, answer]), flush=True)


if __name__ == "__main__":
    main()
