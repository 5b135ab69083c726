"""Pruned searches, spatial joins and SDO_NN against brute force, with an index and without. For brute force the same
test is hidden in a CASE, which no planner sees into."""

import random
import re

import pytest

from support import sql
from support.queries import FORCED, answers, unordered

INDEX = "CREATE INDEX place ON points (geom) INDEXTYPE IS mdsys.spatial_index_v2 LOCAL;"
CENTRES = [(10, 50), (179.5, -20), (-179.5, -20), (40, 88.5), (-60, 0)]


def shape(wkt, srid):
    return f"SDO_GEOMETRY('{wkt}', {srid})"


def wrap(x):
    return round((x + 180) % 360 - 180, 5)


def polygon(x, y, size):
    corners = [(x - size, y - size), (x + size, y - size), (x + size / 2, y + size), (x - size, y - size)]
    return f"POLYGON (({', '.join(f'{wrap(a)} {min(b, 89.9):.5f}' for a, b in corners)}))"


def fill(warehouse, srid, indexed):
    """Each centre has a partition of its own, so that a search which prunes wrongly loses rows."""
    rng = random.Random(srid)
    points = [
        (i, i % 5, shape(f"POINT ({wrap(x + rng.uniform(-2, 2))} {y + rng.uniform(-1.4, 1.4):.5f})", srid))
        for i, (x, y) in enumerate(CENTRES * 40)
    ]
    points += [(200, 0, "NULL"), (201, 1, shape("POINT (180 -20)", srid)), (202, 3, shape("POINT (0 90)", srid))]
    zones = [polygon(x + rng.uniform(-1, 1), y - rng.uniform(0, 1), rng.uniform(0.2, 1.5)) for x, y in CENTRES * 3]
    zones += ["LINESTRING (9 49, 11 51)", "POINT (-180 -20)", "POINT (100 0)", "POLYGON EMPTY"]
    zones = [(i, f"'zone {i}'" if i % 7 else "NULL", shape(wkt, srid)) for i, wkt in enumerate(zones)]
    sql.run(
        warehouse,
        f"""CREATE TABLE points (id INT, part INT, geom SDO_GEOMETRY({srid})) PARTITION BY (part);
            CREATE TABLE zones (id INT, name VARCHAR2(20), geom SDO_GEOMETRY({srid}));
            {"".join(f"INSERT INTO points VALUES ({a}, {b}, {c});" for a, b, c in points)}
            {"".join(f"INSERT INTO zones VALUES ({a}, {b}, {c});" for a, b, c in zones)}
            INSERT INTO zones VALUES (99, 'nowhere', NULL);
            COMMIT;
            {INDEX * indexed}""",
    )


@pytest.fixture(params=[(4326, True), (4326, False), (3857, True)], ids=["indexed", "unindexed", "plane"])
def srid(request, warehouse):
    fill(warehouse, *request.param)
    return request.param[0]


def agree(warehouse, pairs, env=None):
    """Gives the answers."""
    found = answers(warehouse, [query for pair in pairs for query in pair], env)
    for (query, _), ours, expected in zip(pairs, found[::2], found[1::2], strict=True):
        assert isinstance(expected, list), query
        assert unordered(ours) == unordered(expected), query
    return found[::2]


def with_brute_force(query):
    """The spatial conditions are in braces."""
    return re.sub("[{}]", "", query), query.replace("{", "CASE WHEN ").replace("}", " THEN 1 END = 1")


def distance(srid):
    return "'distance=60 unit=km'" if srid == 4326 else "'distance=0.6'"


def test_searches(warehouse, srid):
    conditions = []
    for x, y in CENTRES:
        area, centre = shape(polygon(x, y, 1), srid), shape(f"POINT ({x} {y})", srid)
        conditions += [f"SDO_ANYINTERACT(geom, {area})", f"SDO_CONTAINS({area}, geom)"]
        conditions += [f"SDO_WITHIN_DISTANCE(geom, {centre}, {distance(srid)})"]
    pairs = [with_brute_force(f"SELECT id FROM points WHERE {{{c} = 'TRUE'}}") for c in conditions]
    assert sum(map(bool, agree(warehouse, pairs))) > 10
    agree(warehouse, pairs[:3], FORCED)


