"""Which credential a request gets, where it is sent, and that it is shown nowhere; OCI and plain URLs."""

import datetime
import ipaddress
import re
import socket
import ssl
import stat
import time
from email.utils import formatdate

import pytest

from support import oci, servers, sql
from support.proxy import Fault, Handler, Proxy, Server
from support.stores import on_seaweedfs
from support.warehouse import Exit, Warehouse

SECRET = "hunter2"


def create(name, username, password=SECRET, **params):
    pairs = ", ".join(f'"{key}": "{value}"' for key, value in params.items())
    return f"exec dbms_cloud.create_credential('{name}', '{username}', '{password}', params => '{{{pairs}}}')\n"


def key_ids(proxy):
    """Those that signed requests since the last look."""
    found = {re.findall(r"Credential=(\w+)|$", r.headers["Authorization"] or "")[0] for r in proxy.requests}
    proxy.reset()
    return found


def failure(warehouse, script):
    result = warehouse.run("sql", stdin=script.encode(), expect=None)
    assert result.returncode not in (Exit.OK, 99)
    return result.stdout + result.stderr


def holders_of(text, warehouse):
    return [path.name for path in warehouse.path.rglob("*") if path.is_file() and text.encode() in path.read_bytes()]


def test_create_update_and_drop(warehouse):
    script = create("c", "me", region="eu-west-1") + "exec dbms_cloud.update_credential('C', 'USERNAME', 'you')\n"
    view = "select credential_name, username, region from user_credentials"
    assert sql.select(warehouse, script + view) == ["C,you,eu-west-1"]
    assert holders_of(SECRET, warehouse) == ["secrets.json"]
    assert stat.S_IMODE((warehouse.path / "secrets.json").stat().st_mode) == 0o600
    for script, words in [
        (create("C", "me"), "ORA-20022"),
        (create("d", "me", colour=SECRET), "attributes are"),
        (create("d", "me", endpoint=f"https://me:{SECRET}@127.0.0.1"), "no user"),
        (create("d", "me", region="a.example/"), "region's name"),
        (create("d", "me", scope="https://127.0.0.1/"), "a scope is"),
        (f"exec dbms_cloud.create_credential('d', 'a', 'b', '{SECRET}', 'c')", "signing key"),
        (f"exec dbms_cloud.update_credential('d', 'password', '{SECRET}')", "ORA-20004"),
        ("exec dbms_cloud.drop_credential('c')\nselect * from dbms_cloud.list_objects('c', 's3://b')", "ORA-20004"),
    ]:
        message = failure(warehouse, f"set echo on\n{script}")
        assert words in message
        assert SECRET not in message
    assert holders_of(SECRET, warehouse) == []


def test_named_then_scoped_then_ambient(warehouse, bucket, proxy, tmp_path):
    for folder in ("in", "in/deep", "inner"):
        bucket.put(f"{folder}/a.csv", "1\n")
    scopes = create("wide", "wide", scope=f"{bucket.uri}/in") + create(
        "deep", "deep", scope=f"s3://x, {bucket.uri}/in/deep/"
    )
    sql.run(warehouse, scopes + create("named", "named", session_token="session"))
    for folder, expected in (("in", "wide"), ("in/deep", "deep"), ("inner", servers.KEY_ID)):
        warehouse.load(f"{bucket.uri}/{folder}/*.csv", columns="id INT")
        assert key_ids(proxy) == {expected}
    Warehouse(tmp_path / "other").load(f"{bucket.uri}/in/*.csv", columns="id INT")
    assert key_ids(proxy) == {servers.KEY_ID}

    warehouse.load(f"{bucket.uri}/in/*.csv", columns="id INT", credential="named", force=True)
    sql.run(warehouse, f"exec dbms_cloud.create_external_table('x', 'named', '{bucket.uri}/in/**', 'id int')")
    assert sql.select(warehouse, "select sum(id) from x") == ["2"]
    assert {r.headers["X-Amz-Security-Token"] for r in proxy.requests} == {"session"}
    assert key_ids(proxy) == {"named"}

    # The table is written with its own credential, whichever reads the sources.
    script = f"""create table u (id int) storage location '{bucket.uri}/in/u';
        exec dbms_cloud.copy_data('u', 'named', '{bucket.uri}/in/*.csv')"""
    sql.run(warehouse, script)
    assert {"Credential=named" in r.headers["Authorization"] for r in proxy.requests if r.method == "PUT"} == {False}


