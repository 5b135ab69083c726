"""Answers on the globe beside PostGIS's: geography for distances and meeting, and densified geometry for relations."""

import csv
import math
import random

import pyarrow.parquet as pq
import pytest

from support import postgres
from support.paths import PUBLIC_DATA, needs_public_data
from support.sql import run

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("postgis")]

TOLERANCE = {"abs": 0.001, "rel": 1e-9}  # metres
SITES = {"plain": (13, 48), "antimeridian": (180, -17), "north": (40, 89), "south": (-170, -88.5)}
RELATIONS = ["TOUCH", "EQUAL", "INSIDE", "COVEREDBY", "CONTAINS", "COVERS", "ON"]
RELATIONS += ["OVERLAPBDYINTERSECT", "OVERLAPBDYDISJOINT"]


@pytest.fixture(scope="module")
def server():
    with postgres.serve(fsync="off") as (started,):
        started.run("CREATE EXTENSION postgis")
        yield started


@pytest.fixture
def load(server, warehouse, write):
    """load(name, shapes) makes the table (id, geom) on both sides, from WKT or hexadecimal WKB."""

    def load_both(name, shapes):
        text = "".join(f'{i},"{shape}"\n' for i, shape in enumerate(shapes))
        run(warehouse, f"create table {name} (id int, geom sdo_geometry(4326));")
        warehouse.run("load", write(f"{name}.csv", "id,geom\n" + text), into=name)
        server.run(
            f"drop table if exists {name}; create table {name} (id int, geom geography);"
            f"copy {name} from stdin csv;\n{text}\\.\ncreate index on {name} using gist (geom); analyze {name};"
        )

    return load_both


def ours(warehouse, text):
    return [row for row in run(warehouse, text) if row and row[0].isdigit()]


def pairs(rows):
    return {(int(row[0]), int(row[1])) for row in rows}


def with_and_without_index(warehouse):
    yield
    run(warehouse, "create index a_geom on a (geom) indextype is mdsys.spatial_index_v2;")
    yield


def check_distances(server, warehouse, which="1 = 1"):
    query = f"select a.id, b.id, {{}} from a, b where {which} order by 1, 2;"
    expected = server.run(query.format("st_distance(a.geom, b.geom)"))
    found = ours(warehouse, query.format("sdo_geom.sdo_distance(a.geom, b.geom, 0.005)"))
    assert len(found) == len(expected) > 0
    assert [
        (x, y) for x, y in zip(found, expected, strict=True) if float(x[2]) != pytest.approx(float(y[2]), **TOLERANCE)
    ] == []
    return {(int(a), int(b)): float(metres) for a, b, metres in expected}


def check_operator(warehouse, operator, expected, windows):
    """As a join, and against each of some fixed shapes."""
    join = f"select a.id, b.id from a, b where {operator.format('b.geom')} = 'TRUE';"
    assert pairs(ours(warehouse, join)) == expected, operator
    filters = "".join(
        f"select a.id, {i} i from a where {operator.format(f'sdo_geometry({shape!r}, 4326)')};\n"
        for i, shape in windows.items()
    )
    assert pairs(ours(warehouse, filters)) == {pair for pair in expected if pair[1] in windows}, operator


@needs_public_data
def test_earthquakes_and_countries(server, warehouse, load):
    with open(PUBLIC_DATA / "real/earthquakes-23k.csv") as file:
        load("a", [f"POINT ({row['Longitude']} {row['Latitude']})" for row in csv.DictReader(file)])
    table = pq.read_table(PUBLIC_DATA / "real/natural-earth_countries_geo.parquet").to_pydict()
    load("b", [shape.hex() for shape in table["geometry"]])
    windows = {
        i: table["geometry"][i].hex()
        for i, name in enumerate(table["name"])
        if name in ("Fiji", "Russia", "Antarctica", "Chile")
    }
    check_distances(server, warehouse, "mod(a.id, 500) = 0")
    inside = pairs(server.run("select a.id, b.id from a, b where st_intersects(a.geom, b.geom)"))
    near = pairs(server.run("select a.id, b.id from a, b where st_dwithin(a.geom, b.geom, 50000)"))
    assert len(windows) == 4
    assert len(near) > len(inside) > 4000
    for _ in with_and_without_index(warehouse):
        check_operator(warehouse, "sdo_anyinteract(a.geom, {})", inside, windows)
        check_operator(warehouse, "sdo_inside(a.geom, {})", inside, windows)
        check_operator(warehouse, "sdo_within_distance(a.geom, {}, 'distance=50 unit=km')", near, windows)


@needs_public_data
def test_countries_that_touch(server, warehouse, load):
    table = pq.read_table(PUBLIC_DATA / "real/natural-earth_countries_geo.parquet").to_pylist()
    # These outlines double back on themselves so closely that, with curved edges, they cross their neighbours'.
    shapes = [row["geometry"].hex() for row in table if "Sudan" not in row["name"]]
    load("a", shapes)
    load("b", shapes)
    query = "select a.id, b.id from a, b where {}"
    meeting = pairs(server.run(query.format("st_intersects(a.geom, b.geom)")))
    touching = pairs(server.run(query.format("st_touches(a.geom::geometry, b.geom::geometry)")))
    for _ in with_and_without_index(warehouse):
        check_operator(warehouse, "sdo_anyinteract(a.geom, {})", meeting, {})
        check_operator(warehouse, "sdo_touch(a.geom, {})", touching, {})