def test_joins(warehouse, srid):
    meets, near = "{SDO_ANYINTERACT(p.geom, z.geom) = 'TRUE'}", f"SDO_WITHIN_DISTANCE(p.geom, z.geom, {distance(srid)})"
    both = "SELECT p.id, z.id, z.name FROM"
    queries = [
        f"{both} points p JOIN zones z ON {meets}",
        f"{both} zones z, points p WHERE {{{near} = 'TRUE'}} AND p.id > 20 AND z.id <> 3 AND p.id > z.id * 5",
        f"{both} points p, zones z WHERE {{SDO_INSIDE(p.geom, z.geom) = 'TRUE'}}",
        f"{both} points p, zones z WHERE {{SDO_CONTAINS(z.geom, p.geom) = 'TRUE'}} AND z.id = 5",
        f"{both} points p, zones z WHERE {{SDO_FILTER(z.geom, p.geom) = 'TRUE'}}",
        f"{both} points p LEFT JOIN zones z ON {meets} AND z.id < 12",
        f"{both} points p LEFT JOIN zones z ON {meets} AND p.id < 100",
        f"{both} points p LEFT JOIN zones z ON {meets} AND z.id < 0 WHERE z.id IS NULL",
        f"{both} points p RIGHT JOIN zones z ON {meets}",
        f"{both} points p FULL JOIN zones z ON {meets}",
        f"{both} points p JOIN zones z ON {meets} AND p.part = z.id",
        f"{both} zones p JOIN zones z ON {meets}",
        f"{both} (SELECT * FROM points ORDER BY id FETCH FIRST 90 ROWS ONLY) p, "
        f"(SELECT * FROM zones UNION ALL SELECT * FROM zones) z WHERE {meets}",
        f"WITH w AS (SELECT * FROM zones WHERE id < 16) {both} w p, w z WHERE {{{near} = 'TRUE'}}",
        f"SELECT p.id, z.id, y.id, k.name FROM zones k, points p, zones z, zones y WHERE {meets} AND k.id = p.part "
        "AND {SDO_ANYINTERACT(y.geom, p.geom) = 'TRUE'} AND y.id < z.id",
        f"SELECT z.name, COUNT(*) FROM points p, zones z WHERE {meets} GROUP BY z.name",
        f"SELECT COUNT(*) FROM points p, zones z WHERE {meets}",
        f"SELECT k.id, (SELECT COUNT(*) FROM (SELECT * FROM points WHERE part = k.id) p, zones z WHERE {meets}) "
        "FROM zones k",
        f"SELECT z.id FROM zones z WHERE EXISTS (SELECT 1 FROM points p WHERE {meets})",
    ]
    pairs = [with_brute_force(query) for query in queries]
    assert all(agree(warehouse, pairs))
    agree(warehouse, pairs[:2], FORCED)


def test_nearest(warehouse, srid):
    pairs = []
    for place, count in [("10 50", 1), ("-179.9 -20", 9), ("-140 89.9", 5), ("120 -40", 45), ("0 0", 500)]:
        point = shape(f"POINT ({place})", srid)
        measured = f"SELECT id, SDO_GEOM.SDO_DISTANCE(geom, {point}, 0.005) d FROM points WHERE geom IS NOT NULL"
        nearest = f"({measured} ORDER BY d FETCH FIRST {count} ROWS ONLY)"
        search = f"FROM points WHERE SDO_NN(geom, {point}, 'sdo_num_res={count}', 1) = 'TRUE'"
        pairs += [
            (f"SELECT id, ROUND(SDO_NN_DISTANCE(1), 3) {search}", f"SELECT id, ROUND(d, 3) FROM {nearest}"),
            (f"SELECT id {search} AND id > 100", f"SELECT id FROM {nearest} WHERE id > 100"),
        ]
    most = 60_000 if srid == 4326 else 0.6
    for parameters, condition in [("", "1 = 1"), (distance(srid).strip("'"), f"d <= {most}")]:
        # Distances are compared, since any of the points in a zone may be its nearest.
        joined = (
            f"SELECT z.id, ROUND(SDO_NN_DISTANCE(7) * {1000 if 'km' in parameters else 1}, 3) FROM zones z "
            f"JOIN points p ON SDO_NN(p.geom, z.geom, 'sdo_num_res=3 {parameters}', 7) = 'TRUE' WHERE z.id <> 2"
        )
        ranked = (
            "SELECT id, ROUND(d, 3) FROM (SELECT id, d, ROW_NUMBER() OVER (PARTITION BY id ORDER BY d) place FROM "
            "(SELECT z.id, SDO_GEOM.SDO_DISTANCE(p.geom, z.geom, 0.005) d FROM zones z, points p "
            f"WHERE z.id < 18 AND z.id <> 2 AND p.geom IS NOT NULL)) WHERE place <= 3 AND {condition}"
        )
        pairs.append((joined, ranked))
    assert sum(map(bool, agree(warehouse, pairs))) > 9