def test_a_credential_goes_to_its_own_endpoint(warehouse, bucket, proxy):
    source = bucket.put("a.csv", "1\n")
    with Proxy(bucket.store.url) as own:
        sql.run(warehouse, create("c", "mine", endpoint=f"{own.url}/", scope="s3://"))
        warehouse.load(source, columns="id INT")
        assert (key_ids(own), key_ids(proxy)) == ({"mine"}, set())


def test_a_pipeline_reads_its_tables_history_with_the_tables_credential(warehouse, bucket, proxy):
    bucket.put("in/a.csv", "1\n")
    attributes = f'{{"location": "{bucket.uri}/in/*", "table_name": "t", "credential_name": "named"}}'
    run = "exec dbms_cloud_pipeline.run_pipeline_once('p')"
    script = f"""create table t (id int) storage location '{bucket.uri}/t';
        exec dbms_cloud_pipeline.create_pipeline('p', 'LOAD', '{attributes}')
        {run}"""
    sql.run(warehouse, create("named", "named") + script)
    bucket.put("in/b.csv", "2\n")
    sql.run(warehouse, run)
    assert sql.stored(warehouse) == [(1,), (2,)]
    assert {"Credential=named" in r.headers["Authorization"] for r in proxy.requests if "/t/" in r.path} == {False}


def test_an_endpoint_with_the_bucket_in_its_host(warehouse):
    with site(lambda call: oci.send_range(call, b"1\n") if call.path == "/a.csv" else call.answer(404)) as store:
        sql.run(warehouse, create("c", "me", endpoint=f"http://127.0.0.{{bucket}}:{store.server_port}/", scope="s3://"))
        warehouse.load("s3://1/a.csv", columns="id INT", env={"AWS_REGION": "eu-madrid-1"})
    assert warehouse.rows() == [(1,)]
    assert all("/eu-madrid-1/s3/" in headers["Authorization"] for headers in store.seen)


def test_a_wrong_clock_is_named(warehouse, bucket):
    body, date = b"<Error><Code>RequestTimeTooSkewed</Code></Error>", formatdate(time.time() - 1200, usegmt=True)
    with site(lambda call: call.answer(403, body, {"Date": date})) as store:
        message = warehouse.refuse("s3://b/a.csv", env={"AWS_ENDPOINT_URL": store.url}, expect=Exit.IO)
    assert "clock is 20 minutes ahead" in message


def test_profiles(warehouse, bucket, proxy, tmp_path, monkeypatch):
    source = bucket.put("a.csv", "1\n")
    for name in ("ACCESS_KEY_ID", "SECRET_ACCESS_KEY", "REGION"):
        monkeypatch.delenv(f"AWS_{name}")
    (keys := tmp_path / "keys").write_text(
        "[default]\naws_access_key_id=first\naws_secret_access_key=s\n"
        "# [no]\n[ work ]\r\naws_access_key_id = second\r\naws_secret_access_key = s\r\n"
    )
    (config := tmp_path / "config").write_text("[profile work]\nregion = eu-west-3\n[profile sso]\nsso_session = x\n")
    env = {"AWS_SHARED_CREDENTIALS_FILE": str(keys), "AWS_CONFIG_FILE": str(config)}
    warehouse.load(source, columns="id INT", env=env)
    assert key_ids(proxy) == {"first"}
    warehouse.load(source, env=env | {"AWS_PROFILE": "work"})
    assert "/eu-west-3/s3/" in proxy.requests[0].headers["Authorization"]
    assert key_ids(proxy) == {"second"}
    assert "export-credentials" in warehouse.refuse(source, env=env | {"AWS_PROFILE": "sso"}, expect=Exit.USAGE)
    assert "no AWS profile" in warehouse.refuse(source, env=env | {"AWS_PROFILE": "no"}, expect=Exit.USAGE)
    proxy.fail(1, Fault.DENIED)
    assert "no credential applies" in warehouse.refuse(source, expect=Exit.IO)
    assert key_ids(proxy) == {""}


@on_seaweedfs
def test_signatures_are_checked(warehouse, bucket):
    source = bucket.put("a.csv", "1\n")
    message = warehouse.refuse(source, env={"AWS_SECRET_ACCESS_KEY": SECRET}, expect=Exit.IO)
    assert "SignatureDoesNotMatch" in message
    assert SECRET not in message
    signed = bucket.store.s3.generate_presigned_url("get_object", {"Bucket": bucket.name, "Key": "a.csv"})
    assert warehouse.load(signed, columns="id INT", env={"AWS_SECRET_ACCESS_KEY": SECRET})["rows_loaded"] == 1


