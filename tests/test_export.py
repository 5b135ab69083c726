"""calve export and calve inspect --map."""

import contextlib
import csv
import io
import json
import os
import pty
import struct
import subprocess
from datetime import datetime
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from support.sql import run
from support.warehouse import Exit, command_line

NAME = 'a "quoted",\nnamé'
IN_ORDER = "select * from t order by id"


@pytest.fixture
def out(tmp_path):
    folder = tmp_path / "out"
    folder.mkdir()
    return folder


@pytest.fixture
def places(warehouse):
    run(
        warehouse,
        f"""create table t (id int, g sdo_geometry(4326), name varchar2(30), price number(5,2), at timestamp);
        insert into t values (1, sdo_geometry('POINT (10 20)', 4326), '{NAME}', 1.5, timestamp '2024-05-01 12:00:00'),
          (2, sdo_geometry('LINESTRING (0 0, 10 0)', 4326), null, null, null), (3, null, 'c', 2, null);""",
    )


def test_geoparquet(warehouse, places, out):
    report = json.loads(warehouse.run("export", IN_ORDER, "--json", to=out / "a.parquet").stdout)
    assert (report["format"], report["rows"], report["bytes"]) == ("geoparquet", 3, (out / "a.parquet").stat().st_size)
    assert json.loads(pq.read_metadata(out / "a.parquet").metadata[b"geo"]) == {
        "version": "1.1.0",
        "primary_column": "g",
        "columns": {"g": {"encoding": "WKB", "geometry_types": [], "edges": "spherical"}},
    }
    first = [1, struct.pack("<BIdd", 1, 1, 10, 20), NAME, Decimal("1.50"), datetime(2024, 5, 1, 12)]
    assert list(pq.read_table(out / "a.parquet").to_pylist()[0].values()) == first
    warehouse.run("export", "t", to=out / "plain", format="parquet")
    assert b"geo" not in pq.read_metadata(out / "plain").metadata


def test_another_srid_survives(warehouse, out):
    query = "select sdo_geometry('POINT (1 2)', 3857) g from dual"
    warehouse.run("export", query, to=out / "a.parquet")
    warehouse.load(out / "a.parquet")
    features = json.loads(warehouse.run("export", "t", to="-", format="geojson").stdout)
    assert features["crs"]["properties"]["name"] == "urn:ogc:def:crs:EPSG::3857"
    assert features["features"][0]["properties"] == {}


def test_geojson(warehouse, places, out):
    warehouse.run("export", IN_ORDER, to=out / "a.geojson")
    features = json.loads((out / "a.geojson").read_text())["features"]
    assert [f["geometry"] for f in features] == [
        {"type": "Point", "coordinates": [10, 20]},
        {"type": "LineString", "coordinates": [[0, 0], [10, 0]]},
        None,
    ]
    assert [(f["properties"]["name"], f["properties"]["price"]) for f in features] == [
        (NAME, 1.5),
        (None, None),
        ("c", 2),
    ]


def test_csv(warehouse, places, out):
    warehouse.run("export", IN_ORDER, to=out / "a.csv")
    text = (out / "a.csv").read_text()
    assert warehouse.run("export", IN_ORDER, to="-").stdout == text
    assert [row[:3] for row in csv.reader(io.StringIO(text))] == [
        ["id", "g", "name"],
        ["1", "POINT (10 20)", NAME],
        ["2", "LINESTRING (0 0, 10 0)", ""],
        ["3", "", "c"],
    ]


def test_no_rows(warehouse, places, out):
    for name in ("a.parquet", "a.geojson"):
        warehouse.run("export", "select * from t where id < 0", to=out / name)
    assert pq.read_table(out / "a.parquet").shape == (0, 5)
    assert json.loads((out / "a.geojson").read_text()) == {"type": "FeatureCollection", "features": []}


def test_many_row_groups_keep_their_order(warehouse, write, out):
    ids = range(300_000)
    source = pa.table(
        {
            "id": ids,
            "word": [None if i % 7 == 0 else f"w{i % 100}" for i in ids],
            "parts": [[{"n": i}] * (i % 3) if i % 5 else None for i in ids],
        }
    )
    warehouse.load(write("a.parquet", source), threads=1)
    warehouse.run("export", "t", to=out / "a.parquet", memory="64MB", threads=2)
    assert pq.read_metadata(out / "a.parquet").num_row_groups > 2
    assert pq.read_table(out / "a.parquet").cast(source.schema).equals(source)


def test_only_force_replaces_a_file(warehouse, places, out):
    target = out / "a.csv"
    target.write_text("mine")
    assert "--force" in warehouse.run("export", "t", to=target, expect=Exit.USAGE).stderr
    failing = "select 1 / (100000 - level) from dual connect by level <= 100000"
    warehouse.run("export", failing, "--force", to=target, expect=Exit.BAD_DATA)
    assert target.read_text() == "mine"
    target.chmod(0o600)
    warehouse.run("export", "t", "--force", to=target)
    assert target.stat().st_mode & 0o777 == 0o600
    assert target.read_text().startswith("id,")
    assert list(out.iterdir()) == [target]


@pytest.mark.parametrize(
    ("source", "name", "status", "words"),
    [
        ("t", "a.txt", Exit.USAGE, "--format"),
        ("t", "missing/a.csv", Exit.NOT_FOUND, "missing"),
        ("none", "a.csv", Exit.NOT_FOUND, "does not exist"),
        ("delete from t", "a.csv", Exit.USAGE, "SELECT"),
        ("select id from t", "a.geojson", Exit.USAGE, "SDO_GEOMETRY"),
        ("select id, id from t", "a.parquet", Exit.USAGE, "alias"),
        ("select at - at d from t", "a.parquet", Exit.USAGE, "interval"),
    ],
)
def test_refusals(warehouse, places, out, source, name, status, words):
    assert words in warehouse.run("export", source, to=out / name, expect=status).stderr
    assert not list(out.iterdir())


def test_map_counts_points_and_edges(warehouse, places):
    drawn = json.loads(warehouse.run("inspect", "t", "--map", "--json").stdout)
    assert [drawn[key] for key in ("rows", "rows_without_place", "min_x", "min_y", "max_x", "max_y")] == [
        2,
        1,
        0,
        0,
        10,
        20,
    ]
    top, *middle, bottom = drawn["grid"]
    assert (top[-1], sum(top), sum(map(sum, middle)), set(bottom)) == (1, 1, 0, {1})


def test_map_is_drawn(warehouse, places):
    lines = warehouse.run("inspect", "t", "--map").stdout.splitlines()
    assert (lines[1].split()[0], lines[-2].split()) == ("20.00°N", ["0.00°E", "10.00°E"])
    assert lines[2].endswith(" ░│")

    ours, theirs = pty.openpty()
    line = command_line("inspect", "t", "--map", warehouse=warehouse.path)
    process = subprocess.Popen(line, stdout=theirs, env={**os.environ, "TERM": "xterm", "NO_COLOR": ""})
    os.close(theirs)
    shown = b""
    with contextlib.suppress(OSError):  # which is how a terminal says that it has ended
        while piece := os.read(ours, 65536):
            shown += piece
    os.close(ours)
    assert process.wait() == Exit.OK
    assert any("\u2801" <= c <= "\u28ff" for c in shown.decode())


def test_map_without_places(warehouse):
    run(warehouse, "create table t (id int); create table u (g sdo_geometry); insert into u values (null)")
    assert "--point" in warehouse.run("inspect", "t", "--map", expect=Exit.USAGE).stderr
    assert warehouse.run("inspect", "u", "--map").stdout == "u.g: 0 rows, and 1 with no place\n"
