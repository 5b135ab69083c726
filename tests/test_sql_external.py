"""External tables and DBMS_CLOUD, against what Python wrote to the files."""

import csv
import datetime
import gzip
import io
import random
from decimal import Decimal as D

import pyarrow as pa
import pytest

from support import sql
from support.warehouse import Exit

PLAIN = "id NUMBER(9), name VARCHAR2(9)"


def define(folder, parameters, columns=PLAIN, location="'a.dat'", limit=0):
    return f"""
        CREATE OR REPLACE DIRECTORY d AS '{folder}';
        CREATE TABLE e ({columns}) ORGANIZATION EXTERNAL (
          TYPE ORACLE_LOADER DEFAULT DIRECTORY d ACCESS PARAMETERS ({parameters}) LOCATION ({location})
        ) REJECT LIMIT {limit};
    """


def failure(warehouse, text, **options):
    result = warehouse.run("sql", stdin=text.encode(), expect=None, **options)
    assert result.returncode in (Exit.SQL, Exit.BAD_DATA, Exit.NOT_FOUND), result.stderr
    return result.stderr


QUOTED = """FIELDS TERMINATED BY ',' OPTIONALLY ENCLOSED BY '"'"""

# Parameters, the file, and its rows as id/name.
LAYOUTS = [
    ("", "\ufeff1,a\r\n\n2, b \n3,", "1/a|2/ b |3/"),
    ("", "1,a\r2,b\r", "1/a|2/b"),
    ("", '1,a\rb\n2,"c"\n', '1/a\rb|2/"c"'),
    ("FIELDS TERMINATED BY ’|’ (name, id)", "a|1|\nb|2|\n", "1/a|2/b"),
    ("FIELDS TERMINATED BY ',' (id, other, name)", "1,o,a,y,z\n2,o,b,y,z\n", "1/a|2/b"),
    ("FIELDS TERMINATED BY '\\t' LRTRIM", "1\t a \n2\t\n", "1/a|2/"),
    ("FIELDS TERMINATED BY 0X'09' RTRIM", "1\t a \n", "1/ a"),
    ("FIELDS TERMINATED BY WHITESPACE", "  1 \t a  \n2 b\n", "1/a|2/b"),
    ("RECORDS DELIMITED BY '~~' SKIP 1 FIELDS TERMINATED BY '::'", "h~~1::a\nb~~2::c~~\n", "1/a\nb|2/c"),
    ("RECORDS DELIMITED BY X'0D0A'", "1,a\nb\r\n2,c\r\n", "1/a\nb|2/c"),
    ("RECORDS DELIMITED BY DETECTED NEWLINE READSIZE 9 SKIP 2", "h\n\n1,a\r\n", "1/a"),
    (QUOTED, '1, "a,""b" \n2,  c \n3,5"\n', '1/a,"b|2/c |3/5"'),
    (QUOTED + " NOTRIM", "1, c\n", "1/ c"),
    ("FIELDS TERMINATED BY ',' ENCLOSED BY '(' AND ')'", "(1),(a,b)\n", "1/a,b"),
    ("FIELDS CSV", '1,"a\nb"\n2,c\n', "1/a\nb|2/c"),
    ("SKIP 1 FIELDS CSV WITH EMBEDDED TERMINATED BY ';'", '"i\nd";n\n1; "a;b"\n', "1/a;b"),
    ("FIELD NAMES ALL FILES FIELDS CSV WITHOUT EMBEDDED", 'NAME,more,"id"\na,m,1\n', "1/a"),
    ("FIELD NAMES FIRST FILE IGNORE", "name,id\n1,a\n", "1/a"),
    ("FIELDS TERMINATED BY ',' MISSING FIELD VALUES ARE NULL", "1\n2,b\n", "1/|2/b"),
    ("FIELDS TERMINATED BY ',' REJECT ROWS WITH ALL NULL FIELDS", ",\n,b\n", "/b"),
    ("FIELDS (id POSITION(1:2) INTEGER EXTERNAL, name (5-8) CHAR(4))", " 1--a   z\n22--bc\n", "1/a|22/bc"),
    ("RECORDS FIXED 6 FIELDS (id CHAR(2), name POSITION(*+1) CHAR(3))", "01-abc02-de\n", "1/abc|2/de"),
    ("STRING SIZES ARE IN CHARACTERS FIELDS (name CHAR(2), id CHAR(1))", "äö1\n", "1/äö"),
    ("FIELDS (id CHAR TERMINATED BY ';', name CHAR TERMINATED BY ',')", "1;a;b\n", "1/a;b"),
    ("FIELDS TERMINATED BY ',' (id NULLIF id = '-', name NULLIF (id = '2'))", "-,a\n2,b\n", "/a|2/"),
    ("FIELDS TERMINATED BY ',' NULLIF = 'NA' (id, name NONULLIF)", "NA,NA\n", "/NA"),
    ("FIELDS TERMINATED BY ',' (id INTEGER EXTERNAL DEFAULTIF id = BLANKS, name)", " ,a\n", "0/a"),
    ("LOAD WHEN ((1:1) != '#' AND (name = 'a' OR id = '3'))", "# note\n1,a\n2,b\n3,c\n", "1/a|3/c"),
    (
        "FIELDS TERMINATED BY ',' (id, part) COLUMN TRANSFORMS (name FROM CONCAT (part, CONSTANT '-', id))",
        "1,a\n",
        "1/a-1",
    ),
    ("COLUMN TRANSFORMS (name FROM CONSTANT 'k')", "1\n", "1/k"),
    ("CHARACTERSET WE8MSWIN1252 FIELDS (name CHAR(2), id CHAR(1))", "€é1\n".encode("cp1252"), "1/€é"),
    ("CHARACTERSET 'UTF16'", "1,ж\n".encode("utf-16"), "1/ж"),
    ("", gzip.compress(b"1,a\n", mtime=0), "1/a"),
    ("SKIP 5", "1,a\n", ""),
]