class Site(Handler):
    def serve(self):
        self.server.seen.append(self.headers)
        self.server.reply(self)


def site(reply):
    server = Server(Site)
    server.reply, server.seen = reply, []
    return server


def test_a_bucket_in_another_region(warehouse, bucket):
    def reply(call):
        if "/eu-north-1/" in call.headers["Authorization"]:
            return oci.send_range(call, b"1\n")
        call.answer(301, b"<Error><Code>PermanentRedirect</Code></Error>", {"x-amz-bucket-region": "eu-north-1"})

    with site(reply) as aws:
        warehouse.load("s3://b/a.csv", columns="id INT", env={"AWS_ENDPOINT_URL": aws.url})
    assert ["/eu-north-1/" in h["Authorization"] for h in aws.seen] == [False] + [True] * (len(aws.seen) - 1)


def test_a_server_with_only_the_first_version_of_listing(warehouse, bucket):
    def reply(call):
        if "?" not in call.path:
            return oci.send_range(call, b"1\n")
        key, more = ("b", "false") if "marker=a" in call.path else ("a", "true")
        page = f"<IsTruncated>{more}</IsTruncated><Contents><Key>{key}</Key><Size>2</Size></Contents>"
        call.answer(200, f"<ListBucketResult>{page}</ListBucketResult>".encode())

    with site(reply) as old:
        assert warehouse.load("s3://b/*", columns="id INT", env={"AWS_ENDPOINT_URL": old.url})["files_read"] == 2


def test_no_credential_reaches_another_host(warehouse, bucket):
    sql.run(warehouse, create("c", "me", session_token="session"))
    with (
        site(lambda call: oci.send_range(call, b"1\n")) as other,
        site(lambda call: call.answer(307, headers={"Location": f"{other.url}/b.csv"})) as store,
    ):
        env = {"AWS_ENDPOINT_URL": store.url}
        warehouse.load("s3://b/a.csv", f"{other.url}/c.csv", columns="id INT", credential="c", env=env)
        warehouse.run("export", "t", to="s3://b/out.csv", force=True, env=env, expect=Exit.IO)
    assert warehouse.rows() == [(1,), (1,)]
    assert all("Authorization" in headers for headers in store.seen)
    assert {name for headers in other.seen for name in headers} == {"Host", "User-Agent", "Accept", "Range"}


@pytest.mark.parametrize("manner", ["ranges", "whole", "no length"])
def test_a_plain_url(warehouse, manner):
    content = bytearray(b"".join(b"%d\n" % n for n in range(100_000)))

    def reply(call):
        if manner == "ranges":
            return oci.send_range(call, content)
        if manner == "whole":
            return call.answer(200, content)
        call.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n" + content)
        call.close_connection = True

    with site(reply) as web:
        url = f"{web.url}/data?day=1&key={SECRET}&X-Amz-Signature="
        assert warehouse.load(url + "a", columns="id INT")["rows_loaded"] == 100_000
        assert warehouse.load(url + "b")["files_skipped"] == 1
        assert warehouse.load(url.replace("day=1", "day=2"))["files_read"] == 1
        content[0:1] = b"7"
        assert SECRET not in warehouse.refuse(url, expect=Exit.CHANGED)
    assert holders_of(SECRET, warehouse) == []


def test_tls_is_verified(warehouse, tmp_path):
    from cryptography import x509
    from cryptography.hazmat.primitives import hashes, serialization
    from cryptography.hazmat.primitives.asymmetric import ec

    key, name, now = (
        ec.generate_private_key(ec.SECP256R1()),
        x509.Name.from_rfc4514_string("CN=test"),
        datetime.datetime.now(),
    )
    day, pem = datetime.timedelta(1), serialization.Encoding.PEM
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
    builder = builder.add_extension(
        x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))]), False
    )
    secret_part = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    (both := tmp_path / "both.pem").write_bytes(builder.sign(key, hashes.SHA256()).public_bytes(pem) + secret_part)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(both)
    server = site(lambda call: oci.send_range(call, b"1\n"))
    server.socket = context.wrap_socket(server.socket, server_side=True)
    with server:
        url, trust = f"https://127.0.0.1:{server.server_port}/a.csv", {"AWS_CA_BUNDLE": str(both)}
        assert "certificate" in warehouse.refuse(url, expect=Exit.IO)
        assert "certificate" in warehouse.refuse(url.replace("127.0.0.1", "localhost"), env=trust, expect=Exit.IO)
        assert server.seen == []
        assert warehouse.load(url, columns="id INT", env=trust)["rows_loaded"] == 1


