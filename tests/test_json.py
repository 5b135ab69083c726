"""JSON Lines, JSON arrays and GeoJSON, against Python's own parser."""

import bz2
import gzip
import json
import random
import struct
from datetime import date, datetime
from decimal import Decimal

import pytest

from support.paths import PUBLIC_DATA
from support.warehouse import Exit

LATE = 20_000  # more rows than the sample, and than one piece
RECORDS = [
    {"id": 1, "day": "2024-01-31", "city": "Köln", "price": 1.5, "paid": True, "tags": ["a"], "ship": {"zip": "05067"}},
    {"id": 2, "day": "2024-02-01", "city": 'a "b"\n😀', "price": -2, "paid": False, "tags": [], "ship": {"zip": ""}},
    {"id": 3, "day": None, "city": "", "price": 0.25, "paid": None, "tags": None, "ship": None},
]
COLUMNS = "id BIGINT, day DATE, city STRING, price DECIMAL(18,2) EXACT, paid BOOLEAN, "
COLUMNS += "tags LIST<STRING>, ship STRUCT<zip STRING>"


def lines(records, end="\n", **options):
    return "".join(json.dumps(record, **options) + end for record in records)


def records_of(warehouse, name="t"):
    return sorted(warehouse.read(name).to_pylist(), key=lambda record: record["id"])


def values(warehouse):
    return [record["v"] for record in records_of(warehouse)]


def column(*texts, before=0, filler="1"):
    return "".join(f'{{"id":{i},"v":{text}}}\n' for i, text in enumerate([filler] * before + list(texts)))


def rejects(warehouse):
    found = warehouse.read("t_rejects").sort_by("line").to_pylist()
    return [(row["line"], row["raw"].decode(errors="replace"), row["reason"]) for row in found]


SAVED = {
    "lines": lines(RECORDS, ensure_ascii=False),
    "escapes": lines(RECORDS),
    "compact": lines(RECORDS, separators=(",", ":")).rstrip(),
    "crlf": "\ufeff" + lines(RECORDS, "\r\n  \r\n"),
    "cr": lines(RECORDS, "\r"),
    "commas": lines(RECORDS, ",\n"),
    "one line": lines(RECORDS, ""),
    "indented": lines(RECORDS, indent=2),
    "sequence": "".join("\x1e" + lines([record]) for record in RECORDS),
    "array": json.dumps(RECORDS),
    "indented array": json.dumps(RECORDS, indent="\t"),
    "arrays": lines([RECORDS[:2], [], RECORDS[2:]]),
    "key order": lines([RECORDS[0], dict(reversed(RECORDS[1].items())), RECORDS[2]]),
    "absent keys": lines({key: v for key, v in record.items() if v is not None} for record in RECORDS),
    "key case": lines([RECORDS[0], *({key.upper(): v for key, v in record.items()} for record in RECORDS[1:])]),
    "day first": lines(RECORDS).replace("2024-01-31", "31.01.2024").replace("2024-02-01", "01.02.2024"),
    "month first": lines(RECORDS).replace("2024-01-31", "1/31/2024").replace("2024-02-01", "2/1/2024"),
    "gzip": gzip.compress(json.dumps(RECORDS).encode()),
    "bzip2": bz2.compress(lines(RECORDS[:1]).encode()) + bz2.compress(lines(RECORDS[1:]).encode()),
}


@pytest.mark.parametrize("form", SAVED)
def test_every_form_gives_one_table(warehouse, write, form):
    path = write("sales", SAVED[form])
    assert warehouse.load(path)["columns"] == COLUMNS
    warehouse.load(path, into="declared", columns=COLUMNS)
    expected = [r | {"day": r["day"] and date.fromisoformat(r["day"]), "price": Decimal(r["price"])} for r in RECORDS]
    assert records_of(warehouse) == records_of(warehouse, "declared") == expected


