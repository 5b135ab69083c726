"""The statements of four published articles, cut from their text and run with only places and names changed."""

import re
import shutil
import signal
import struct
from datetime import date, datetime, timedelta

import pyarrow as pa
import pytest

from support import oci
from support.paths import PUBLIC_DATA
from support.sql import run, select, stored

ARTICLES = PUBLIC_DATA.parent / "reference"
pytestmark = pytest.mark.skipif(not ARTICLES.is_dir(), reason="the articles are not in ../shared/reference")


def statements(article, start, end=";"):
    """Those that begin a line with the pattern `start`."""
    text = (ARTICLES / article).read_text()
    return re.findall(rf"^(?:{start}).*?{end}", text, re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize("every_call", [False, pytest.param(True, marks=pytest.mark.slow)], ids=["some", "all"])
def test_incremental_load(warehouse, write, faults, pytestconfig, every_call):
    """Twelve months, one block each, which is killed at its file calls: once a month, or at each call in some month."""
    tables = statements("incremental-load.txt", "CREATE TABLE")
    procedures = statements("incremental-load.txt", "create or replace PROCEDURE", "^END;")
    assert (len(tables), len(procedures)) == (2, 2)
    run(warehouse, "\n".join(tables + procedures))

    columns = [f.name.upper() for f in warehouse.table("tgt.test_par_load").schema().fields]
    ends = [datetime(2024 + n // 12, n % 12 + 1, 1) - timedelta(1) for n in range(1, 14)]
    days = [f"{end:%d-%m-%Y}" for end in ends]
    patterns = [f"LOAN_DATA_LOAD/process_date={day}/*.parquet" for day in days]
    for day, pattern in zip(days[:12], patterns, strict=False):
        for name in "ab":
            folder = write(pattern.replace("*", name), pa.table({c: [day + name] for c in columns})).parents[2]
    run(warehouse, f"insert into tgt.audit_folder_name values ('T', '{patterns[0]}', date '2024-01-31')")
    block = f"""declare pattern varchar2(200);
        begin
          tgt.get_folder_name('T', pattern);
          dbms_cloud.copy_data('TEST_PAR_LOAD', schema_name => 'TGT', file_uri_list => '{folder}/' || pattern,
                               format => '{{"type": "parquet"}}');
          tgt.update_folder_name_monthly('T');
        end;"""

    def months_loaded():
        audit = warehouse.rows("tgt.audit_folder_name")
        assert audit == sorted(zip("T" * len(audit), patterns, ends, strict=False))
        expected = sorted((day + name,) * 5 for day in days[: len(audit) - 1] for name in "ab")
        assert warehouse.rows("tgt.test_par_load") == expected
        return len(audit) - 1

    step = pytestconfig.getoption("sweep_step")
    for month in range(12):
        shutil.rmtree(faults.saved, ignore_errors=True)
        faults.save()
        warehouse.run("sql", block, env=faults.env())
        calls = len(faults.calls())
        for at in range(1 + month * step, calls + 1, 12 * step) if every_call else [calls * (month + 1) // 13]:
            faults.restore()
            result = warehouse.run("sql", block, env=faults.env("kill", at), expect=None)
            assert result.returncode in (-signal.SIGKILL, 0)
            if months_loaded() == month:
                warehouse.run("sql", block)
            assert months_loaded() == month + 1
    warehouse.run("recover")
    assert (months_loaded(), warehouse.stray_files()) == (12, set())

    warehouse.load(folder / "LOAN_DATA_LOAD")
    assert [row[:5] for row in warehouse.rows()] == warehouse.rows("tgt.test_par_load")
    assert all(row[0].startswith(f"{row[5]:%d-%m-%Y}") for row in warehouse.rows())


def test_iceberg_tables(warehouse, tmp_path):
    def published(start):
        (statement,) = statements("iceberg-tables.txt", start)
        return statement.replace("GLUE_CAT", "calve").replace("s3://sales_bucket/", str(tmp_path / "bucket"))

    create = published("CREATE ICEBERG TABLE sales")
    # The article fills sales.orders without ever creating it.
    run(warehouse, create + create.replace("sales", "sales.orders", 1).replace("/bucket'", "/other'"))
    run(
        warehouse,
        """create table local_orders (id number, customer number, day date, amount binary_double);
        insert into local_orders values (1, 34, date '2019-05-06', 2.5), (2, 35, date '2020-01-01', 4);
        insert into sales select * from local_orders;"""
        + published("INSERT INTO sales")
        + published("COMMIT"),
    )
    rows = [(1, 34, date(2019, 5, 6), 2.5), (2, 35, date(2020, 1, 1), 4)]
    assert stored(warehouse, "sales.orders") == stored(warehouse, "sales") == rows

    # The web page lost the space after FROM.
    partitions = sorted(select(warehouse, published(r"SELECT\*").replace("FROM", "FROM ")))
    assert [re.findall(r"\b20\d\d\b", row)[0] for row in partitions] == ["2019", "2020"]

    assert list(tmp_path.glob("bucket/**/*.parquet"))
    run(warehouse, published("DROP ICEBERG TABLE sales"))
    assert not [path for path in tmp_path.glob("bucket/**/*") if path.is_file()]


@pytest.mark.parametrize("in_oci", [False, True])
def test_geospatial_load(warehouse, write, object_storage, in_oci):
    start = datetime(2024, 5, 15)
    rows = [(f"r{i}", start + timedelta(minutes=20 * i), 50 + i / 8, i / 4, "text", i) for i in range(-9, 3)]
    names = ["RECORD_ID", "REQUEST_TIME", "GEO_LAT", "GEO_LON", "FIELDN_1", "FIELDN"]

    def arrive(name, part):
        path = write(name, pa.Table.from_pylist([dict(zip(names, row, strict=True)) for row in part]))
        object_storage.objects[name] = path.read_bytes()
        return path.parents[1]

    arrive("FOLDER1/data_1.parquet", rows[:4])
    folder = arrive("FOLDERn/data_1.parquet", rows[4:9])

    def filled(statement):
        blanks = {"namespace": "ns", "region": "eu-madrid-1", "bucket": "lake", "authentication_token": oci.AUTH_TOKEN}
        blanks |= dict(zip(["tenancy_identity_domain", "tenancy_account"], oci.USER.split("/"), strict=True))
        statement = statement if in_oci else re.sub(r"https://\S+/o/", f"{folder}/", statement)
        statement = re.sub(r"<(\w+)>", lambda blank: blanks[blank[1]], statement)
        statement = re.sub(r"^ +\.\.\.,?\n", "", statement, flags=re.MULTILINE)
        statement = re.sub(r"(, |PARALLEL )n\b", r"\g<1>2", statement).replace("n*24", "15*24")
        # The loop names the first hour of May 1 p2, and the staged hour is 14 days later.
        return statement.replace("p_20240501_00", f"p{14 * 24 + 2}")

    found = statements(
        "geospatial-load.txt", r"(?:BEGIN|DECLARE)\n.*?^END(?=;\n/)|CREATE |ALTER |INSERT |COMMIT", ";(?:\n/)?"
    )
    script = [filled(s) for s in found]
    staging = next(i for i, s in enumerate(script) if s.startswith("CREATE TABLE STAGE"))
    assert (staging, len(script)) == (10, 23)

    def loaded():
        found = stored(warehouse, "target_table")
        assert all(row[4] == struct.pack("<BIdd", 1, 1, row[3], row[2]) for row in found)
        return [row[:4] + row[5:] for row in found]

    run(warehouse, "\n".join(script[:staging]))
    assert loaded() == sorted(rows[:9])
    arrive("FOLDERn/data_2.parquet", rows[9:])
    run(warehouse, "\n".join(script[staging:]))
    assert loaded() == sorted(rows)
    assert stored(warehouse, "stage_table_01") == []
    assert bool(object_storage.requests) == in_oci

    usable = "select partition_name from user_ind_partitions where status = 'USABLE' order by 1"
    assert select(warehouse, usable) == ["P335", "P336", "P337", "P338"]
    near = """select record_id from target_table
        where sdo_within_distance(geom, sdo_geometry('POINT (0.25 50.125)', 4326), 'distance=1 unit=km') = 'TRUE'"""
    assert select(warehouse, near) == ["r1"]
    assert "index sidx_target_table_geom answers" in warehouse.run("sql", f"explain plan for {near}").stdout
