"""Mounting REST and Glue catalogs, naming their tables, and proving who is asking."""

import json
import time

import pyarrow as pa
import pytest

from support import catalogs
from support.catalogs import on_both_kinds, on_glue, on_rest
from support.proxy import Proxy
from support.servers import KEY_ID, SECRET
from support.sql import run, select, stored
from support.warehouse import Exit


def failure(warehouse, text, **options):
    result = warehouse.run("sql", stdin=text.encode(), expect=None, **options)
    assert result.returncode not in (Exit.OK, 99), result.stderr
    return result.stderr


@on_both_kinds
def test_a_tables_life(warehouse, lake):
    run(
        warehouse,
        """create iceberg table sales.t (id int, day date, note varchar2(5)) within catalog LAKE
          partition by (year(day), bucket(2, id));
        insert into sales.t@lake values (1, date '2020-01-02', 'a'), (2, date '2021-01-02', 'b'), (3, null, 'c');
        commit;
        update sales.t@lake set note = 'x' where t.id = 2;
        delete from sales.t@lake where id = 3;
        alter table sales.t@lake add (more int);
        alter table sales.t@lake rename to u;""",
    )
    assert lake.names() == ["sales.u"]
    assert [(row[0], *row[2:]) for row in stored(lake, "sales.u")] == [(1, "a", None), (2, "x", None)]
    assert [str(f.transform) for f in lake.table("sales.u").spec().fields] == ["year", "bucket[2]"]
    assert len(select(warehouse, "select * from sales.u$partitions@lake")) == 2
    assert "ORA-12899" in failure(warehouse, "insert into sales.u@lake (note) values ('too long')")
    assert "sales.t@lake does not exist" in failure(warehouse, "select * from sales.t@lake")
    assert not warehouse.exists("sales.u")
    lake.assert_tidy(warehouse)
    run(warehouse, "drop iceberg table sales.u within catalog lake purge")
    assert (lake.names(), lake.files()) == ([], set())


@on_both_kinds
def test_commands_take_a_catalog(warehouse, lake, write, tmp_path):
    source = write("a.csv", "id,note\n1,a\nx,b\n3,c\n")
    options = {"columns": "id INT, note STRING", "reject_limit": 1}
    warehouse.load(source, into="t@lake", dry_run=True, **options)
    assert not lake.catalog().list_namespaces()
    assert warehouse.load(source, into="t@lake", **options)["rejects_table"] == "main.t_rejects@lake"
    assert warehouse.load(source, into="t", env={"CALVE_CATALOG": "LAKE"})["files_skipped"] == 1
    assert stored(lake) == [(1, "a"), (3, "c")]
    assert len(stored(lake, "t_rejects")) == 1
    assert json.loads(warehouse.run("inspect", "t@lake", json=True).stdout)["table"] == "main.t@lake"
    warehouse.run("export", "t", to=tmp_path / "out.csv", catalog="lake")
    assert (tmp_path / "out.csv").read_text().split() == ["id,note", "1,a", "3,c"]
    warehouse.load(write("b.csv", "id,note\n4,d\n"), into="main.t@lake")
    warehouse.run("maintain", "t@lake")
    warehouse.run("verify", "t@lake")
    assert len(stored(lake)) == 3
    assert "no catalog pond" in warehouse.run("inspect", "t@pond", expect=Exit.NOT_FOUND).stderr
    # Only PURGE removes the files of a table that other engines may know by another catalog.
    before = lake.files()
    run(warehouse, "drop table t@lake")
    assert (lake.names(), lake.files()) == (["main.t_rejects"], before)


@on_rest
def test_a_default_catalog_changes_only_what_names_give_none(warehouse, lake):
    lines = run(
        warehouse,
        """create table t (id int primary key); insert into t values (1);
        create view own as select id from t;
        create sequence ids start with 7;
        alter session set default_catalog = lake;
        create table t (id int, constraint t_key primary key (id));
        insert into t select ids.nextval from t@calve;
        create view theirs as select id from t;
        create procedure add_one as begin insert into t values (8); end;
        /
        exec add_one
        exec dbms_stats.gather_table_stats(user, 't')
        exec dbms_errlog.create_error_log('t@calve')
        select (select id from own@calve) as own, count(*) as theirs,
          sys_context('userenv', 'current_schema') as s from t;
        alter session set default_catalog = calve;
        select sum(id) as total from theirs@lake;
        select table_name, num_rows from user_tables@lake;""",
    )
    assert [line for line in lines if line][1::2] == [["1", "2", "MAIN"], ["15"], ["T", "2"]]
    assert (stored(warehouse), stored(lake)) == ([(1,)], [(7,), (8,)])
    assert warehouse.exists("err$_t")
    assert lake.names() == ["main.t"]
    assert "ORA-00001" in failure(warehouse, "insert into t@lake values (7)")
    assert "ORA-02019" in failure(warehouse, "alter session set default_catalog = pond")