@pytest.mark.parametrize("before", [1, LATE])
@pytest.mark.parametrize(
    ("filler", "text", "declared", "value"),
    [
        ("1", "9007199254740993", "BIGINT", 9007199254740993),
        ("1", "0.12345678901234567891", "DECIMAL(38,24) EXACT", Decimal("0.12345678901234567891")),
        ("1", "1E3", "DOUBLE", 1000),
        ("1", "-0", "BIGINT", 0),
        ("1", "-Infinity", "DOUBLE", float("-inf")),
        ("1", "1e999", "STRING", "1e999"),
        ("1", '"2"', "STRING", "2"),
        ("1", '{ "a" : [1, " "] }', "STRING", '{"a":[1," "]}'),
        ("null", "true", "BOOLEAN", True),
        ('"2024-01-31"', '"2024-01-31T05:00:00"', "TIMESTAMP", datetime(2024, 1, 31, 5)),
        ('"2024-01-31"', '"20240131"', "STRING", "20240131"),
        ("[]", "[[1.5], null]", "LIST<LIST<DECIMAL(18,1) EXACT>>", [[Decimal("1.5")], None]),
        ("[1]", "2", "STRING", "2"),
        ("{}", '{"a":1}', "STRUCT<a BIGINT>", {"a": 1}),
        (
            '{"a":1}',
            '{"b":[{"c":true}]}',
            "STRUCT<a BIGINT, b LIST<STRUCT<c BOOLEAN>>>",
            {"a": None, "b": [{"c": True}]},
        ),
    ],
)
def test_a_value_gives_one_type_wherever_it_stands(warehouse, write, before, filler, text, declared, value):
    report = warehouse.load(write("a.jsonl", column(text, before=before, filler=filler)))
    assert report["columns"] == f"id BIGINT, v {declared}"
    found = warehouse.read().sort_by("id")["v"]
    assert (len(found), found[-1].as_py()) == (before + 1, value)


@pytest.mark.threads
def test_late_keys_become_columns_in_the_order_of_their_lines(warehouse, write):
    records = [{"id": i} for i in range(2 * LATE)]
    records[LATE] |= {"z": 1, "never": None}
    records[-1] |= {"a": "x"}
    report = warehouse.load(write("a.jsonl", lines(records)), write("b.jsonl", '{"id":-1}'), threads=3)
    assert report["columns"] == "id BIGINT, z BIGINT, never STRING, a STRING"
    found = records_of(warehouse)[1:]
    assert [{key: v for key, v in r.items() if v is not None or key in records[r["id"]]} for r in found] == records


def test_files_of_one_load_may_differ_in_keys_and_types(warehouse, write):
    report = warehouse.load(write("a.json", '{"id":1,"v":1}'), write("b.json", '{"v":"x","id":2,"w":[1]}'))
    assert report["columns"] == "id BIGINT, v STRING, w LIST<BIGINT>"
    assert warehouse.rows() == [(1, "1", None), (2, "x", [1])]


def test_a_key_that_the_table_lacks_stops_the_load_or_evolves_it(warehouse, write):
    warehouse.load(write("a.jsonl", '{"id":-1}'), columns="id INT, v STRUCT<a INT>")
    path = write("b.jsonl", column(before=LATE, filler='{"a":1}') + '{"id":3000000000,"note":"late"}\n')
    assert '"note"' in warehouse.refuse(path, reject_limit="unlimited")
    nested = write("c.jsonl", '{"id":-2,"v":{"b":2}}')
    assert 'line 1: has a key "b" that the struct v lacks' in warehouse.refuse(nested)
    report = warehouse.load(path, nested, evolve=True)
    assert report["columns"] == "id BIGINT, v STRUCT<a INT, b BIGINT>, note STRING"
    found = warehouse.run("sql", "SELECT * FROM t WHERE id > 1000000 OR id = -2 ORDER BY id", output="json").stdout
    assert [list(row.values()) for row in json.loads(found)] == [
        [-2, {"a": None, "b": 2}, None],
        [3 * 10**9, None, "late"],
    ]


def test_the_report_says_why_numbers_became_text(warehouse, write):
    report = warehouse.load(write("a.jsonl", '{"a":"n/a","b":"1.50","zip":"12345"}\n{"a":2}\n'))
    assert report["made_text"] == 'a because of "n/a", b because of the quotes in "1.50"'


def test_a_record_past_the_limit_is_refused(warehouse, write):
    path = write("a.json.gz", gzip.compress(b'{"items":["' + b"x" * 2**20) + gzip.compress(b"x" * 2**20) * 90)
    assert "longer than the limit of 64 MiB; if the records are in an array" in warehouse.refuse(path)