@pytest.mark.parametrize(("parameters", "content", "expected"), LAYOUTS)
def test_layouts(warehouse, write, parameters, content, expected):
    folder = write("a.dat", content).parent
    sql.run(warehouse, define(folder, parameters) + "CREATE TABLE t AS SELECT * FROM e;")
    rows = warehouse.read().to_pylist()
    assert "|".join(f"{'' if r['id'] is None else r['id']}/{r['name'] or ''}" for r in rows) == expected


@pytest.mark.parametrize(
    ("parameters", "line", "message"),
    [
        ("", "x,b", 'line 2, column id: "x" is not an integer'),
        ("", "2", "line 2: has 1 field, but 2 are expected"),
        ("", "2,b,c", "line 2: has 3 fields, but 2 are expected"),
        ("", ",b", "line 2, column id"),
        ("", "2,0123456789", "line 2, column name"),
        (QUOTED, '2,"b', "line 2: has a quote that is not closed"),
        (QUOTED, '2,"b"c', "line 2: has text after a closing quote"),
        ("FIELDS TERMINATED BY ',' (id, name CHAR(2))", "2,abc", '"abc" is longer than its field'),
        ("FIELDS TERMINATED BY ',' (id, name POSITION(3:9))", "2,b,c", "has text after a terminator"),
    ],
)
def test_a_bad_row_is_rejected_whichever_columns_are_read(warehouse, write, parameters, line, message):
    folder = write("a.dat", f"1,a\n{line}\r\n3,c\n").parent
    sql.run(warehouse, define(folder, "BADFILE 'e_%a' " + parameters, "id NUMBER(9) NOT NULL, name VARCHAR2(9)"))
    assert message in sql.refuse(warehouse, "SELECT COUNT(*) FROM e;", 29913)
    sql.run(warehouse, "ALTER TABLE e REJECT LIMIT 1;")
    for query, expected in (("COUNT(*)", ["2"]), ("id", ["1", "3"]), ("name", ["a", "c"]), ("MAX(name)", ["c"])):
        result = warehouse.run("sql", f"SELECT {query} FROM e", output="csv")
        assert result.stdout.split()[1:] == expected
        assert "1 row was rejected" in result.stderr
        assert message in result.stderr
    assert (folder / "e_000.bad").read_bytes() == f"{line}\r\n".encode()


@pytest.mark.parametrize("content", ['1,a\n2,"b\n3,c\n', '1,a\n2,"b\n3,"c"\n'])
def test_a_stray_quote_that_could_swallow_rows_is_an_error(warehouse, write, content):
    script = define(write("a.dat", content).parent, "FIELDS CSV", limit="UNLIMITED")
    assert "line 2" in failure(warehouse, script + "SELECT * FROM e;")