@on_both_kinds
def test_the_dictionary_lists_every_page(warehouse, lake):
    catalog, schemas = lake.catalog(), ["a", "b", "c", *(["c.deep"] if lake.kind == "rest" else [])]
    for schema in schemas:
        catalog.create_namespace(schema)
    names = [f"a.t{i}" for i in range(5)] + [f"{schemas[-1]}.t"]
    for name in names:
        catalog.create_table(name, pa.schema({"id": pa.int32()}))
    found = select(warehouse, "select lower(owner || '.' || table_name) from all_tables@lake")
    assert found == names
    assert select(warehouse, "select count(*) from all_tables") == ["0"]
    assert select(warehouse, "select column_name from user_tab_columns@lake", schema="a") == ["ID"] * 5


@on_rest
def test_a_name_stays_text_in_a_url(warehouse, lake):
    run(warehouse, 'create table "a b.c/d"."x/../y?z#%41"@lake as select 1 as id from dual')
    assert list(lake.server.tables) == [("a b\x1fc/d", "x/../y?z#%41")]
    assert select(warehouse, 'select id from "a b.c/d"."x/../y?z#%41"@lake') == ["1"]
    assert "only dots" in failure(warehouse, 'select * from ".."@lake')


@on_rest
def test_mounting(warehouse, lake):
    def refused(*words, expect=Exit.USAGE):
        return warehouse.run("mount", "pond", *words, expect=expect).stderr

    assert "needs an endpoint" in refused()
    assert 'no property "colour"' in refused(lake.url, "--set", "colour=blue")
    assert "none|bearer|oauth2|sigv4" in refused(lake.url, "--set", "auth=basic")
    assert "no HTTP header" in refused(lake.url, "--set", "header.a=b\r\nc: d")
    assert "hunter2" not in refused(lake.url.replace("//", "//me:hunter2@"))
    assert "needs the credential nobody" in refused(lake.url, "--credential", "nobody")
    assert "answers 400" in refused(f"{lake.url}/elsewhere", expect=Exit.IO)
    assert "ORA-02011" in failure(warehouse, f"exec dbms_catalog.mount_iceberg('lake', '{lake.url}')")

    listed = warehouse.run("mount", "pond", f"{lake.endpoint}/v1/", set="header.X-Team=blue", json=True).stdout
    assert [m["name"] for m in json.loads(listed)] == ["calve", "lake", "pond"]
    assert lake.proxy.requests[-1].headers["X-Team"] == "blue"
    run(warehouse, "create table t@pond as select 5 as id from dual")
    assert select(warehouse, "select id from t@lake") == ["5"]
    run(
        warehouse,
        "exec dbms_catalog.update_catalog_property('POND', 'header.X-Team', null)\nexec dbms_catalog.unmount('lake')",
    )
    mounts = select(warehouse, "select catalog_name, catalog_type, configuration from user_mounted_catalogs")
    assert mounts == ["CALVE,EMBEDDED,{}", "POND,ICEBERG_REST,{}"]
    warehouse.run("unmount", "pond")
    warehouse.run("unmount", "calve", expect=Exit.USAGE)
    assert "ORA-02019" in failure(warehouse, "select * from t@pond")


@on_rest
def test_mounting_from_python(warehouse, lake):
    from support.library import calve

    with calve.connect(warehouse.path, catalog="pond") as connection:
        connection.mount("pond", lake.url, properties=["transactions=false"])
        connection.unmount("lake")
        assert [(m.name, m.endpoint) for m in connection.mounts()] == [("calve", None), ("pond", lake.url)]
        connection.load(pa.table({"id": [1]}), into="t")
    assert stored(lake) == [(1,)]


def test_the_embedded_catalog_takes_a_location(warehouse, tmp_path):
    warehouse.run("mount", "calve", set=f"location={tmp_path}/elsewhere/")
    run(warehouse, "create table s.t as select 1 as id from dual")
    assert warehouse.data_files("s.t")[0].is_relative_to(tmp_path / "elsewhere/s")


@on_rest
def test_bearer_tokens(warehouse, lake):
    lake.server.tokens = {"open-sesame"}
    assert "answers 401" in failure(warehouse, "create table t@lake (id int)")
    run(
        warehouse,
        """exec dbms_cloud.create_credential('pass', 'token', 'open-sesame')
        exec dbms_catalog.update_catalog_credential('lake', 'pass')
        create table t@lake (id int);""",
    )
    lake.server.tokens = set()  # and its refusal repeats the token
    message = failure(warehouse, "select * from t@lake")
    assert "answers 401" in message
    assert "open-sesame" not in message
    assert b"open-sesame" not in (warehouse.path / "catalog.db").read_bytes()