def test_standard_input_and_the_history(warehouse, write):
    assert warehouse.load("-", stdin=lines(RECORDS).encode(), into="piped")["rows_loaded"] == 3
    path = write("a.jsonl", column(before=LATE))
    warehouse.load(path)
    path.touch()
    assert warehouse.load(path)["files_skipped"] == 1


def test_objects_with_keys_that_are_data_become_a_map(warehouse, write):
    report = warehouse.load(write("a.jsonl", column(*(f'{{"k{i}":{i}}}' for i in range(300)))))
    assert report["columns"] == "id BIGINT, v MAP<STRING, BIGINT>"
    assert values(warehouse) == [[(f"k{i}", i)] for i in range(300)]


BAD_LINES = {
    '{"id":1,"v":[1,2': "is not valid JSON: it ends too soon",
    '{"id":1,"v":[1,]}': 'a comma follows the last item, at "]}"',
    '{"id":01}': "a number starts with a zero",
    '{"id":1.}': "a number lacks a digit",
    "{'id':1}": "single quotes",
    '{"id":1,"v":"\\x"}': "a backslash starts no escape",
    '{"id":1,"v":"open}': "a string is not closed",
    '{"id":1} x': "text follows the value",
    "// note": "it has a comment",
    "```": "Markdown",
    "[1]": "is not an object",
    '{"id":1,"ID":2}': 'has the key "id" twice',
    '{"id":1.5}': '"1.5" ',
    '{"id":1,"v":[1,"x"]}': '"x" is not an integer',
    '{"id":1,"v":7}': '"7" is not an array',
    '{"id":1,"s":"\\ud83d"}': "UTF-8",
    '{"id":1,"m":{"1":1,"01":2}}': "has a key twice",
    '{"id":1,"s":' + "[" * 100_000: "nests more than 512 deep",
}


def test_a_bad_line_is_rejected_with_its_bytes_and_spoils_no_other(warehouse, write):
    text = "".join(f'{{"id":{i},"v":[{i}]}}\r\n{bad}\r\n' for i, bad in enumerate(BAD_LINES))
    path, columns = write("a.jsonl", text), "id INT, v LIST<INT>, s STRING, m MAP<INT, INT>"
    assert "a.jsonl line 2: is not valid JSON" in warehouse.refuse(path, columns=columns)
    warehouse.load(path, columns=columns, reject_limit="unlimited")
    assert values(warehouse) == [[i] for i in range(len(BAD_LINES))]
    for i, ((line, raw, reason), bad) in enumerate(zip(rejects(warehouse), BAD_LINES, strict=True)):
        assert (line, raw) == (2 * i + 2, bad)
        assert BAD_LINES[bad] in reason


def test_a_malformed_line_teaches_no_type(warehouse, write):
    report = warehouse.load(write("a.jsonl", '{"id":"x","other":1,\n{"id":1}\n'), reject_limit=1)
    assert (report["columns"], report["rows_loaded"]) == ("id BIGINT", 1)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('[{"id":1},\n{"id":2}', "line 2: the text is not valid JSON: its array is not closed"),
        ('[{"id":1},\n{"id":2 {"id":3}]', "line 2: the text is not valid JSON: a comma or } was expected"),
        ('[{"id":1}] {"id":2}', "text follows its end"),
        ('{\n"id": 1\n}\n{\n"id": 2', "line 5: the text is not valid JSON: it ends too soon"),
        ('{"type":"FeatureCollection","features":[{"id":1}]', "it ends too soon"),
        ("[[1],[2]]", "--column-path"),
        ("{}\n{}\n", "no keys"),
        (json.dumps({f"k{i}": 0 for i in range(10_001)}), "over 10000 different keys"),
        (bz2.compress(b'{"id":1}\n' * 9)[:-3], "truncated"),
    ],
    ids=range(9),
)
def test_text_whose_records_are_in_doubt_stops_the_load(warehouse, write, text, message):
    assert message in warehouse.refuse(write("a.json", text), reject_limit="unlimited")


def test_a_record_that_would_expand_without_bound_is_a_bad_row(warehouse, write):
    members = ", ".join(f"m{i} INT" for i in range(200))
    path = write("a.jsonl", '{"v":[' + "{}," * 100_000 + "{}]}")
    assert "over 16 million values" in warehouse.refuse(path, columns=f"v LIST<STRUCT<{members}>>")


