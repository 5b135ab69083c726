"""Geometry values, their SRIDs, and the spatial functions against known answers."""

import json
import struct

import pyarrow as pa
import pytest

from support.paths import PUBLIC_DATA, needs_public_data
from support.sql import refuse, run, select, stored
from support.warehouse import Exit

SQUARE = "POLYGON ((0 0, 4 0, 4 4, 0 4, 0 0))"
POINT = "sdo_geometry(2001, 4326, sdo_point_type(1, 2, null), null, null)"
WKB = struct.pack("<BIdd", 1, 1, 1, 2)


def shape(text, srid=4326):
    return f"sdo_geometry('{text}', {srid})"


def elements(gtype, info, ordinates, srid="null"):
    return f"sdo_geometry({gtype}, {srid}, null, sdo_elem_info_array({info}), sdo_ordinate_array({ordinates}))"


def window(corners):
    return elements(2003, "1, 1003, 3", corners, 4326)


def values(warehouse, *expressions):
    return run(warehouse, "select " + ", ".join(f"{e} c{i}" for i, e in enumerate(expressions)) + " from dual;")[1]


def check(warehouse, cases):
    assert dict(zip(cases, values(warehouse, *cases), strict=True)) == cases


def determine(a, b):
    return f"sdo_geom.relate({a}, 'determine', {b}, 0.005)"


def test_constructors(warehouse):
    check(
        warehouse,
        {
            POINT: "POINT (1 2)",
            elements(2001, "1,1,1", "1,2"): "POINT (1 2)",
            elements(2002, "1,2,1", "0,0, 1.5,-1"): "LINESTRING (0 0, 1.5 -1)",
            elements(2003, "1,1003,3", "0,0, 4,4"): SQUARE,
            elements(2003, "1,1003,3, 5,2003,1", "0,0,4,4, 1,1,1,2,2,1,1,1"): SQUARE[:-1] + ", (1 1, 1 2, 2 1, 1 1))",
            elements(2004, "1,1,1, 3,2,1", "1,2, 0,0,1,1"): "GEOMETRYCOLLECTION (POINT (1 2), LINESTRING (0 0, 1 1))",
            elements(2005, "1,1,2", "1,2,3,4"): "MULTIPOINT ((1 2), (3 4))",
            elements(2006, "1,2,1, 5,2,1", "0,0,1,1, 2,2,3,3"): "MULTILINESTRING ((0 0, 1 1), (2 2, 3 3))",
            elements(2007, "1,1003,3", "0,0,4,4"): f"MULTIPOLYGON ({SQUARE[8:]})",
            "mdsys.sdo_geometry(' multipoint(1 2,-3e0 +.5)')": "MULTIPOINT ((1 2), (-3 0.5))",
            "sdo_geometry('POINT(1 2 3)')": "POINT Z (1 2 3)",
            f"sdo_util.from_wkbgeometry(hextoraw('{struct.pack('>BIdd', 0, 1, 1, 2).hex()}'))": "POINT (1 2)",
            "sdo_geometry('SRID=3857;POINT(1 2)').sdo_srid": "3857",
            "sdo_geometry(null)": "",
        },
    )


@pytest.mark.parametrize(
    ("expression", "number"),
    [
        (elements(2009, "1,1,1", "1,2"), 13028),
        (elements(2003, "1,2,1", "0,0,1,1"), 13028),
        (elements(3001, "1,1,1", "1,2,3"), 13000),
        (elements(2002, "1,2", "0,0,1,1"), 13353),
        (elements(2002, "1,2,1", "0,0,1"), 13355),
        (elements(2006, "1,2,1, 9,2,1", "0,0,1,1"), 13354),
        (elements(2002, "1,2,1", "0,0"), 13341),
        (elements(2002, "1,2,1", "0,0,1,null"), 13034),
        (elements(2002, "1,2,2", "0,0,1,1,2,0"), 13035),
        (elements(2002, "1,4,1, 1,2,1", "0,0,1,1"), 13035),
        (elements(2003, "1,1003,1", "0,0,1,1,0,0"), 13343),
        (elements(2003, "1,1003,1", "0,0,1,1,1,0,2,2"), 13348),
        (elements(2003, "1,2003,3", "0,0,1,1"), 13366),
        (elements(2003, "1,1003,3", "0,0,1,1,2,2"), 13357),
        (shape("POINT (1 91)"), 13199),
        (shape("POINT (1 2"), 13199),
        (shape("CIRCULARSTRING (0 0, 1 1, 2 0)"), 13199),
        (shape("SRID=3857;POINT (1 2)"), 13199),
        ("sdo_util.from_geojson('{}')", 13199),
        (f"sdo_anyinteract({POINT}, {shape(SQUARE, 'null')})", 13295),
        (f"sdo_anyinteract({POINT}, 1)", 932),
        (determine(shape(SQUARE), window("-180,-90, 180,90")), 13199),
        (f"sdo_relate({POINT}, {POINT}, 'mask=near')", 13207),
        (f"sdo_within_distance({POINT}, {POINT}, 'distance=-1')", 13207),
        (f"sdo_within_distance({POINT}, {POINT}, 'distance=1 units=km')", 13207),
        (f"sdo_within_distance({POINT}, {POINT}, 'distance=1 unit=cubit')", 13291),
        (f"sdo_geom.sdo_distance({shape(SQUARE, 3857)}, {shape(SQUARE, 3857)}, 1, 'unit=km')", 13291),
    ],
)
def test_refusals(warehouse, expression, number):
    run(warehouse, "create table t (i int);")
    refuse(warehouse, f"select {expression} from dual;", number)