@on_rest
def test_oauth2_fetches_a_token_and_another_when_that_expires(warehouse, lake):
    lake.server.tokens, lake.server.client = set(), ("loader", "s3cr&t=1")
    use = "exec dbms_catalog.update_catalog_credential('lake', 'client')\n"
    message = failure(warehouse, f"exec dbms_cloud.create_credential('client', 'loader', 'mistaken')\n{use}")
    assert "asking for a token" in message
    assert "mistaken" not in message
    run(warehouse, f"set define off\nexec dbms_cloud.update_credential('client', 'password', 's3cr&t=1')\n{use}")
    expired = []
    lake.proxy.reset()
    lake.proxy.before = lambda r: catalogs.is_commit(r) and not expired and expired.append(lake.server.tokens.clear())
    run(warehouse, "create table t@lake as select 1 as id from dual")
    assert expired
    assert sum(r.path == "/v1/oauth/tokens" for r in lake.proxy.requests) == 2
    assert list(lake.server.tables) == [("main", "t")]


@on_rest
def test_sigv4(warehouse, lake):
    lake.server.signed_for = "s3tables"
    keys = {"AWS_ACCESS_KEY_ID": KEY_ID, "AWS_SECRET_ACCESS_KEY": SECRET}
    mount = ["mount", "lake", lake.url, "--set", "signing-name=s3tables", "--set", "warehouse=arn:aws:x/y z"]
    assert "needs AWS keys" in warehouse.run(*mount, expect=Exit.USAGE).stderr
    warehouse.run(*mount, env=keys | {"AWS_SECRET_ACCESS_KEY": "wrong"}, expect=Exit.IO)
    warehouse.run(*mount, env=keys)
    text = 'create table "a.b"."c d"@lake as select 1 as id from dual; select count(*) from all_tables@lake;'
    assert select(warehouse, text, env=keys) == ["1"]


def key_of(request):
    return request.headers["Authorization"].partition("Credential=")[2].partition("/")[0]


def test_vended_credentials_serve_the_table_and_are_renewed(warehouse, moto):
    location, issued = f"{moto.new_bucket().uri}/tables", []
    with Proxy(moto.url) as files, catalogs.stand_in("rest", location, storage=moto.pyiceberg_properties()) as lake:

        def vend(folder):
            issued.append(f"vended{len(issued)}")
            keys = {"s3.access-key-id": issued[-1], "s3.secret-access-key": "x", "s3.session-token": "session"}
            keys["s3.session-token-expires-at-ms"] = str(int(time.time() * 1000) + (1 if len(issued) == 1 else 3600000))
            wide = {"prefix": "s3://", "config": keys | {"s3.access-key-id": "wide"}}
            return {
                "config": {"s3.endpoint": files.url},
                "storage-credentials": [{"prefix": folder, "config": keys}, wide],
            }

        lake.server.vend = vend
        lake.mount(warehouse)
        run(warehouse, "create table t@lake as select 1 as id from dual; insert into t@lake values (2);")
        assert {key_of(r) for r in files.requests} <= set(issued[1:])
        assert {r.headers["X-Amz-Security-Token"] for r in files.requests} == {"session"}

        files.reset()
        run(
            warehouse,
            """exec dbms_cloud.create_credential('own', 'stored', 'x')
            exec dbms_catalog.update_data_storage_credential('lake', 'own')""",
        )
        # A stored credential goes to no endpoint that the catalog names.
        with Proxy(moto.url) as own:
            assert select(warehouse, "select sum(id) from t@lake", env=moto.env(own.url)) == ["3"]
        assert ({key_of(r) for r in own.requests}, files.requests) == ({"stored"}, [])