@pytest.mark.parametrize("ending", ["\n", "\r\n", "<>"])
@pytest.mark.threads
def test_side_files_and_the_first_bad_row_follow_the_input(warehouse, write, ending):
    rng = random.Random(1)
    lines = [f"{'x' * (rng.random() < 0.01)}{i},{rng.choice('abcdefghijk')}" + ending for i in range(200_000)]
    write("a1.dat", "".join(lines[:150_000]))
    folder = write("a2.dat", "".join(lines[150_000:])).parent
    terminator = "NEWLINE" if ending == "\n" else f"X'{ending.encode().hex()}'"
    parameters = f"RECORDS DELIMITED BY {terminator} LOAD WHEN name != 'k' BADFILE d:'b' DISCARDFILE 'c' LOGFILE 'l'"
    options = {"threads": 4, "memory": "256M"}
    script = define(folder, parameters, location="'a*.dat'", limit="UNLIMITED") + "CREATE TABLE t AS SELECT * FROM e;"
    sql.run(warehouse, script, **options)
    discarded = [line for line in lines if "k" in line]
    bad = [line for line in lines if line[0] == "x" and "k" not in line]
    assert (folder / "b.bad").read_bytes() == "".join(bad).encode()
    assert (folder / "c.dsc").read_bytes() == "".join(discarded).encode()
    assert len((folder / "l.log").read_text().splitlines()) == len(bad)
    assert warehouse.read().num_rows == len(lines) - len(bad) - len(discarded)
    sql.run(warehouse, "ALTER TABLE e REJECT LIMIT 100;")
    for statement in ("INSERT INTO t SELECT * FROM e;", "SELECT name, COUNT(*) FROM e GROUP BY name;"):
        assert f"a1.dat line {lines.index(bad[0]) + 1}," in sql.refuse(warehouse, statement, 29913, **options)