@pytest.fixture
def object_storage(object_storage):
    object_storage.objects.update({f"in/d={n % 3}/{n} 100%.csv": b"%d\n" % n for n in range(7)})
    return object_storage


def test_every_form_of_an_oci_uri_names_the_same_objects(warehouse, object_storage):
    sql.run(warehouse, create("c", oci.USER, oci.AUTH_TOKEN))
    assert warehouse.load(f"{oci.NATIVE}/in/d=?/*.csv", columns="id INT, d INT", credential="c")["files_read"] == 7
    assert warehouse.rows() == [(n, n % 3) for n in range(7)]
    for root in (
        f"https://ns.{oci.HOST}/n/ns/b/lake/o",
        "https://ns.objectstorage.eu-madrid-1.oci.customer-oci.com/n/ns/b/lake/o",
        f"https://swift{oci.HOST}/v1/ns/lake",
        oci.PREAUTHENTICATED,
    ):
        report = warehouse.load(f"{root}/in/", f"{root}/in/d=0/0%20100%25.csv", credential="c")
        assert (report["files_read"], report["files_skipped"]) == (0, 7)
    assert not [path for _, path, authorization in object_storage.requests if authorization and "/v1/" not in path]


def test_a_name_in_a_swift_listing_is_no_error(warehouse, object_storage):
    object_storage.objects["odd/<Error><Code>SlowDown<.csv"] = b"1\n"
    sql.run(warehouse, create("c", oci.USER, oci.AUTH_TOKEN))
    assert warehouse.load(f"{oci.NATIVE}/odd/*", columns="id INT", credential="c")["rows_loaded"] == 1


def test_the_aws_environment_is_not_for_oci(warehouse, bucket, object_storage):
    assert "may not see" in warehouse.refuse(f"{oci.NATIVE}/in/*", expect=Exit.NOT_FOUND)
    assert {authorization for _, _, authorization in object_storage.requests} == {None}


def test_a_customer_secret_key_uses_the_s3_api(warehouse, bucket, proxy):
    bucket.put("a.csv", "1\n")
    sql.run(warehouse, create("c", "0a" * 20))
    source = f"{oci.NATIVE}/*.csv".replace("/lake/", f"/{bucket.name}/")
    warehouse.load(source, columns="id INT", credential="c", env={"CALVE_OCI_ENDPOINT": proxy.url})
    assert all(f"{'0a' * 20}/" in r.headers["Authorization"] for r in proxy.requests)
    assert "/eu-madrid-1/s3/" in proxy.requests[0].headers["Authorization"]


def test_a_table_in_oci(warehouse, object_storage):
    sources = dict(object_storage.objects)
    script = f"""create table t (id int) storage location '{oci.NATIVE}/t'
          partition by list (id) (partition p values (default));
        create table s storage location '{oci.NATIVE}/s' for exchange with table t;
        exec dbms_cloud.copy_data('s', 'c', '{oci.NATIVE}/in/**')
        alter table t exchange partition p with table s;
        select sum(id) from t;
        drop table t; drop table s;"""
    assert sql.select(warehouse, create("c", oci.USER, oci.AUTH_TOKEN, scope=oci.NATIVE) + script) == ["21"]
    assert object_storage.objects == sources


@pytest.mark.parametrize("as_json", [None, True])
def test_an_export_does_not_show_its_token(warehouse, object_storage, as_json):
    result = warehouse.run("export", "select 1 as n from dual", to=f"{oci.PREAUTHENTICATED}/out.csv", json=as_json)
    assert object_storage.objects["out.csv"] == b"n\n1\n"
    assert f"{oci.NATIVE}/out.csv" in result.stdout
    assert oci.REQUEST_TOKEN not in result.stdout + result.stderr