def travel(start, bearing, degrees):
    lon, lat, angle = (math.radians(v) for v in (*start, degrees))
    sine = math.sin(lat) * math.cos(angle) + math.cos(lat) * math.sin(angle) * math.cos(bearing)
    lon += math.atan2(math.sin(bearing) * math.sin(angle) * math.cos(lat), math.cos(angle) - math.sin(lat) * sine)
    return math.remainder(math.degrees(lon), 360), math.degrees(math.asin(sine))


def path(points):
    return "(" + ", ".join(f"{x!r} {y!r}" for x, y in points) + ")"


def polygon(*rings):
    return "(" + ", ".join(path([*ring, ring[0]]) for ring in rings) + ")"


def random_shapes(seed, site, reach):
    """Stars, some with a hole, each with shapes that share its vertices and edges; and lines and points."""
    rng = random.Random(seed)

    def somewhere():
        return travel(site, rng.uniform(0, math.tau), rng.uniform(0, reach))

    def star(centre, size):
        count = rng.randint(6, 20)
        ring = [
            travel(centre, (i + rng.random() / 2) * math.tau / count, size * rng.uniform(0.5, 1)) for i in range(count)
        ]
        return ring[:: rng.choice((1, -1))]

    for _ in range(5):
        centre, size = somewhere(), reach * rng.uniform(0.2, 1)
        shell, hole = star(centre, size), star(centre, size / 4)
        yield from ("POLYGON " + polygon(*rings) for rings in ([shell], [shell, hole], [hole], [[centre, *shell[:2]]]))
        yield "MULTIPOLYGON (" + polygon([centre, *shell[1:3]]) + ", " + polygon([centre, *shell[4:6]]) + ")"
        yield "LINESTRING " + path(shell[:3])
        yield "LINESTRING " + path([somewhere() for _ in range(3)])
        yield "MULTIPOINT " + path([somewhere(), somewhere()])
        yield from ("POINT " + path([point]) for point in (centre, shell[0], somewhere()))


def relation(matrix):
    """Oracle's name for a DE-9IM matrix."""
    ii, ib, ie, bi, bb, be, ei, eb, _ = (cell != "F" for cell in matrix)
    if not ii:
        return "DISJOINT" if not (ib or bi or bb) else "ON" if matrix[1] == "1" and not (ie or be) else "TOUCH"
    if not (ie or be):
        return "EQUAL" if not (ei or eb) else "COVEREDBY" if ib or bb else "INSIDE"
    if not (ei or eb):
        return "COVERS" if bi or bb else "CONTAINS"
    return "OVERLAPBDYINTERSECT" if bb else "OVERLAPBDYDISJOINT"


@pytest.mark.parametrize(
    ("name", "reach"), [("antimeridian", 4), ("north", 4), ("south", 4), ("antimeridian", 0.05), ("plain", 35)]
)
def test_random_shapes(server, warehouse, load, name, reach):
    shapes = list(random_shapes(name, SITES[name], reach))
    load("a", shapes)
    load("b", shapes)
    metres = check_distances(server, warehouse)
    sphere = "+R=6371000 +lon_0={} +lat_0={}".format(*SITES[name])
    matrices = server.run(
        f"""with flat as materialized (
                select id, st_snaptogrid(st_transform(st_segmentize(geom, {reach * 5000})::geometry,
                    '+proj=longlat +R=6371000', '+proj=stere {sphere}'), {reach / 1000}) geom from a)
            select a.id, b.id, st_relate(a.geom, b.geom) from flat a, flat b"""
    )
    expected = {(int(a), int(b)): relation(matrix) for a, b, matrix in matrices}
    assert set(expected.values()) == {"DISJOINT", *RELATIONS}
    found = ours(warehouse, "select a.id, b.id, sdo_geom.relate(a.geom, 'determine', b.geom, 0.005) from a, b;")
    assert {(int(a), int(b)): word for a, b, word in found} == expected
    windows, limit = dict(enumerate(shapes[:11])), reach * 20000
    for _ in with_and_without_index(warehouse):
        check_operator(warehouse, "sdo_anyinteract(a.geom, {})", {p for p, m in metres.items() if m == 0}, windows)
        near = {p for p, m in metres.items() if m <= limit}
        check_operator(warehouse, f"sdo_within_distance(a.geom, {{}}, 'distance={limit}')", near, windows)
        for mask in ("INSIDE+COVEREDBY", "TOUCH+ON", "DISJOINT+CONTAINS"):
            chosen = {p for p, word in expected.items() if word in mask.split("+")}
            check_operator(warehouse, f"sdo_relate(a.geom, {{}}, 'mask={mask}')", chosen, windows)
