"""Each of the three catalogs with its tables on a real S3 server: the examples, other engines, and racing writers."""

import contextlib
import threading
import uuid
from datetime import date

import pyarrow as pa
import pytest

import test_articles as articles
import test_example_daily as daily
from support import catalogs
from support.paths import ROOT
from support.servers import KEY_ID, REGION, SECRET
from support.sql import run, select, stored
from support.warehouse import Warehouse

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("spark")]


def ids(place, name="t"):
    return [row[0] for row in stored(place, name)]


class Own(catalogs.Lake):
    """The warehouse's own catalog."""

    def __init__(self, warehouse, location, storage):
        super().__init__("embedded", f"sqlite:///{warehouse.path}/catalog.db", location, storage)

    def mount(self, warehouse):
        warehouse.run("mount", "calve", set=f"location={self.location}")

    def catalog(self):
        from pyiceberg.catalog.sql import SqlCatalog

        return SqlCatalog("calve", uri=self.url, warehouse=self.location, **self.storage)


@pytest.fixture(scope="module")
def apache(seaweedfs, tmp_path_factory):
    with catalogs.apache_rest(tmp_path_factory.mktemp("rest"), seaweedfs) as url:
        yield url


@pytest.fixture(params=[*(pytest.param(kind, marks=catalogs.in_whole_run) for kind in ("embedded", "rest")), "glue"])
def place(request, warehouse, seaweedfs, monkeypatch):
    """The catalog is every command's default. With REST, the only keys to the bucket are those that it vends."""
    location, storage = f"{seaweedfs.new_bucket().uri}/tables", seaweedfs.pyiceberg_properties()
    with contextlib.ExitStack() as stack:
        if request.param == "rest":
            lake = catalogs.Lake("rest", request.getfixturevalue("apache"), None, storage)
            for name in lake.names():
                lake.catalog().drop_table(name)
        elif request.param == "glue":
            lake = stack.enter_context(catalogs.stand_in("glue", location, request.getfixturevalue("moto"), storage))
        else:
            lake = Own(warehouse, location, storage)
        for name, value in ({} if lake.kind == "rest" else seaweedfs.env()).items():
            monkeypatch.setenv(name, value)
        lake.mount(warehouse)
        monkeypatch.setenv("CALVE_CATALOG", "calve" if lake.kind == "embedded" else "lake")
        yield lake


@catalogs.in_whole_run
@pytest.mark.parametrize("script", sorted(ROOT.glob("examples/*/load.sql")), ids=lambda path: path.parent.name)
def test_an_example_leaves_what_it_does_in_a_local_warehouse(warehouse, place, tmp_path, monkeypatch, script):
    monkeypatch.chdir(ROOT)
    if "shard" in script.parent.name:
        pytest.skip("its rows are in no catalog")
    local = Warehouse(tmp_path / "local")
    local.run("run", script, catalog="calve")
    warehouse.run("run", script)
    names = sorted(local.state()[0])
    assert place.names() == names
    for name in names:
        assert place.table(name).location().startswith("s3://")
        assert stored(place, name) == stored(local, name)
    assert catalogs.pending(warehouse) == []


@catalogs.in_whole_run
@pytest.mark.parametrize("load", [daily.SCRIPT, daily.COMMAND], ids=["script", "command"])
def test_the_daily_example(warehouse, place, tmp_path, monkeypatch, load):
    monkeypatch.setattr(warehouse, "table", place.table)
    daily.test_three_days_and_a_correction(warehouse, tmp_path, load)
    assert catalogs.pending(warehouse) == []