def test_plans_and_refusals(warehouse):
    fill(warehouse, 4326, True)
    point = shape("POINT (10 50)", 4326)

    def plan(query):
        return warehouse.run("sql", stdin=f"EXPLAIN PLAN FOR {query};".encode()).stdout

    assert "geom meets the box" in plan(f"SELECT id FROM points WHERE SDO_ANYINTERACT(geom, {point}) = 'TRUE'")
    for join in ("JOIN", "LEFT JOIN"):
        assert "Spatial join" in plan(f"SELECT 1 FROM points p {join} zones z ON SDO_INSIDE(p.geom, z.geom) = 'TRUE'")
    search = f"SELECT id FROM points WHERE SDO_NN(geom, {point}, 'sdo_num_res=2') = 'TRUE'"
    assert "Nearest neighbours" in plan(search)
    refused = {
        search.replace("sdo_num_res", "sdo_batch_size"): 13207,
        search.replace("=2", "=0"): 13207,
        search.replace("=2", "=2 unit=cubit"): 13291,
        f"{search} OR id = 1": 13249,
        search.replace("=2", "=2 distanse=5"): 13207,
        search.replace("WHERE", "LEFT JOIN (SELECT id other FROM zones) ON part < other WHERE"): 13249,
        search.replace("id", "SDO_NN_DISTANCE(1)"): 29908,
        search.replace(point, "NULL"): [],
    }
    assert answers(warehouse, list(refused)) == list(refused.values())
    sql.run(warehouse, f"DELETE FROM points WHERE {search.split('WHERE')[1]}; COMMIT;")
    assert sql.select(warehouse, "SELECT COUNT(*) FROM points;") == ["201"]


@pytest.mark.threads
def test_many_batches(warehouse):
    """A grid of 300 by 300 points, one unit apart."""
    point = "SDO_GEOMETRY(2001, 3857, SDO_POINT_TYPE(MOD(LEVEL - 1, 300), TRUNC((LEVEL - 1) / 300), NULL), NULL, NULL)"
    sql.run(
        warehouse,
        f"""CREATE TABLE grid (id INT, name VARCHAR2(9), geom SDO_GEOMETRY(3857)) PARTITION BY (BUCKET(4, id));
            INSERT INTO grid SELECT LEVEL, 'n' || LEVEL, {point} FROM dual CONNECT BY LEVEL <= 90000;
            COMMIT;""",
    )
    neighbours = (
        "SELECT COUNT(*), SUM(ABS(a.id - SUBSTR(b.name, 2))) FROM grid a, grid b "
        "WHERE SDO_WITHIN_DISTANCE(a.geom, b.geom, 'distance=1') = 'TRUE'"
    )
    everything = "SELECT COUNT(*) FROM grid a, grid b WHERE SDO_NN(a.geom, b.geom, 'sdo_num_res=50000') = 'TRUE'"
    nearest = f"SELECT id FROM grid WHERE SDO_NN(geom, {shape('POINT (5000 1)', 3857)}, 'sdo_num_res=3') = 'TRUE'"
    steps = 2 * 299 * 300
    found = answers(warehouse, [neighbours, f"{everything} AND b.id < 3", f"{nearest} ORDER BY id"])
    assert found == [[(90000 + 2 * steps, steps * 301)], [(100000,)], [(300,), (600,), (900,)]]
    result = warehouse.run("sql", stdin=f"{neighbours};".encode(), memory="32M", expect=None)
    assert result.returncode != 0
    assert "one side of a spatial join is held in memory" in result.stderr