@on_glue
def test_glues_entries(warehouse, lake, moto, tmp_path):
    glue = moto.client("glue")
    glue.create_database(DatabaseInput={"Name": "placed", "LocationUri": f"file://{tmp_path}/placed/"})
    glue.create_table(DatabaseName="placed", TableInput={"Name": "hive"})
    run(warehouse, "exec dbms_catalog.update_catalog_property('lake', 'location', null)")
    assert "needs a place" in failure(warehouse, "create table t@lake (id int)")
    assert "is no Iceberg table" in failure(warehouse, "create table placed.hive@lake (id int)")
    assert "lower case" in failure(warehouse, 'create table placed."Mixed"@lake (id int)')
    lake.server.refusals = [("GetTable", "ThrottlingException"), ("CreateTable", "ThrottlingException")]
    run(warehouse, "create iceberg table placed.t@lake (id long, price decimal(9, 2), tags list<string>)")
    assert lake.table("placed.t").location().startswith(f"file://{tmp_path}/placed/t-")

    def entry():
        return glue.get_table(DatabaseName="placed", Name="t")["Table"]

    before = entry()
    columns = [(c["Name"], c["Type"]) for c in before["StorageDescriptor"]["Columns"]]
    assert columns == [("id", "bigint"), ("price", "decimal(9,2)"), ("tags", "array<string>")]
    described = {"Name": "t", "Description": "ours", "Parameters": before["Parameters"] | {"team": "blue"}}
    glue.update_table(DatabaseName="placed", TableInput=described)
    lake.server.refusals = [("UpdateTable", "OperationTimeoutException")]
    run(warehouse, "insert into placed.t@lake (id) values (1)")
    assert (entry()["Description"], entry()["Parameters"]["team"], lake.server.refusals) == ("ours", "blue", [])
    assert select(warehouse, "select table_name from all_tables@lake") == ["T"]


def test_glue_by_the_aws_variables(warehouse, moto, tmp_path):
    with catalogs.stand_in("glue", f"file://{tmp_path}/lake", moto) as lake:
        env = moto.env() | {"AWS_ENDPOINT_URL_GLUE": lake.url}
        mount = ["mount", "g", "--type", "glue", "--set", f"location={lake.location}"]
        warehouse.run(*mount, env=env | {"AWS_SECRET_ACCESS_KEY": "wrong"}, expect=Exit.IO)
        warehouse.run(*mount, env=env)
        run(warehouse, "create table t@g as select 1 as id from dual", env=env)
        assert stored(lake) == [(1,)]


@on_rest
@pytest.mark.parametrize("answer", [{}, {"metadata-location": "x"}, {"metadata-location": "x", "metadata": {"a": 1}}])
def test_a_senseless_answer_is_an_error(warehouse, lake, answer):
    run(warehouse, "create table t@lake (id int)")
    lake.server.result = lambda *_: answer
    assert "metadata" in failure(warehouse, "select * from t@lake")


@pytest.mark.slow
@on_both_kinds
def test_a_table_is_renamed_with_its_constraints(warehouse, lake):
    kept = "" if lake.kind == "rest" else "rely disable"
    run(
        warehouse,
        f"""create table p (id int primary key check (id < 9)); create table c (id constraint fk references p {kept});
        rename p to parent; rename c to child;
        insert into parent values (1); insert into child values (1);""",
        catalog="lake",
    )
    assert "ORA-00001" in failure(warehouse, "insert into parent@lake values (1)")
    assert "ORA-02449" in failure(warehouse, "drop table parent@lake")
    run(warehouse, "alter table child drop constraint fk; drop table parent purge;", catalog="lake")
    assert (lake.names(), stored(lake, "child")) == (["main.child"], [(1,)])
    lake.assert_tidy(warehouse)


@pytest.mark.slow
@on_rest
def test_a_tables_own_token_serves_its_commits_until_it_is_refused(warehouse, lake):
    lake.server.vend = lambda _: {"config": {"token": "for-t"}}
    run(warehouse, "create table t@lake (id int); insert into t@lake values (1);")
    assert [r.headers["Authorization"] for r in lake.proxy.requests if catalogs.is_commit(r)] == ["Bearer for-t"] * 2
    lake.server.intercept = lambda handler: handler.headers["Authorization"] and (419, b"")
    run(warehouse, "insert into t@lake values (2)")
    assert select(warehouse, "select sum(id) from t@lake") == ["3"]


@on_rest
def test_what_a_catalog_lacks_or_demands_is_named(warehouse, lake, moto):
    def refusing(start, message):
        body = json.dumps({"error": {"type": "BadRequestException", "message": message}}).encode()
        lake.server.intercept = lambda h: start in f"{h.path} {h.command}" and (400, body)

    run(warehouse, "create table t@lake (id int)")
    refusing("?parent=", "Multipart namespaces are not supported")
    assert select(warehouse, "select table_name from all_tables@lake") == ["T"]
    refusing("/tables POST", "Stage create is not supported")
    assert "create it with another tool" in failure(warehouse, "create table u@lake (id int)")
    del lake.server.intercept
    lake.server.location = moto.new_bucket().uri
    lake.server.vend = lambda _: {"config": {"s3.remote-signing-enabled": "true"}}
    assert "remote signing" in failure(warehouse, "create table u@lake (id int)", env={"AWS_ENDPOINT_URL": moto.url})