def spark_on(spark, place):
    """Gives a function that runs SQL there."""
    session, store = spark.root.newSession(), place.storage
    name = "calve" if place.kind == "embedded" else f"c{uuid.uuid4().hex}"
    settings = {
        "io-impl": "org.apache.iceberg.aws.s3.S3FileIO",
        "s3.path-style-access": "true",
        "cache-enabled": "false",
    }
    settings |= store | {"client.region": REGION}
    settings |= {
        "embedded": {"type": "jdbc", "uri": f"jdbc:{place.url.replace('///', '')}", "warehouse": place.location},
        "rest": {"type": "rest", "uri": place.url},
        "glue": {"type": "glue", "glue.endpoint": place.url, "warehouse": place.location},
    }[place.kind]
    spark.root._jvm.System.setProperty("aws.accessKeyId", KEY_ID)
    spark.root._jvm.System.setProperty("aws.secretAccessKey", SECRET)
    session.conf.set(f"spark.sql.catalog.{name}", "org.apache.iceberg.spark.SparkCatalog")
    for key, value in settings.items():
        session.conf.set(f"spark.sql.catalog.{name}.{key}", value)
    session.sql(f"USE {name}.main")
    return lambda text: [tuple(row) for row in session.sql(text).collect()]


@catalogs.in_whole_run
def test_spark_and_pyiceberg_in_both_directions(warehouse, place, spark):
    run(
        warehouse,
        """create iceberg table ours (id int, day date, note string) partition by (year(day), bucket(2, id));
        insert into ours values (1, date '2020-01-02', 'a'), (2, date '2021-01-02', 'b'), (3, null, 'c'); commit;
        alter table ours add (more long);
        alter table ours rename column note to remark;
        update ours set more = 7 where id = 2; delete from ours where id = 3;""",
    )
    sql = spark_on(spark, place)
    rows = [(1, date(2020, 1, 2), "a", None), (2, date(2021, 1, 2), "b", 7)]
    assert sql("SELECT * FROM ours ORDER BY id") == stored(place, "ours") == rows

    modes = "'write.delete.mode' = 'merge-on-read'"
    sql(
        "CREATE TABLE theirs (id INT, note STRING) USING iceberg PARTITIONED BY (truncate(3, id)) "
        f"TBLPROPERTIES ({modes})"
    )
    sql("INSERT INTO theirs SELECT /*+ COALESCE(1) */ CAST(id AS INT), 'spark' FROM range(6)")
    sql("DELETE FROM theirs WHERE id IN (1, 4)")
    table = place.table("theirs")
    assert table.current_snapshot().summary["total-position-deletes"] == "2"
    table.append(pa.table({"id": [6], "note": ["py"]}, table.schema().as_arrow()))
    assert select(warehouse, "select id from theirs order by id") == ["0", "2", "3", "5", "6"]
    run(warehouse, "insert into theirs values (7, 'calve'); commit; update theirs set note = 'new' where id in (0, 6);")
    rows = [(0, "new"), (2, "spark"), (3, "spark"), (5, "spark"), (6, "new"), (7, "calve")]
    assert sql("SELECT * FROM theirs ORDER BY id") == stored(place, "theirs") == rows

    table = place.catalog().create_table("main.py", pa.schema({"id": pa.int32()}))
    table.append(pa.table({"id": [1, 2]}, table.schema().as_arrow()))
    run(warehouse, "insert into py values (3); update py set id = 4 where id = 1;")
    assert ids(place, "py") == [2, 3, 4]


