"""GeoParquet files as sources."""

import json
import struct

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from support.paths import PUBLIC_DATA

POINT = struct.pack("<BIdd", 1, 1, 3.5, -4)
COUNTRIES = PUBLIC_DATA / "real/natural-earth_countries_geo.parquet"


def declared_type(warehouse, name):
    columns = json.loads(warehouse.run("inspect", "t", "--json").stdout)["columns"]
    return next(c["type"] for c in columns if c["name"] == name)


def described(values, **column):
    geo = {"version": "1.1.0", "primary_column": "g", "columns": {"g": {"geometry_types": [], **column}}}
    return pa.table({"id": [1], "g": values}).replace_schema_metadata({"geo": json.dumps(geo)})


@pytest.mark.parametrize(
    ("crs", "declared"),
    [
        ({}, "GEOMETRY(4326)"),
        ({"crs": {"id": {"authority": "OGC", "code": "CRS84"}}}, "GEOMETRY(4326)"),
        ({"crs": {"id": {"authority": "EPSG", "code": 27700}}}, "GEOMETRY(27700)"),
        ({"crs": {"name": "a local grid"}}, "GEOMETRY"),
        ({"crs": None}, "GEOMETRY"),
    ],
)
def test_the_srid_comes_from_the_crs(warehouse, write, crs, declared):
    warehouse.load(write("a.parquet", described([POINT], encoding="WKB", **crs)))
    assert declared_type(warehouse, "g") == declared
    assert warehouse.read()["g"].to_pylist() == [POINT]


def test_other_encodings_are_refused(warehouse, write):
    source = write("a.parquet", described([{"x": 1.0, "y": 2.0}], encoding="point"))
    assert "an encoding other than WKB" in warehouse.refuse(source)


def test_another_use_of_the_key_changes_nothing(warehouse, write):
    warehouse.load(write("a.parquet", pa.table({"g": [b"x"]}).replace_schema_metadata({"geo": "north"})))
    assert warehouse.read()["g"].to_pylist() == [b"x"]


@pytest.mark.skipif(not COUNTRIES.exists(), reason="the public files are not in ../shared/data")
def test_countries(warehouse):
    warehouse.load(COUNTRIES)
    assert declared_type(warehouse, "geometry") == "GEOMETRY(4326)"
    assert sorted(warehouse.read()["geometry"].to_pylist()) == sorted(pq.read_table(COUNTRIES)["geometry"].to_pylist())