@pytest.mark.parametrize("embedded", [True, False])
@pytest.mark.parametrize("by_hand", ["", "NULLIF = 'never'"])
@pytest.mark.threads
def test_random_csv(warehouse, write, embedded, by_hand):
    rng = random.Random(2)
    rare = ' ,"\r' + "\n" * embedded
    rows = [
        (i, *("".join(rng.choices("abé" + rare * (i // 3000 % 2), k=rng.randrange(6))) or None for _ in range(2)))
        for i in range(60_000)
    ]
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    parameters = f"FIELDS CSV {'WITH' if embedded else 'WITHOUT'} EMBEDDED NOTRIM {by_hand}"
    script = define(write("a.dat", text.getvalue()).parent, parameters, "id NUMBER(9), a VARCHAR2(20), b VARCHAR2(20)")
    sql.run(warehouse, script + "CREATE TABLE t AS SELECT * FROM e;", threads=3)
    assert warehouse.rows() == rows


@pytest.mark.parametrize("trim", ["NOTRIM", "LDRTRIM", "RTRIM", "LRTRIM"])
def test_blanks_in_quotes_among_rows_of_the_wrong_length(warehouse, write, trim):
    rng = random.Random(4)
    strip = {"RTRIM": str.rstrip, "LRTRIM": str.strip}.get(trim, str)
    names = [rng.choice(["a", " a", "a ", "a, b"]) for _ in range(3000)]
    bad = {i: rng.choice([f"{i}\n", f'{i},"a",b\n']) for i in range(100, len(names), 97)}
    folder = write("a.dat", "".join(bad.get(i, f'{i},"{name}"\n') for i, name in enumerate(names))).parent
    script = define(folder, f"FIELDS CSV {trim} BADFILE 'b'", limit="UNLIMITED")
    sql.run(warehouse, script + "CREATE TABLE t AS SELECT * FROM e;")
    assert warehouse.rows() == [(i, strip(name)) for i, name in enumerate(names) if i not in bad]
    assert (folder / "b.bad").read_text() == "".join(bad.values())


MASKS = {
    "YYYY-MM-DD": "%Y-%m-%d",
    "DD/MM/YYYY HH24:MI": "%d/%m/%Y %H:%M",
    "YYYYMMDDHH24MISS": "%Y%m%d%H%M%S",
    'YYYY-MM-DD"T"HH24:MI:SS.FF': "%Y-%m-%dT%H:%M:%S.%f",
    "MM.DD.YYYY": "%-m.%-d.%Y",
    "DD-MON-YYYY": "%d-%b-%Y",
}


@pytest.mark.parametrize(("mask", "spelling"), MASKS.items())
def test_date_masks(warehouse, write, mask, spelling):
    rng = random.Random(3)
    moments = [datetime.datetime(1900, 1, 1) + datetime.timedelta(rng.uniform(0, 70_000)) for _ in range(500)]
    texts = [moment.strftime(spelling) for moment in moments]
    folder = write("a.dat", "".join(f"{text},{text}\n" for text in texts)).parent
    parameters = f"FIELDS TERMINATED BY ',' DATE_FORMAT TIMESTAMP MASK '{mask}' (a, b DATE_FORMAT DATE MASK '{mask}')"
    sql.run(warehouse, define(folder, parameters, "a TIMESTAMP, b TIMESTAMP") + "CREATE TABLE t AS SELECT * FROM e;")
    assert warehouse.rows() == sorted((datetime.datetime.strptime(t, spelling.replace("%-", "%")),) * 2 for t in texts)


def test_dates_and_numbers_follow_the_session(warehouse, write):
    folder = write("a.dat", "17-DEC-80;1.5\n2024-05-06 17:08:09;2\n31/02/2024;3\n29/02/2024;4,5\n").parent
    sql.run(warehouse, define(folder, "FIELDS TERMINATED BY ';'", "d DATE, n NUMBER(3,1)", limit=9))
    query = "SELECT TO_CHAR(d, 'YYYYMMDDHH24') || ' ' || (n * 2) FROM e;"
    assert sql.select(warehouse, query) == ["1980121700 3", "2024050617 4"]
    settings = "ALTER SESSION SET NLS_DATE_FORMAT = 'DD/MM/YYYY'; ALTER SESSION SET NLS_NUMERIC_CHARACTERS = ',.';"
    assert sql.select(warehouse, settings + query) == ["2024022900 9"]


@pytest.mark.parametrize(
    ("parameters", "location", "message"),
    [
        ("PREPROCESSOR d:'zcat'", "'a.dat'", "read directly"),
        ("", "'../a.dat'", "inside a directory"),
        ("", "'/a.dat'", "inside a directory"),
        ("", "nowhere:'a.dat'", "no directory nowhere"),
        ("BADFILE 'x/../../b'", "'a.dat'", "inside a directory"),
        ("BADFILE './a.dat'", "'a.dat'", "makes it an input"),
        ("LOGFILE 'b.dat'", "'*.dat'", "makes it an input"),
        ("BADFILE 'b.x' LOGFILE 'b.x'", "'a.dat'", "different names"),
        ("FIELDS TERMINATED BY ',' (id, nam)", "'a.dat'", "column name is not in the list"),
        ("FIELDS (id INTEGER, name CHAR(2))", "'a.dat'", "binary fields"),
        ("FIELDS TERMINATED BY ',' (id NULLIF z = 'a', name)", "'a.dat'", "no field z"),
        ("CHARACTERSET KLINGON", "'a.dat'", "character set"),
        ("FEILDS", "'a.dat'", "expected an access parameter"),
        ("LOAD WHEN " + "(" * 300 + "id = '1'" + ")" * 300, "'a.dat'", "nested"),
    ],
)
def test_refusals(warehouse, write, parameters, location, message):
    assert message in failure(warehouse, define(write("a.dat", "1,a\n").parent, parameters, location=location))


def test_a_bad_file_never_becomes_or_replaces_an_input(warehouse, write):
    source = write("a.dat", "1,a\nx,b\n")
    sql.run(warehouse, define(source.parent, "", location="'*'", limit=1))
    assert sql.select(warehouse, "SELECT id FROM e;") == ["1"]
    assert list(source.parent.iterdir()) == [source]
    (source.parent / "link.bad").symlink_to(source)
    failure(warehouse, "ALTER TABLE e LOCATION ('a.dat') ACCESS PARAMETERS (BADFILE 'link.bad'); SELECT id FROM e;")
    assert source.read_text() == "1,a\nx,b\n"


def test_alter_and_the_dictionary(warehouse, write):
    write("b.dat", "name;id\nb;2\n")
    sql.run(warehouse, define(write("c.dat", "c;3\n").parent, ""))
    assert "a.dat" in failure(warehouse, "SELECT * FROM e;")
    sql.run(
        warehouse,
        """ALTER TABLE e LOCATION ('b.dat', d:'c.dat');
           ALTER TABLE e ACCESS PARAMETERS (FIELD NAMES FIRST FILE FIELDS TERMINATED BY ';') REJECT LIMIT UNLIMITED;""",
    )
    assert sql.select(warehouse, "SELECT * FROM e ORDER BY 1;") == ["2,b", "3,c"]
    tables = "SELECT table_name, type_name, default_directory_name, reject_limit FROM user_external_tables;"
    assert sql.select(warehouse, tables) == ["E,ORACLE_LOADER,D,UNLIMITED"]
    assert sql.select(warehouse, "SELECT owner, location FROM all_external_locations;") == ["MAIN,b.dat", "MAIN,c.dat"]
    listing = "SELECT object_name, bytes FROM DBMS_CLOUD.LIST_FILES('D');"
    assert sql.select(warehouse, listing) == ["b.dat,12", "c.dat,4"]
    loop = "FOR f IN (SELECT * FROM TABLE(DBMS_CLOUD.LIST_FILES('D'))) LOOP INSERT INTO t VALUES (f.bytes); END LOOP;"
    sql.run(warehouse, "CREATE TABLE t (n NUMBER(9));\n" + block(loop))
    assert warehouse.rows() == [(4,), (12,)]
    sql.refuse(warehouse, "INSERT INTO e VALUES (1, 'a');", 30657)
    numbered = "CREATE TABLE x (n INT GENERATED ALWAYS AS IDENTITY) ORGANIZATION EXTERNAL (LOCATION (d:'b.dat'));"
    sql.refuse(warehouse, numbered, 30657)


def block(text):
    return f"DECLARE n NUMBER; BEGIN {text} END;\n/\n"


def copy(uris, options="{}", more=""):
    return f"DBMS_CLOUD.COPY_DATA(table_name => 'T', file_uri_list => '{uris}', format => q'[{options}]' {more});"


@pytest.mark.parametrize(
    ("options", "content", "expected"),
    [
        ("{}", '1| "a" \n', (1, ' "a" ')),
        ('{"TYPE": "CSV", "skipHeaders": 1}', 'h\n1,"a,b"\n', (1, "a,b")),
        ('{"type": "csv with embedded"}', '1,"a\nb"\n', (1, "a\nb")),
        ('{"delimiter": "X\'9\'", "recorddelimiter": "\'\\\\r\\\\n\'"}', "1\ta\nb\r\n", (1, "a\nb")),
        ('{"quote": "<", "endquote": ">", "enablelogs": false}', "1|<a|b>\n", (1, "a|b")),
        ('{"escape": "true"}', "1|a\\|b\\\\\n", (1, "a|b\\")),
        ('{"removequotes": true, "trimspaces": "lrtrim"}', '1|" a "\n', (1, "a")),
        ('{"blankasnull": true, "ignoreblanklines": true}', "\n1|  \n", (1, None)),
        ('{"ignoremissingcolumns": "true"}', "1\n", (1, None)),
        ('{"truncatecol": true}', "1|12345678é\n", (1, "12345678")),
        ('{"conversionerrors": "store_null"}', "x|a\n", (None, "a")),
        ('{"numericcharacters": ",."}', "1,0|a,b\n", (1, "a,b")),
        ('{"detectfieldorder": true, "skipheaders": "1"}', "NAME|ID\na|1\n", (1, "a")),
        ('{"characterset": "WE8ISO8859P1", "compression": "auto"}', gzip.compress(b"1|\xe9\n", mtime=0), (1, "é")),
        ('{"type": "parquet"}', pa.table({"NAME": ["a"], "id": [1]}), (1, "a")),
    ],
)
def test_copy_options(warehouse, write, options, content, expected):
    sql.run(warehouse, f"CREATE TABLE t ({PLAIN});\n" + block(copy(write("a.dat", content), options)))
    assert warehouse.rows() == [expected]


def test_copy_joins_the_transaction_and_is_recorded(warehouse, write):
    good, bad = write("a.dat", "1\n"), write("b.dat", "2\nx\n")
    fields = ", field_list => 'id', schema_name => 'S', operation_id => n, credential_name => 'UNUSED'"
    script = f"CREATE DIRECTORY d AS '{good.parent}'; CREATE TABLE s.t (id NUMBER(9), name VARCHAR2(9) DEFAULT 'z');\n"
    script += block(copy(good, more=fields) + "ROLLBACK;")
    script += block(copy(bad, more=fields) + "EXCEPTION WHEN OTHERS THEN INSERT INTO s.t VALUES (SQLCODE, 'failed');")
    script += block(
        copy(f"D:a*.dat,\n file://{bad}", '{"rejectlimit": 1}', fields) + "INSERT INTO s.t VALUES (n, 'id');"
    )
    sql.run(warehouse, script)
    assert sql.stored(warehouse, "s.t") == [(-20003, "failed"), (1, "z"), (2, "z"), (3, "id")]
    assert warehouse.read("s.t_rejects").select(["line", "raw"]).to_pylist() == [{"line": 2, "raw": b"x"}]
    operations = "SELECT id, type, status, rows_loaded, badfile_table FROM user_load_operations ORDER BY id;"
    expected = ["1,COPY,UNCOMMITTED,1,", "2,COPY,FAILED,0,", "3,COPY,COMPLETED,2,T_REJECTS"]
    assert sql.select(warehouse, operations, schema="s") == expected


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ('{"delimeter": ","}', "no format option"),
        ('{"numberformat": "9D9"}', "not supported"),
        ('{"compression": "zip"}', "not supported"),
        ('{"type": "parquet", "delimiter": ","}', "does not apply"),
        ('{"skipheaders": -1}', "whole number"),
        ('{"type"', "not a JSON object"),
    ],
)
def test_copy_refuses_options(warehouse, write, options, message):
    script = f"CREATE TABLE t ({PLAIN});\n" + block(copy(write("a.dat", "1|a\n"), options))
    assert message in failure(warehouse, script)


def test_parquet_tables(warehouse, write):
    write("a.parquet", pa.table({"ID": pa.array([1], pa.int32()), "price": [1.25]}))
    folder = write("b.parquet", pa.table({"price": [2.5], "id": [2**40], "note": ["n"]})).parent
    create = f"""DBMS_CLOUD.CREATE_EXTERNAL_TABLE('{{}}', NULL, '{folder}/*.parquet',
                   format => JSON_OBJECT('type' VALUE 'parquet', 'schema' VALUE '{{}}'));"""
    sql.run(warehouse, block(create.format("every", "all") + create.format("one", "first")))
    assert sql.select(warehouse, "SELECT * FROM every ORDER BY id;") == ["1,1.25,", f"{2**40},2.5,n"]
    assert "b.parquet row 1, column id" in sql.refuse(warehouse, "SELECT price FROM one;", 29913)
    declared = f"""CREATE DIRECTORY d AS '{folder}';
        CREATE TABLE e ({{}} NUMBER(3,1), id NUMBER(18)) ORGANIZATION EXTERNAL (TYPE ORACLE_BIGDATA DEFAULT DIRECTORY d
          ACCESS PARAMETERS (com.oracle.bigdata.fileformat=parquet) LOCATION ('*.parquet'));
        CREATE TABLE t AS SELECT * FROM e;"""
    assert "has no column cost" in failure(warehouse, declared.format("cost"))
    sql.run(warehouse, "DROP TABLE e; DROP DIRECTORY d;" + declared.format("price"))
    assert sql.stored(warehouse) == [(D("1.3"), 1), (D("2.5"), 2**40)]


def test_validate(warehouse, write):
    path = write("a.csv", "1,2024-01-02\n2,2024-01-03\n3,soon\n")
    create = f"""DBMS_CLOUD.CREATE_EXTERNAL_TABLE(table_name => 'E', file_uri_list => '{path}',
        column_list => 'id NUMBER, day DATE', format => '{{"type":"csv", "dateformat":"auto", "rejectlimit":5}}');"""
    validate = "DBMS_CLOUD.VALIDATE_EXTERNAL_TABLE('E'{});"
    sql.run(
        warehouse, block(create + validate.format(", rowcount => 2") + validate.format(", n, stop_on_error => FALSE"))
    )
    assert 'line 3, column day: "soon"' in failure(warehouse, block(validate.format("")))
    operations = "SELECT type, status, rows_loaded, rows_rejected FROM user_load_operations ORDER BY id;"
    assert sql.select(warehouse, operations) == [
        "VALIDATE,COMPLETED,2,0",
        "VALIDATE,COMPLETED,2,1",
        "VALIDATE,FAILED,0,1",
    ]


def test_skip_does_not_swallow_a_file_that_lacks_the_record_delimiter(warehouse, write):
    folder = write("a.dat", "id,name\n1,a\n2,b\n").parent
    script = define(folder, "RECORDS DELIMITED BY X'0D0A' SKIP 1") + "SELECT * FROM e;"
    assert 'the record delimiter "\\r\\n" does not occur' in failure(warehouse, script)