def test_dates_with_two_readings_ask_for_the_flag(warehouse, write):
    path = write("a.jsonl", column('"03/04/2024"'))
    assert "--date-format" in warehouse.refuse(path)
    warehouse.load(path, date_format="DD/MM/YYYY")
    assert values(warehouse) == [date(2024, 4, 3)]


def test_a_partition_column_keeps_its_type(warehouse, write):
    path = write("a.jsonl", column('"soon"', before=LATE, filler='"2024-01-31"'))
    report = warehouse.load(path, partition_by="day(v)", reject_limit=1)
    assert (report["columns"], report["rows_rejected"]) == ("id BIGINT, v DATE", 1)


def test_an_absent_key_gets_the_default_and_null_stays_null(warehouse, write):
    warehouse.run("sql", "CREATE TABLE t (id NUMBER(9), v VARCHAR2(9) DEFAULT 'none')")
    warehouse.load(write("a.jsonl", '{"id":1}\n{"id":2,"v":null}\n{"id":3,"v":"x"}\n'))
    assert values(warehouse) == ["none", None, "x"]


def test_an_absent_key_gets_the_value_of_its_folder(warehouse, tmp_path):
    (tmp_path / "in/v=7").mkdir(parents=True)
    (tmp_path / "in/v=7/a.jsonl").write_text('{"id":1}\n{"id":2,"v":8}\n')
    warehouse.load(tmp_path / "in")
    assert values(warehouse) == [7, 8]


def random_value(rng, depth):
    kind = rng.randrange(7 if depth else 5)
    if kind == 5:
        return [random_value(rng, depth - 1) for _ in range(rng.randrange(4))]
    if kind == 6:
        return {key: random_value(rng, depth - 1) for key in rng.sample(["a", "}", '"', "é"], rng.randrange(4))}
    text = "".join(rng.choices('x\\"[]{},\n😀', k=rng.randrange(40)))
    return [None, True, rng.randrange(-(10**20), 10**20), rng.random(), text][kind]


def random_maker(rng, depth):
    """A function that makes values of one random type."""
    kind = rng.randrange(4 if depth else 2)
    parts = {key: random_maker(rng, depth - 1) for key in "abc"[: rng.randrange(1, 4)]} if kind > 1 else {}
    makers = [
        lambda: rng.randrange(-(2**63), 2**63) >> rng.randrange(64),
        lambda: "x" + "".join(rng.choices('ab\\"\té', k=rng.randrange(20))),
        lambda: [parts["a"]() for _ in range(rng.randrange(4))],
        lambda: {key: parts[key]() for key in rng.sample(list(parts), len(parts))},
    ]
    return lambda: None if rng.random() < 0.15 else makers[kind]()


@pytest.mark.parametrize("seed", range(3))
def test_random_nested_records_come_back_whole(warehouse, write, seed):
    rng = random.Random(seed)
    makers = {f"c{i}": random_maker(rng, 3) for i in range(4)}
    records = [{"id": i} | {name: make() for name, make in makers.items()} for i in range(5000)]
    warehouse.load(write("a.jsonl", lines(records)), memory="32M")
    assert records_of(warehouse) == records


@pytest.mark.threads
@pytest.mark.parametrize("cpu", ["portable", "avx2", "avx512"])
def test_one_array_is_read_by_many_threads(warehouse, write, cpu):
    rng = random.Random(cpu)
    records = [{"id": i, "v": [random_value(rng, 3)]} for i in range(8000)]
    records[-2]["id"] = "x"
    path = write("a.json", json.dumps({"result": {"items": records, "more": [{}]}}).replace('{"id"', '\n{"id"'))
    options = {"columns": "id INT, v STRING", "record_path": "$.result.items", "threads": 4, "reject_limit": 1}
    warehouse.load(path, env={"CALVE_CPU": cpu}, **options)
    assert [reject[:2] for reject in rejects(warehouse)] == [(8000, json.dumps(records.pop(-2)))]
    assert [json.loads(text) for text in values(warehouse)] == [record["v"] for record in records]


ORDERS = '[{"id":1,"user":{"full name":"Ann"},"items":[{"n":5},{"n":6}],"x":0},{"id":2,"user":7,"items":[]}]'
PATHS = ["$.id", '$.user."full name"', "$.items[1].n", "$.items"]
CHOSEN = [(1, "Ann", 6, '[{"n":5},{"n":6}]'), (2, None, None, "[]")]


