"""A catalog that a test mounts, and what other engines see in it."""

import contextlib
import json
import re
import sqlite3
import subprocess
from importlib.resources import files
from pathlib import Path

import pytest

from support import catalog_servers
from support.paths import JARS
from support.proxy import Proxy
from support.servers import KEY_ID, REGION, SECRET
from support.warehouse import qualified

on_both_kinds = pytest.mark.parametrize("lake", ["rest", "glue"], indirect=True)
on_rest = pytest.mark.parametrize("lake", ["rest"], indirect=True)
on_glue = pytest.mark.parametrize("lake", ["glue"], indirect=True)

in_whole_run = pytest.mark.skipif("not config.getoption('--whole-sweeps')", reason="only in `make test-catalogs`")

GLUE_CHANGES = {f"AWSGlue.{verb}Table" for verb in ("Create", "Update", "Delete")}


def is_commit(request):
    """Of those that a proxy logs: one that changes what a name stands for."""
    path = re.search("/tables/.|/transactions/", request.path)
    return request.headers["X-Amz-Target"] in GLUE_CHANGES or bool(path and request.method in ("POST", "DELETE"))


class Lake:
    """Calve reaches the catalog through `proxy`, and PyIceberg directly. New tables go under `location`."""

    def __init__(self, kind, url, location, storage=None, server=None, proxy=None, **settings):
        self.kind, self.url, self.location, self.storage = kind, url, location, storage or {}
        self.server, self.proxy, self.settings = server, proxy, settings

    @property
    def endpoint(self):
        return self.proxy.url if self.proxy else self.url

    def mount_statements(self, name="lake"):
        glue = self.kind == "glue"
        configuration = json.dumps(({"location": self.location} if glue else {}) | self.settings)
        keys = f"exec dbms_cloud.create_credential('{name}_keys', '{KEY_ID}', '{SECRET}')\n"
        signs = glue or "signing-name" in self.settings
        return (keys if signs else "") + (
            f"exec dbms_catalog.mount_iceberg('{name}', '{self.endpoint}', '{name + '_keys' if signs else ''}', null, "
            f"'{configuration}', 'ICEBERG_{self.kind}')\n"
        )

    def mount(self, warehouse, name="lake"):
        warehouse.run("sql", stdin=self.mount_statements(name).encode())

    def catalog(self):
        from pyiceberg.catalog.glue import GlueCatalog
        from pyiceberg.catalog.rest import RestCatalog

        keys = {"client.access-key-id": KEY_ID, "client.secret-access-key": SECRET, "client.region": REGION}
        if self.kind == "glue":
            return GlueCatalog("lake", **keys, **self.storage, **{"glue.endpoint": self.url}, warehouse=self.location)
        if "signing-name" not in self.settings:
            return RestCatalog("lake", uri=self.url, **self.storage)
        signing = {"rest.sigv4-enabled": "true", "rest.signing-region": REGION, "rest.signing-name": "s3"}
        signing["prefix"] = self.settings["prefix"]
        return RestCatalog(
            "lake", uri=self.url, warehouse=self.settings["warehouse"], **keys, **signing, **self.storage
        )

    def table(self, name="t"):
        return self.catalog().load_table(qualified(name))

    def names(self):
        catalog = self.catalog()
        return sorted(".".join(name) for schema in catalog.list_namespaces() for name in catalog.list_tables(schema))

    def files(self):
        """Where `location` is local."""
        return {f"file://{path}" for path in Path(self.location.removeprefix("file://")).rglob("*") if path.is_file()}

    def needed_files(self):
        needed = set()
        for table in map(self.table, self.names()):
            needed |= {table.metadata_location, *(entry.metadata_file for entry in table.metadata.metadata_log)}
            heads = {table.properties.get("calve.history.head")}
            for snapshot in table.snapshots():
                manifests = snapshot.manifests(table.io)
                needed |= {snapshot.manifest_list, *(manifest.manifest_path for manifest in manifests)}
                needed |= {e.data_file.file_path for m in manifests for e in m.fetch_manifest_entry(table.io)}
                heads.add(snapshot.summary["calve.history.head"])
            folder = f"{table.location()}/_calve/{table.metadata.table_uuid}"
            needed |= {f"{folder}-{head}.history" for head in heads - {None, "none"}}
        return needed

    def assert_tidy(self, warehouse):
        """No file is missing, there is no other, and nothing is pending."""
        assert pending(warehouse) == []
        assert self.files() == self.needed_files()


def pending(warehouse):
    with contextlib.closing(sqlite3.connect(warehouse.path / "catalog.db")) as db:
        return db.execute("SELECT table_name, state FROM calve_ledger ORDER BY 1").fetchall()


@contextlib.contextmanager
def stand_in(kind, location, moto=None, storage=None):
    """An empty catalog. Glue needs moto."""
    if kind == "glue":
        for database in (glue := moto.client("glue")).get_databases()["DatabaseList"]:
            glue.delete_database(Name=database["Name"])
    server = catalog_servers.Glue(moto) if kind == "glue" else catalog_servers.Rest(location, storage)
    with server, Proxy(server.url) as proxy:
        yield Lake(kind, server.url, location, storage, server, proxy)


@contextlib.contextmanager
def apache_rest(folder, store):
    """The URL of a server made of Apache Iceberg's own request handlers, whose tables are in a new bucket."""
    source = Path(__file__).with_name("RestServer.java")
    line = ["java", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-cp", f"{JARS}/*:{files('pyspark')}/jars/*", source]
    bucket = store.new_bucket()
    with open(folder / "log", "w") as log:
        arguments = [folder / "catalog.db", bucket.uri, store.url, KEY_ID, SECRET, REGION]
        process = subprocess.Popen([*line, *arguments], stdout=subprocess.PIPE, stderr=log, text=True)
    with process:
        try:
            url = process.stdout.readline().strip()
            assert url, (folder / "log").read_text()
            yield url
        finally:
            process.kill()
