"""Sources and tables in S3 buckets: moto in the quick tests, and SeaweedFS, which checks signatures, in the slow."""

import base64
import gzip
import hashlib
import io
import json
import random
import re
import shutil
import threading
import time
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from support import sql
from support.layout import catalog_entries
from support.paths import ROOT
from support.proxy import Fault
from support.stores import on_both_stores, on_seaweedfs, unreached
from support.warehouse import Exit, Warehouse

MIB = 1 << 20


def parquet(table, **options):
    pq.write_table(table, out := io.BytesIO(), **options)
    return out.getvalue()


def noise(rows, seed=1):
    """Rows of 1,000 bytes that do not compress."""
    chance = random.Random(seed)
    return pa.table({"id": range(rows), "blob": [chance.randbytes(1000) for _ in range(rows)]})


def assert_holds(warehouse, table, name="t"):
    found = warehouse.table(name).scan().to_arrow().sort_by("id")
    assert found.cast(table.schema).equals(table)


def data_requests(proxy, method):
    return [r for r in proxy.requests if r.method == method and ".parquet" in r.path]


@on_both_stores
def test_bucket_to_bucket(warehouse, bucket):
    bucket.put("in/a b+c=ü%41&.csv", "id,v\n1,a\n2,b\n")
    bucket.put("in/more/b.csv.gz", gzip.compress(b"id,v\n3,c\nx,d\n"))
    bucket.put("in/c.parquet", parquet(pa.table({"id": [4], "v": ["e"]})))
    bucket.put("in/_SUCCESS", "")
    options = {"location": f"{bucket.uri}/in", "partition_by": "bucket(2, id)", "columns": "id BIGINT, v STRING"}
    report = warehouse.load(f"{bucket.uri}/in", reject_limit=1, **options)
    assert (report["files_read"], report["rows_rejected"]) == (3, 1)
    assert sql.stored(warehouse) == [(1, "a"), (2, "b"), (3, "c"), (4, "e")]
    assert sql.select(warehouse, "select source, line from t_rejects") == [f"{bucket.uri}/in/more/b.csv.gz,3"]

    # The table's own files now lie among the sources.
    bucket.put("in/d.csv", "id,v\n5,f\n")
    report = warehouse.load(f"{bucket.uri}/in/", **options)
    assert (report["files_read"], report["files_skipped"]) == (1, 3)
    about = json.loads(warehouse.run("inspect", "t", json=True).stdout)
    assert (about["rows"], about["location"]) == (5, f"{bucket.uri}/in")
    assert unreached(warehouse, bucket) == []
    assert "is at s3://" in warehouse.refuse(f"{bucket.uri}/in", location=f"{bucket.uri}/other", expect=Exit.USAGE)