def test_column_paths(warehouse, write):
    path, paths = write("a.json", ORDERS), ", ".join(PATHS)
    report = warehouse.load(path, into="guessed", column_path=paths)
    assert report["columns"] == 'id BIGINT, "user_full name" STRING, items_1_n BIGINT, items LIST<STRUCT<n BIGINT>>'
    warehouse.load(path, column_path=paths, columns="a INT, b STRING, c INT, d STRING")
    assert warehouse.rows() == CHOSEN
    warehouse.load(write("b.jsonl", '[1,"a"]\n[2,"b"]\n'), into="arrays", column_path="$[1], $")
    assert warehouse.rows("arrays") == [("a", ["1", "a"]), ("b", ["2", "b"])]
    assert "$.a[*]" in warehouse.refuse(path, into="u", column_path="$.a[*]", expect=Exit.USAGE)
    assert "one for each" in warehouse.refuse(path, into="u", column_path="$.x", columns="a INT, b INT", expect=2)


@pytest.mark.parametrize("paths", [PATHS, json.dumps(PATHS)], ids=["array", "string"])
def test_copy_data_with_columnpath(warehouse, write, paths):
    path, options = write("a.json", ORDERS), json.dumps({"type": "json", "columnpath": paths})
    warehouse.run(
        "sql",
        f"""CREATE TABLE t (a NUMBER(9), b VARCHAR2(9), c NUMBER(9), d CLOB);
        EXEC DBMS_CLOUD.COPY_DATA('T', file_uri_list => '{path}', format => '{options}')""",
    )
    assert warehouse.rows() == CHOSEN


def test_column_paths_leave_out_the_columns_of_folders(warehouse, tmp_path):
    (tmp_path / "in/k=7").mkdir(parents=True)
    (tmp_path / "in/k=7/a.json").write_text(ORDERS)
    options = json.dumps(
        {"type": "json", "columnpath": ["$.id"], "partition_columns": [{"name": "k", "type": "number"}]}
    )
    script = f"""BEGIN DBMS_CLOUD.CREATE_EXTERNAL_PART_TABLE('E', file_uri_list => '{tmp_path}/in/*.json',
        column_list => 'a NUMBER', format => '{options}'); END;\n/\nSELECT a, k FROM e;"""
    assert warehouse.run("sql", script, output="csv").stdout.split() == ["a,k", "1,7", "2,7"]


def test_copy_data_drops_no_key(warehouse, write):
    path = write("a.jsonl", '{"id":1}\n{"id":2,"v":3}\n')
    copy = f"""CREATE TABLE t (id NUMBER(9));
        EXEC DBMS_CLOUD.COPY_DATA('T', file_uri_list => '{path}', format => '{{"type":"json","rejectlimit":1}}')"""
    warehouse.run("sql", copy)
    assert warehouse.rows() == [(1,)]
    assert rejects(warehouse) == [(2, '{"id":2,"v":3}', 'has a key "v" that the table lacks')]


def test_an_external_table_has_the_keys_of_the_whole_file_or_those_listed(warehouse, write):
    path = write("a.jsonl", column(before=LATE) + '{"id":-1,"v":0.5,"late":"x"}')
    create = (
        f"""EXEC DBMS_CLOUD.CREATE_EXTERNAL_TABLE('%s', file_uri_list => '{path}', format => '{{"type":"json"}}'%s)"""
    )
    script = f"""{create % ("E", "")}\n{create % ("F", ", column_list => 'id NUMBER'")}
        SELECT SUM(v) AS v, MAX(late) AS late FROM e;\nSELECT MIN(id) AS id FROM f;"""
    assert warehouse.run("sql", script, output="csv").stdout.lower().split() == ["v,late", "20000.5,x", "id", "-1"]


def feature(key, geometry, **properties):
    return {"type": "Feature", "id": key, "properties": properties, "geometry": geometry}


KINDS = ["Point", "LineString", "Polygon", "MultiPoint", "MultiLineString", "MultiPolygon", "GeometryCollection"]