def test_a_choice_between_two_srids_names_them(warehouse):
    query = f"select nvl({POINT}, {shape(SQUARE, 3857)}) from dual"
    run(warehouse, "create table t (i int);")
    assert "GEOMETRY(4326), found GEOMETRY(3857)" in warehouse.run("sql", query, expect=Exit.SQL).stderr


def test_round_trips(warehouse):
    texts = [
        SQUARE,
        "POINT EMPTY",
        "LINESTRING Z (0 0 1, 0.1 1e-07 2)",
        f"GEOMETRYCOLLECTION (MULTIPOINT ((1 2)), {SQUARE})",
    ]
    for form in ("wktgeometry", "wkbgeometry", "geojson"):
        check(warehouse, {f"sdo_util.from_{form}(sdo_util.to_{form}({shape(text)}))": text for text in texts})
    (text,) = values(warehouse, f"sdo_util.to_geojson({shape('MULTILINESTRING ((0 0, 1 1.5))')})")
    assert json.loads(text) == {"type": "MultiLineString", "coordinates": [[[0, 0], [1, 1.5]]]}


def test_attributes(warehouse):
    run(
        warehouse,
        f"create table t (i int, g sdo_geometry); insert into t values (1, {POINT}), (2, {shape(SQUARE)}), (3, null);",
    )
    query = "select a.g.sdo_point.x, g.sdo_point.y, a.g.sdo_gtype, a.g.sdo_srid, a.g.get_wkt() from t a order by i;"
    assert select(warehouse, query) == ["1,2,2001,4326,POINT (1 2)", f",,2003,4326,{SQUARE}", ",,,,"]
    assert select(warehouse, "select i from t where t.g.sdo_point.x = 1;") == ["1"]


def test_distances(warehouse):
    cases = [
        (shape("POINT (0 0)"), shape("POINT (0 90)"), 10001965.729),
        (shape("POINT (179.5 0)"), shape("POINT (-179.5 0)"), 111319.491),
        (shape("POINT (0 0)"), shape("POINT (180 0)"), 20003931.459),
        (shape("POINT (5 1)"), shape("LINESTRING (0 0, 10 0)"), 110574.389),
        (shape("POINT (1 1)"), shape(SQUARE), 0),
        (shape("POINT (7 8)", "null"), shape(SQUARE, "null"), 5),
    ]
    for a, b, metres in cases:
        found, *within = values(
            warehouse,
            f"sdo_geom.sdo_distance({a}, {b}, 0.005)",
            f"sdo_within_distance({a}, {b}, 'distance={metres + 0.001}')",
            f"sdo_geom.within_distance({a}, {max(metres - 0.001, 0)}, {b}, 0.005)",
        )
        assert float(found) == pytest.approx(metres, abs=0.001)
        assert [word.upper() for word in within] == ["TRUE", "FALSE" if metres else "TRUE"]
    (miles,) = values(warehouse, f"sdo_geom.sdo_distance({cases[1][0]}, {cases[1][1]}, 0.005, 'unit=MILE')")
    assert float(miles) == pytest.approx(111319.491 / 1609.344)