def test_wildcards_mean_what_they_do_on_a_disk(warehouse, bucket, write):
    names = [
        "a.csv",
        "a-b.csv",
        "a/b.csv",
        "a/x/c.csv",
        "a/_t/d.csv",
        "a/.e.csv",
        "ab/f.txt",
        "b[1].csv",
        "b1.csv",
        "k=1/x/g.csv",
    ]
    for name in names:
        folder = str(write(name, f"name\n{name}\n")).removesuffix(f"/{name}")
        bucket.put(f"in/{name}", f"name\n{name}\n")
    patterns = [
        "*.csv",
        "a",
        "a*",
        "**",
        "**/*.csv",
        "*/x/*",
        "a/**/c.csv",
        "a/_t",
        "a/.*",
        "?/*.csv",
        "b[1].csv",
        "b[0-9].csv",
        "**/x",
    ]
    script = "".join(
        f"""exec dbms_cloud.create_external_table('x{n}', file_uri_list => '{root}/{pattern}', -
              column_list => 'name varchar2(20)', format => '{{"skipheaders": 1}}')
            select name from x{n} order by 1;\n"""
        for n, (root, pattern) in enumerate((r, p) for r in (folder, f"{bucket.uri}/in") for p in patterns)
    )
    lines = sql.run(warehouse, script, threads=1)
    assert lines[: len(lines) // 2] == lines[len(lines) // 2 :]
    assert len(lines) > 4 * len(patterns)
    assert "no object matches" in warehouse.refuse(f"{bucket.uri}/in/*.orc", expect=Exit.NOT_FOUND)
    assert "NoSuchBucket" in warehouse.refuse("s3://absent/in/*.csv", expect=Exit.NOT_FOUND)


@on_seaweedfs
def test_a_listing_of_several_pages(warehouse, bucket, proxy):
    for n in range(1100):
        bucket.put(f"in/{n:04} +.csv", f"{n}\n")
    assert warehouse.load(f"{bucket.uri}/in/*.csv", columns="id INT")["files_read"] == 1100
    assert warehouse.rows() == [(n,) for n in range(1100)]
    assert len(proxy.requests) < 1110


def test_an_object_is_known_by_its_name_and_content(warehouse, bucket, proxy):
    source = bucket.put("a.csv", "id\n1\n")
    warehouse.load(source)
    proxy.reset()
    assert warehouse.load(source.replace("s3:", "s3a:"), f"{bucket.uri}/*")["files_skipped"] == 1
    assert not [r for r in proxy.requests if r.headers.get("Range", "bytes=0-0") != "bytes=0-0"]

    # The same bytes in parts have another ETag.
    s3, where = bucket.store.s3, {"Bucket": bucket.name, "Key": "a.csv"}
    where["UploadId"] = s3.create_multipart_upload(**where)["UploadId"]
    etag = s3.upload_part(**where, PartNumber=1, Body=b"id\n1\n")["ETag"]
    s3.complete_multipart_upload(**where, MultipartUpload={"Parts": [{"PartNumber": 1, "ETag": etag}]})
    assert warehouse.load(source)["files_skipped"] == 1
    bucket.put("a.csv", "id\n2\n")
    assert "has changed" in warehouse.refuse(source, expect=Exit.CHANGED)


def test_an_object_that_is_replaced_while_it_is_read(warehouse, bucket, proxy):
    source = bucket.put("a.csv", "1\n" * 2 * MIB)

    def replace(request):
        if len(proxy.requests) == 6 and request is proxy.requests[-1]:
            bucket.put("a.csv", "2\n" * 2 * MIB)

    proxy.before = replace
    message = warehouse.run("load", source, into="t", columns="id INT", memory="32MB", expect=Exit.CHANGED).stderr
    assert "changed while" in message
    assert not warehouse.exists()


def test_an_object_that_is_replaced_after_it_was_listed(warehouse, bucket, proxy):
    bucket.put("in/a.csv", "1\n")

    def replace(request):
        if "a.csv" in request.path:
            proxy.before = None
            time.sleep(1)  # an object's time is in seconds
            bucket.put("in/a.csv", "2\n")

    proxy.before = replace
    assert "changed while" in warehouse.refuse(f"{bucket.uri}/in/*", columns="id INT", expect=Exit.CHANGED)


def test_a_folder_whose_bare_name_is_denied(warehouse, bucket, proxy):
    bucket.put("in/a.csv", "1\n")
    bucket.put("private.csv", "2\n")
    proxy.fail(1, Fault.DENIED, times=None, matching=lambda request: not re.search("/in/|prefix=in%2F", request.path))
    assert "reading" in warehouse.refuse(f"{bucket.uri}/private.csv", expect=Exit.IO)
    warehouse.load(f"{bucket.uri}/in", columns="id INT")
    assert warehouse.rows() == [(1,)]


@on_both_stores
@pytest.mark.threads
def test_a_bucket_that_requires_checksums(warehouse, bucket, proxy, write):
    def require(request):
        if request.method == "PUT" and not request.headers["Content-MD5"]:
            request.refusal = (400, "InvalidRequest", "Content-MD5 is required with Object Lock")

    proxy.before = require
    rows = noise(8500)
    warehouse.load(write("a.parquet", rows), location=f"{bucket.uri}/t")
    assert_holds(warehouse, rows)
    small = [r for r in proxy.requests if r.method == "PUT" and r.body and not r.refusal]
    assert small
    assert all(base64.b64decode(r.headers["Content-MD5"]) == hashlib.md5(r.body).digest() for r in small)
    refused = [bool(r.refusal) for r in proxy.requests if r.method == "PUT"]
    assert sum(refused) < refused.count(False)  # it learns, and does not send each twice


@on_both_stores
@pytest.mark.threads
@pytest.mark.parametrize("memory", [None, "32MB"])
def test_large_objects_go_in_ranges_and_parts(warehouse, bucket, proxy, memory):
    rows = noise(9000)
    source = bucket.put("in.parquet", parquet(rows, row_group_size=2000))
    warehouse.load(source, location=f"{bucket.uri}/t", memory=memory)
    parts = sorted(r.size for r in data_requests(proxy, "PUT"))
    assert (len(parts), parts[-1]) == (2, 8 * MIB)
    assert memory or len(data_requests(proxy, "GET")) < 12
    assert_holds(warehouse, rows)
    assert unreached(warehouse, bucket) == []

    proxy.reset()
    assert sql.select(warehouse, "select sum(id) from t") == [str(sum(range(9000)))]
    ranges = [re.findall(r"\d+", r.headers["Range"]) for r in data_requests(proxy, "GET")]
    assert sum(int(last) - int(first) for first, last in ranges) < 3 * MIB


@on_seaweedfs
def test_columns_are_not_fetched_over_and_over_in_little_memory(warehouse, bucket, proxy):
    chance = random.Random(1)
    columns = {
        f"c{n}": pa.Array.from_buffers(pa.int64(), 10**5, [None, pa.py_buffer(chance.randbytes(8 * 10**5))])
        for n in range(10)
    }
    content = parquet(pa.table(columns), use_dictionary=False, data_page_size=65536)
    warehouse.load(bucket.put("a.parquet", content), memory="64MB", threads=2)
    ranges = [re.findall(r"\d+", r.headers["Range"]) for r in proxy.requests]
    assert sum(int(last) - int(first) for first, last in ranges) < 2.5 * len(content)


@pytest.mark.threads
@pytest.mark.parametrize(
    "fault", [Fault.THROTTLED, Fault.DROPPED, Fault.ERROR_IN_200, Fault.LOST_REPLY, Fault.CUT_BODY]
)
def test_each_kind_of_request_is_tried_again(warehouse, bucket, proxy, fault):
    rows = noise(8500)
    source = bucket.put("in/a.parquet", parquet(rows))
    seen = set()

    def is_first_of_its_kind(request):
        kind = (request.method, re.sub(r"[-\da-f]{8,}.*\.|=.*", "", request.path), request.headers["Range"])
        return kind not in seen and not seen.add(kind)

    proxy.fail(1, fault, times=None, matching=is_first_of_its_kind)
    warehouse.load(source.replace("a.parquet", "*"), location=f"{bucket.uri}/t")
    assert {r.method for r in proxy.requests if r.fault} >= {"GET", "PUT", "POST"}
    assert_holds(warehouse, rows)
    assert unreached(warehouse, bucket) == []


def test_a_refused_part_aborts_its_upload(warehouse, bucket, proxy, write):
    proxy.fail(1, Fault.DENIED, matching=lambda request: "partNumber=2" in request.path)
    source = write("a.parquet", noise(9000))
    result = warehouse.run("load", source, into="t", location=f"{bucket.uri}/t", expect=Exit.IO)
    assert "AccessDenied (HTTP 403)" in result.stderr
    assert (bucket.keys(), bucket.unfinished_uploads(), warehouse.exists()) == ([], [], False)


def test_tries_come_to_an_end(warehouse, bucket, proxy):
    proxy.fail(1, Fault.ERROR, times=None)
    message = warehouse.refuse(f"{bucket.uri}/a.csv", expect=Exit.IO, env={"AWS_MAX_ATTEMPTS": "3"})
    assert (len(proxy.requests), "InternalError (HTTP 500)" in message) == (3, True)


@on_both_stores
@pytest.mark.parametrize("other_ids", [False, True])
def test_an_exchange_is_copied_by_the_server(warehouse, bucket, proxy, write, other_ids):
    rows = noise(5500)
    sql.run(
        warehouse,
        f"""create table t (id bigint, blob binary) storage location '{bucket.uri}/t'
              partition by range (id) (partition p1 values less than (10000), partition p2 values less than (maxvalue));
            create table s ({"gone int," * other_ids} id bigint, blob binary) storage location '{bucket.uri}/s';
            {"alter table s drop column gone;" * other_ids}
            insert into t values (-1, null);""",
    )
    warehouse.load(write("a.parquet", rows), into="s")
    proxy.reset()
    sql.run(warehouse, "alter table t exchange partition p1 with table s;")
    assert [r for r in proxy.requests if "x-amz-copy-source" in r.headers]
    assert sum(r.size for r in proxy.requests) < 100_000
    assert len(data_requests(proxy, "GET")) <= 4 * other_ids
    assert sql.stored(warehouse, "s") == [(-1, None)]
    sql.run(warehouse, "drop table s;")
    assert bucket.keys("s/") == []
    assert_holds(warehouse, rows)
    assert unreached(warehouse, bucket) == []


def test_an_exchange_goes_through_us_where_the_server_will_not_copy(warehouse, bucket, proxy):
    proxy.fail(1, Fault.DENIED, times=None, matching=lambda request: "x-amz-copy-source" in request.headers)
    sql.run(
        warehouse,
        f"""create table t (id int) storage location '{bucket.uri}/t'
              partition by list (id) (partition p values (1, 2));
            create table s storage location '{bucket.uri}/s' for exchange with table t;
            create table here for exchange with table t;
            insert into t values (1); insert into s values (2);
            alter table t exchange partition p with table s;
            alter table t exchange partition p with table here;""",
    )
    assert proxy.fired
    assert [sql.stored(warehouse, name) for name in ("t", "s", "here")] == [[], [(1,)], [(2,)]]


def test_replacing_a_partition_copies_nothing(warehouse, bucket, proxy, write):
    options = {"location": f"{bucket.uri}/t", "partition_by": "day"}
    warehouse.load(write("a.csv", "day,v\n1,a\n2,b\n"), **options)
    proxy.reset()
    warehouse.load(write("b.csv", "day,v\n1,c\n"), replace_partition="1", **options)
    assert ["x-amz-copy-source" in r.headers for r in data_requests(proxy, "PUT")] == [False]
    assert sql.stored(warehouse) == [(1, "c"), (2, "b")]


@on_both_stores
def test_changes_indexes_and_statistics(warehouse, bucket):
    sql.run(
        warehouse,
        f"""create table t (id int primary key, v varchar2(9)) storage location '{bucket.uri}/t';
            insert into t select level, 'v' || mod(level * 7919, 5000) from dual connect by level <= 5000;
            create index by_v on t (v);
            update t set v = 'new' where id = 7;
            delete from t where id > 4000;
            commit;
            insert into t values (9000, 'undone');
            rollback;
            exec dbms_stats.gather_table_stats(user, 'T')""",
    )
    query = "select id from t where v = 'new'"
    assert sql.select(warehouse, query) == ["7"]
    assert "index by_v answers" in warehouse.run("sql", f"explain plan for {query}").stdout
    assert sql.select(warehouse, "select num_rows from user_tables") == ["4000"]
    sql.refuse(warehouse, "insert into t values (7, 'again');", 1)
    assert len(sql.stored(warehouse)) == 4000
    warehouse.run("verify", "t")
    assert unreached(warehouse, bucket) == []
    sql.run(warehouse, "drop table t;")
    assert bucket.keys() == []


@on_both_stores
def test_export(warehouse, bucket, proxy):
    def export(query, **options):
        return warehouse.run("export", f"select {query} as n from dual", to=f"{bucket.uri}/out.csv", **options)

    export("1")
    assert "--force replaces" in export("2", expect=Exit.USAGE).stderr
    export("1 / 0", force=True, expect=Exit.BAD_DATA)
    assert bucket.get("out.csv") == b"n\n1\n"
    export("3", force=True)
    assert (bucket.keys(), bucket.get("out.csv")) == (["out.csv"], b"n\n3\n")

    proxy.before = lambda request: request.method == "PUT" and bucket.put("late.csv", "theirs")
    warehouse.run("export", "select 1 from dual", to=f"{bucket.uri}/late.csv", expect=Exit.CONFLICT)
    assert bucket.get("late.csv") == b"theirs"


def test_a_directory_in_a_bucket(warehouse, bucket):
    bucket.put("in/a.dat", "1\nx\n")
    bucket.put("in/old/b.dat", "")
    script = f"""create directory d as '{bucket.uri}/in/';
        create table x (id int) organization external (default directory d
          access parameters (records delimited by newline badfile 'x.bad') location ('a.dat')) reject limit 1;
        select * from x;"""
    assert sql.select(warehouse, script) == ["1"]
    assert bucket.get("in/x.bad") == b"x\n"
    assert sql.select(warehouse, "select object_name from dbms_cloud.list_files('D')") == ["a.dat", "x.bad"]
    script = f"""exec dbms_cloud.delete_object(null, '{bucket.uri}/in/x.bad')
        select object_name, bytes, checksum from dbms_cloud.list_objects(null, '{bucket.uri}/in')"""
    etag = bucket.store.s3.head_object(Bucket=bucket.name, Key="in/a.dat")["ETag"].strip('"')
    assert sql.select(warehouse, script) == [f"a.dat,4,{etag}", "old/b.dat,0,d41d8cd98f00b204e9800998ecf8427e"]
    assert warehouse.load(f"{bucket.uri}/in/old/b.dat", columns="id INT")["rows_read"] == 0


def test_files_are_fetched_side_by_side(warehouse, bucket, proxy):
    inserts = "".join(f"insert into t values ({n}); commit;" for n in range(5))
    sql.run(warehouse, f"create table t (id int) storage location '{bucket.uri}/t'; {inserts}")
    data_files = threading.Barrier(5, timeout=60)  # it breaks unless all five are asked for at once
    proxy.reset()
    proxy.before = lambda request: ".parquet" in request.path and data_files.wait()
    assert sql.select(warehouse, "select sum(id) from t", threads=1) == ["10"]
    paths = [request.path for request in proxy.requests]
    assert len(paths) == len(set(paths))


@on_seaweedfs
@pytest.mark.parametrize("script", sorted(ROOT.glob("examples/*/load.sql")), ids=lambda path: path.parent.name)
def test_an_example_reads_its_files_from_a_bucket(warehouse, bucket, proxy, tmp_path, monkeypatch, script):
    monkeypatch.chdir(ROOT)
    moved, local = shutil.copytree(script.parent, tmp_path / "scripts"), Warehouse(tmp_path / "local")
    for path in filter(Path.is_file, script.parent.rglob("*")):
        bucket.put(str(path.relative_to(ROOT)), path)
    for path in moved.glob("*.sql"):
        path.write_text(path.read_text().replace("'examples/", f"'{bucket.uri}/examples/"))
    local.run("run", script)
    warehouse.run("run", moved / script.name)
    assert proxy.requests
    names = catalog_entries(local.path)
    assert {n: sql.stored(warehouse, n) for n in names} == {n: sql.stored(local, n) for n in names}