def wkb(shape):
    def plain(part):
        if isinstance(part[0], list):
            return struct.pack("<I", len(part)) + b"".join(map(plain, part))
        return struct.pack(f"<{len(part)}d", *part)

    kind, parts = shape["type"], shape.get("geometries")
    if kind.startswith("Multi"):
        parts = [{"type": kind.removeprefix("Multi"), "coordinates": part} for part in shape["coordinates"]]
    height = kind == "Point" and len(shape["coordinates"]) == 3
    header = struct.pack("<BI", 1, KINDS.index(kind) + 1 + 1000 * height)
    return header + (
        struct.pack("<I", len(parts)) + b"".join(map(wkb, parts)) if parts else plain(shape["coordinates"])
    )


POINT = {"type": "Point", "coordinates": [1, 2]}
SHAPES = [
    POINT,
    {"coordinates": [1, 2, 3e2], "type": "Point"},
    {"type": "MultiLineString", "coordinates": [[[0, 0], [1.5, 1]], [[2, 2], [3, 3]]]},
    {"type": "MultiPolygon", "coordinates": [[[[0, 0], [4, 0], [4, 4], [0, 0]], [[2, 1], [3, 1], [3, 2], [2, 1]]]]},
    {"type": "GeometryCollection", "geometries": [POINT, {"type": "LineString", "coordinates": [[0, 0], [1, 1]]}]},
]
FEATURES = [feature(i, shape, n=i) for i, shape in enumerate(SHAPES)]


@pytest.mark.parametrize(
    "text",
    [
        json.dumps({"type": "FeatureCollection", "features": FEATURES, "bbox": [0, 0, 4, 4]}, indent=1),
        json.dumps({"features": FEATURES, "type": "FeatureCollection"}),
        lines(FEATURES),
    ],
    ids=["collection", "type last", "lines"],
)
def test_geojson(warehouse, write, text):
    path = write("a.geojson", text)
    assert warehouse.load(path)["columns"] == "id BIGINT, n BIGINT, geometry GEOMETRY(4326)"
    warehouse.load(path, into="declared", columns="id INT, n INT, shape GEOMETRY(4326)")
    for name in ("t", "declared"):
        assert [row[2] for row in warehouse.rows(name)] == list(map(wkb, SHAPES))


def test_geojson_keeps_its_crs_both_ids_and_bad_shapes_out(warehouse, write):
    crs = {"type": "name", "properties": {"name": "urn:ogc:def:crs:EPSG::27700"}}
    features = [feature("a", None, id=1), feature("b", {"type": "LineString", "coordinates": [[1, 2]]}, id=2)]
    path = write("a.geojson", json.dumps({"type": "FeatureCollection", "crs": crs, "features": features}))
    assert warehouse.load(path, reject_limit=1)["columns"] == "feature_id STRING, id BIGINT, geometry GEOMETRY(27700)"
    assert warehouse.rows() == [("a", 1, None)]
    assert "is not a valid geometry" in rejects(warehouse)[0][2]
    late = write("b.geojson", json.dumps({"type": "FeatureCollection", "features": FEATURES, "crs": crs}))
    assert "its crs comes after its features" in warehouse.refuse(late, into="u")


@pytest.mark.parametrize("name", ["usgs_earthquakes_2018", "ne_110m_admin_0_countries"])
def test_public_geojson(warehouse, name):
    path = PUBLIC_DATA / f"real/{name}.geojson"
    if not path.exists():
        pytest.skip("the public files are absent")
    warehouse.load(path, threads=1)
    exact = json.loads(path.read_bytes(), parse_float=Decimal)["features"]
    plain = json.loads(path.read_bytes())["features"]
    for found, wanted, shape in zip(warehouse.read().to_pylist(), exact, plain, strict=True):
        assert found.pop("geometry") == wkb(shape["geometry"])
        assert found.pop("id", None) == wanted.get("id")
        assert {key.lower(): v for key, v in found.items()} == {k.lower(): v for k, v in wanted["properties"].items()}


def test_a_bad_value_in_a_minified_array_names_its_record(warehouse, write):
    source = write("a.json", '[{"id":1,"v":1},{"id":2,"v":"x"},{"id":3,"v":3}]')
    message = warehouse.refuse(source, columns="id INT, v INT")
    assert 'line 1, column v: "x" is not an integer, in the record' in message
    assert "2," in message.partition("in the record")[2]