@pytest.mark.parametrize("srid", [4326, "null"])
def test_relations(warehouse, srid):
    cases = {
        "POINT (1 1)": "INSIDE",
        "POINT (0 1)": "TOUCH",
        "POINT (4 4)": "TOUCH",
        "POINT (5 5)": "DISJOINT",
        "POINT EMPTY": "DISJOINT",
        "LINESTRING (4 1, 4 2)": "ON",
        "LINESTRING (1 1, 4 2)": "COVEREDBY",
        "LINESTRING (1 1, 5 1)": "OVERLAPBDYDISJOINT",
        "POLYGON ((4 4, 4 0, 0 0, 0 4, 4 4))": "EQUAL",
        "POLYGON ((4 1, 5 1, 4 2, 4 1))": "TOUCH",
        "POLYGON ((1 1, 9 1, 1 2, 1 1))": "OVERLAPBDYINTERSECT",
        "POLYGON ((-1 0, 20 0, -1 20, -1 0))": "COVERS",
        "POLYGON ((-1 -1, 20 -1, -1 20, -1 -1))": "CONTAINS",
    }
    check(warehouse, {determine(shape(text, srid), shape(SQUARE, srid)): word for text, word in cases.items()})
    inside = f"{shape('POINT (1 1)', srid)}, '{{}}', {shape(SQUARE, srid)}"
    answers = {"anyinteract": "TRUE", "inside+touch": "INSIDE+TOUCH", "touch": "FALSE"}
    check(warehouse, {f"sdo_geom.relate({inside.format(mask)}, 0.005)": word for mask, word in answers.items()})


def test_the_globe(warehouse):
    cap = shape("POLYGON ((0 80, 120 80, -120 80, 0 80))")
    cut_cap = shape("POLYGON ((-180 -90, -180 -70, -60 -70, 60 -70, 180 -70, 180 -90, -180 -90))")
    belt, world = window("-170,-10, 170,10"), window("-180,-90, 180,90")
    cases = [
        ("POINT (77 90)", cap, "INSIDE"),
        ("POINT (60 82)", cap, "DISJOINT"),
        ("LINESTRING (0 88, 180 88)", cap, "INSIDE"),
        ("POINT (0 -90)", cut_cap, "INSIDE"),
        ("POINT (180 -80)", cut_cap, "INSIDE"),
        ("LINESTRING (170 -85, -170 -85)", cut_cap, "INSIDE"),
        ("POINT (-180 1)", window("170,-5, -170,5"), "INSIDE"),
        ("POINT (0 1)", window("170,-5, -170,5"), "DISJOINT"),
        ("POINT (30.003 40.00001)", window("0,40, 60,50"), "INSIDE"),
        ("POINT (30.003 50.00001)", window("0,40, 60,50"), "DISJOINT"),
        ("POINT (30 40)", window("0,40, 60,50"), "TOUCH"),
        ("POINT (60 0)", world, "INSIDE"),
        ("POINT (0 90)", world, "INSIDE"),
        ("POINT (180 0)", belt, "DISJOINT"),
        ("LINESTRING (-100 0, 0 1, 100 0)", belt, "INSIDE"),
        ("LINESTRING (0 0, 0 20)", belt, "OVERLAPBDYDISJOINT"),
        ("POINT (-180 3)", shape("POINT (180 3)"), "EQUAL"),
    ]
    check(warehouse, {determine(shape(text), other): word for text, other, word in cases})


@pytest.mark.parametrize(
    "statement",
    [
        f"insert into t values (1, {POINT});",
        f"insert into t select 1, {POINT} from dual;",
        f"insert all into t values (1, {POINT}) select 1 from dual;",
        f"insert into t values (1, null); update t set g = {POINT};",
        f"merge into t using dual on (i = 1) when not matched then insert values (1, {POINT});",
        f"declare v sdo_geometry := {POINT}; begin insert into t values (1, v); end;\n/\n",
        f"declare r t%rowtype; begin r.i := 1; r.g := {POINT}; insert into t values r; end;\n/\n",
        f"begin for n in 1 .. 2 loop savepoint s; insert into t values (1, {POINT});"
        " if n = 1 then rollback to s; end if; end loop; end;\n/\n",
    ],
)
def test_a_bare_column_takes_the_first_srid(warehouse, statement):
    run(warehouse, f"create table t (i int, g sdo_geometry);\n{statement}")
    assert stored(warehouse) == [(1, WKB)]
    assert select(warehouse, "select t.g.sdo_srid from t;") == ["4326"]
    run(warehouse, "insert into t values (2, sdo_geometry('POINT (3 4)'));")
    refuse(warehouse, f"insert into t values (3, {shape('POINT (1 2)', 3857)});", 932)


def test_geometries_without_an_srid_are_not_given_one_in_silence(warehouse):
    run(warehouse, "create table t (g sdo_geometry);")
    plain = "insert into t values (sdo_geometry('POINT (1 2)'));\n"
    run(warehouse, plain)
    refuse(warehouse, f"insert into t values ({POINT});", 13365)
    refuse(warehouse, f"select 1 from t where sdo_anyinteract(g, {POINT}) = 'TRUE';", 13295)
    run(warehouse, "alter table t modify (g sdo_geometry(4326));")
    assert select(warehouse, f"select 1 from t where sdo_anyinteract(g, {POINT}) = 'TRUE';") == ["1"]