def race_for_one_table(lake, writers, write, rounds):
    """Each warehouse loads its own files, and PyIceberg appends meanwhile. Every id must be there once."""
    from pyiceberg.exceptions import CommitFailedException

    failures = []

    def load(number):
        for i in range(rounds):
            source = write(f"{number}-{i}.csv", f"id\n{number * rounds + i}\n")
            writers[number].load(source)

    def append(number):
        table = lake.table()
        for i in range(rounds):
            while True:
                try:
                    table.refresh().append(pa.table({"id": [number * rounds + i]}, table.schema().as_arrow()))
                    break
                except CommitFailedException:
                    pass

    def work(number):
        try:
            (load if number < len(writers) else append)(number)
        except BaseException as failure:
            failures.append(failure)

    threads = [threading.Thread(target=work, args=(number,)) for number in range(len(writers) + 1)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert (failures, ids(lake)) == ([], list(range(len(threads) * rounds)))
    assert writers[0].load(write("0-0.csv", "id\n0\n").parent)["files_skipped"] == len(writers) * rounds


def test_eight_writers_and_pyiceberg_lose_no_commit(warehouse, place, tmp_path, write):
    """Where the catalog is mounted, five of the writers have warehouses of their own, as on other machines."""
    run(warehouse, "create table t (id int)")
    writers = [warehouse] * 8
    for i in range(0 if place.kind == "embedded" else 5):
        writers[i] = Warehouse(tmp_path / f"w{i}")
        place.mount(writers[i])
    race_for_one_table(place, writers, write, 3)


def test_seaweedfs_as_a_rest_catalog(warehouse, seaweedfs, monkeypatch, write):
    """Its table buckets take only the file names that it knows, so the table's files go to an ordinary one."""
    tables, bucket = seaweedfs.new_table_bucket(f"t{uuid.uuid4().hex[:12]}"), seaweedfs.new_bucket()
    settings = {"warehouse": f"{tables.uri}/", "prefix": tables.name, "signing-name": "s3"}
    lake = catalogs.Lake("rest", seaweedfs.rest_url, None, seaweedfs.pyiceberg_properties(), **settings)
    for name, value in seaweedfs.env().items():
        monkeypatch.setenv(name, value)
    lake.mount(warehouse)
    run(warehouse, f"exec dbms_catalog.update_catalog_property('lake', 'location', '{bucket.uri}')")
    warehouse.load(write("a.csv", "id,note\n1,a\n2,b\n"), into="t@lake", partition_by="bucket(2, id)")
    run(warehouse, "alter table t@lake add (more int); update t@lake set more = 5 where id = 2;")
    assert stored(lake) == [(1, "a", None), (2, "b", 5)]
    assert select(warehouse, "select table_name from all_tables@lake") == ["T"]
    run(warehouse, "drop table t@lake purge")
    assert ".parquet" not in " ".join(bucket.keys())


@pytest.mark.skipif(not articles.ARTICLES.is_dir(), reason="the articles are not in ../shared/reference")
def test_the_article_on_iceberg_tables_runs_in_glue(warehouse, moto, seaweedfs, monkeypatch):
    def published(start):
        (statement,) = articles.statements("iceberg-tables.txt", start)
        return statement.replace("s3://sales_bucket", bucket.uri)  # S3 allows no underscore there

    bucket = seaweedfs.new_bucket()
    bucket.put("data/bystander.parquet", b"not the table's")
    for name, value in seaweedfs.env().items():
        monkeypatch.setenv(name, value)
    with catalogs.stand_in("glue", bucket.uri, moto, seaweedfs.pyiceberg_properties()) as lake:
        lake.mount(warehouse, "GLUE_CAT")
        create = published("CREATE ICEBERG TABLE sales")
        run(  # The article fills sales.orders without ever creating it. Here it shares the bucket's root with sales.
            warehouse,
            create
            + create.replace("sales", "sales.orders", 1)
            + """create table local_orders (id number, customer number, day date, amount binary_double);
            insert into local_orders values (1, 34, date '2019-05-06', 2.5), (2, 35, date '2020-01-01', 4);
            insert into sales@glue_cat select * from local_orders;"""
            + published("INSERT INTO sales")
            + published("COMMIT"),
        )
        rows = [(1, 34, date(2019, 5, 6), 2.5), (2, 35, date(2020, 1, 1), 4)]
        assert stored(lake, "sales") == rows
        assert len(select(warehouse, published(r"SELECT\*").replace("FROM", "FROM "))) == 2  # the page lost a space
        dropped = str(lake.table("sales").metadata.table_uuid)[-12:]
        before = bucket.keys()
        kept = [key for key in before if dropped not in key]
        run(warehouse, published("DROP ICEBERG TABLE sales"))
        assert (lake.names(), stored(lake, "sales.orders"), bucket.keys()) == (["sales.orders"], rows, kept)
    assert select(warehouse, "select count(*) from dba_pending_lake_trans") == ["0"]