def test_a_preauthenticated_url_is_kept_with_the_secrets(warehouse, object_storage):
    url = f"{oci.PREAUTHENTICATED}/in/*/*.csv"
    object_storage.objects["in/d=0/bad.csv"] = b"x\n"
    script = f"""create table t (id int);
        exec dbms_cloud.create_external_table('x', null, '{url}', 'id int', format => '{{"rejectlimit": 1}}')
        exec dbms_cloud.copy_data('t', null, '{url}', format => '{{"rejectlimit": 1}}')
        exec dbms_cloud_pipeline.create_pipeline('p', 'LOAD', '{{"location": "{url}", "table_name": "t"}}')"""
    sql.run(warehouse, script)
    assert sql.select(warehouse, "select sum(id) from x") == ["21"]
    assert holders_of(oci.REQUEST_TOKEN, warehouse) == ["secrets.json"]
    for script in (
        f"exec dbms_cloud.copy_data('t', null, '{url}')",
        f"exec dbms_cloud.copy_data('t', null, '{url.replace('/lake/', '/other/')}')",
        f"create table u (id int) storage location '{oci.PREAUTHENTICATED}/u'",
        f"create directory d as '{oci.PREAUTHENTICATED}/in'",
    ):
        assert oci.REQUEST_TOKEN not in failure(warehouse, script)
    assert holders_of(oci.REQUEST_TOKEN, warehouse) == ["secrets.json"]

    # It stays until the last that names it goes.
    sql.run(warehouse, "rename x to y; drop table y;")
    assert holders_of(oci.REQUEST_TOKEN, warehouse) == ["secrets.json"]
    script = f"""exec dbms_cloud.create_external_table('x', null, '{oci.PREAUTHENTICATED}/in/d=1/*', 'id int')
        exec dbms_cloud_pipeline.drop_pipeline('p')
        select sum(id) from x;
        drop table x;"""
    assert sql.select(warehouse, script) == ["5"]
    assert holders_of(oci.REQUEST_TOKEN, warehouse) == []


MISPLACED_IN_SQL = """
    spool URL
    @URL
    @@URL
    set URL on
    describe "URL"
    select * from "URL";
    select "URL" from dual;
    select to_date('URL') from dual;
    select * from table(dbms_cloud.list_files('URL'));
    alter session set nls_date_format = 'URL';
    alter session set default_catalog = 'URL';
    create directory signed as 'URL';
    create directory d as '.';
    create table t (a int) storage location 'URL';
    create table x (a int) organization external (default directory d location (d:'URL'));
    create table y (a int) organization external (access parameters (badfile '/URL') location ('a'));
    create shard s connect to 'URL';
    exec dbms_cloud.copy_data('URL', null, 'a.csv')
    exec dbms_cloud.create_external_table('x', null, 'a.csv', 'a int', format => '{"type": "URL"}')
    exec dbms_cloud.drop_credential('URL')
    exec dbms_catalog.unmount('URL')
    exec dbms_stats.gather_table_stats(null, 'URL')
    exec dbms_output.put_line(dbms_assert.simple_sql_name('URL'))
    exec raise_application_error(-20001, 'cannot read URL')
    """


@pytest.mark.parametrize(
    "url",
    [
        "http://127.0.0.1:PORT/x.csv?sig=hush",
        "http://me:hush@127.0.0.1:PORT/x.csv",
        " http://127.0.0.1:PORT/p/" + "hush" * 30 + "/n/ns/b/b/o/x.csv",
    ],
)
def test_a_misplaced_url_does_not_show_its_secret(warehouse, write, monkeypatch, tmp_path, url):
    monkeypatch.chdir(tmp_path)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url, source = url.replace("PORT", str(closed.getsockname()[1])), write("a.csv", "a\n1\n")
        lines = [[command, url] for command in ("run", "inspect", "verify", "maintain", "unmount")]
        lines += [
            ["load", f" {url}", "--into", "t"],
            ["load", source, "--into", url],
            ["load", source, f"--from={url}"],
        ]
        lines += [["export", "select 1 as a from dual", "--to", url + "x"], ["sql", "--output", url], [url]]
        options = "credential columns partition-by cluster-by encoding reject-limit where merge-key catalog threads"
        lines += [["load", source, "--into", "t", f"--{option}", url] for option in options.split()]
        errors = [warehouse.run(*line, expect=None).stderr for line in lines]
        script = "whenever sqlerror continue\nwhenever oserror continue" + MISPLACED_IN_SQL.replace("URL", url.strip())
        in_sql = re.split(r"^(?=ORA-|calve:)", warehouse.run("sql", stdin=script.encode()).stderr, flags=re.M)[1:]
    assert all(errors)
    assert len(in_sql) == MISPLACED_IN_SQL.count("URL")
    assert [error for error in errors + in_sql if "hush" in error.lower()] == []


@pytest.mark.parametrize("before", [" ", '"', "<"])
def test_a_badly_pasted_url_is_not_a_local_folder(warehouse, write, monkeypatch, tmp_path, before):
    monkeypatch.chdir(tmp_path)
    assert "before it" in warehouse.refuse(write("a.csv", "a\n1\n"), location=f"{before}s3://b/x", expect=Exit.USAGE)
    create = f"create directory d as '{before}http://127.0.0.1/x?sig=hush'"
    assert "before it" in warehouse.run("sql", stdin=create.encode(), expect=None).stderr