def test_exchange_and_point_loads_give_their_srid(warehouse, write):
    columns = "(x number(3), y number(3), g sdo_geometry)"
    run(
        warehouse,
        f"create table s {columns};create table t {columns} partition by range (x) (partition p values less than (9));",
    )
    warehouse.run("load", write("s.csv", "x,y\n1,2\n"), into="s", point="g=x,y")
    run(warehouse, "alter table t exchange partition p with table s;")
    assert select(warehouse, "select t.g.sdo_srid, g from t;") == ["4326,POINT (1 2)"]


def test_variables_keep_their_srid(warehouse):
    run(warehouse, f"create table t (g sdo_geometry); insert into t values ({shape('POINT (0 0)')});")
    block = """set serveroutput on
        declare
            here sdo_geometry; there sdo_geometry; n number; srid number := 4326;
            function apart(a sdo_geometry, b sdo_geometry) return number is
            begin return round(sdo_geom.sdo_distance(a, b, 0.005)); end;
        begin
            select g into here from t;
            there := sdo_geometry(2001, srid, sdo_point_type(1, 0, null), null, null);
            select count(*) into n from t where sdo_within_distance(g, there, 'distance=112 unit=km') = 'TRUE';
            dbms_output.put_line(apart(here, there) || ' ' || n || ' ' || there.sdo_point.x || ' ' || there.get_wkt());
            {}
        end;\n/\n"""
    assert run(warehouse, block.format(""))[-1] == ["111319 1 1 POINT (1 0)"]
    member = """for r in (select g from t) loop
        dbms_output.put_line(r.g.sdo_point.y || sdo_geometry('POINT (7 8)').sdo_point.x || r.g.get_wkt()); end loop;"""
    assert run(warehouse, block.format(member))[-1] == ["07POINT (0 0)"]
    refuse(warehouse, block.format(f"n := apart(here, {shape('POINT (1 0)', 3857)});"), 13295)


def test_text_and_bytes_are_checked_whole(warehouse, write):
    run(warehouse, "create table t (i int, g sdo_geometry(4326));")
    extended = struct.pack("<BIIdd", 1, 0x20000001, 4326, 1, 2).hex()
    good = ["POINT (1 2)", "SRID=4326;point(1 2)", WKB.hex(), extended]
    warehouse.run("load", write("good.csv", "i,g\n" + "".join(f"1,{text}\n" for text in good) + "2,\n"), into="t")
    assert stored(warehouse) == [(1, WKB)] * 4 + [(2, None)]
    bad = {"SRID=3857;POINT (1 2)": "SRID 3857", "POINT (1 99)": "latitude", WKB.hex()[:-2]: "cut short"}
    for text, reason in bad.items():
        assert (
            reason in warehouse.run("load", write("bad.csv", f"i,g\n1,{text}\n"), into="t", expect=Exit.BAD_DATA).stderr
        )
    source = write("bad.parquet", pa.table({"i": [1], "g": [WKB + b"x"]}))
    assert "bytes follow" in warehouse.run("load", source, into="t", expect=Exit.BAD_DATA).stderr


def test_conditions_on_both_paths(warehouse):
    point = "sdo_geometry(2001, 4326, sdo_point_type(level, nullif(level, 3), null), null, null)"
    run(warehouse, f"create table t as select level i, {point} g from dual connect by level <= 6;")
    box = window("1.5,0, 4.5,9")
    conditions = {
        f"sdo_inside(g, {box})": ["2", "4"],
        f"sdo_contains({box}, g) = 'TRUE'": ["2", "4"],
        f"sdo_geom.within_distance(g, 1, (select {box} from dual), 1) = 'TRUE'": ["2", "4"],
        f"sdo_filter(g, {box}) = 'TRUE'": ["2", "4"],
        f"sdo_anyinteract(g, {box}) <> 'TRUE'": ["1", "5", "6"],
        f"sdo_relate(g, {box}, 'mask=disjoint querytype=window') = 'TRUE'": ["1", "5", "6"],
        f"sdo_within_distance(g, {box}, 'distance=' || i * 20 || ' unit=km') = 'TRUE'": ["2", "4", "5"],
    }
    for condition, expected in conditions.items():
        assert select(warehouse, f"select i from t where {condition};") == expected
        assert (
            select(
                warehouse, f"select i from t group by i having max(case when {condition} then 1 end) = 1 order by i;"
            )
            == expected
        )


@needs_public_data
def test_a_file_gives_its_srid(warehouse):
    run(warehouse, "create iceberg table t (name string, continent string, geometry geometry);")
    warehouse.run("load", PUBLIC_DATA / "real/natural-earth_countries_geo.parquet", into="t")
    query = f"select name from t where sdo_contains(geometry, {shape('POINT (0 -90)')}) = 'TRUE';"
    assert select(warehouse, query) == ["Antarctica"]
