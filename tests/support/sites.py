"""The places that a fault sweep runs in. Each can be looked at, and put back as it was, in about a millisecond."""

import copy
import io
import json
import os
import shutil
import sqlite3
import threading
import time
from contextlib import closing
from dataclasses import dataclass

import fastavro
import pyarrow as pa
import pyarrow.parquet as pq

from support import layout, servers, tiny_s3
from support.warehouse import Warehouse

BUCKET = f"s3://{tiny_s3.BUCKET}"


@dataclass
class State:
    tables: dict  # the metadata file of each
    files: dict  # the size of each
    pending: int  # entries in the ledger


class Local:
    """The embedded catalog, with tables in local folders."""

    within = ""  # after a table's name in a command
    proxy = None
    commits_at_once = True

    def __init__(self, folder):
        self.folder, self.warehouse = folder, Warehouse(folder / "warehouse")
        self.shared = f"file://{folder}/shared"
        self.parsed, self.saved, self.contents = {}, None, {}

    def prepare(self):
        """Once, before any table is made."""

    def read(self, location):
        return layout.local(location).read_bytes()

    def write(self, location, content):
        layout.local(location).parent.mkdir(parents=True, exist_ok=True)
        layout.local(location).write_bytes(content)

    def remove(self, location):
        layout.local(location).unlink()

    def files(self):
        found = (os.path.join(folder, name) for folder, _, names in os.walk(self.folder) for name in names)
        return {f"file://{path}": os.path.getsize(path) for path in found if "/warehouse/catalog." not in path}

    def tables_and_pending(self):
        with closing(sqlite3.connect(self.warehouse.path / "catalog.db")) as db:
            tables = dict(db.execute("SELECT table_name, metadata_location FROM iceberg_tables"))
            return tables, db.execute("SELECT count(*) FROM calve_ledger").fetchone()[0]

    def state(self):
        tables, pending = self.tables_and_pending()
        return State(tables, self.files(), pending)

    def save(self):
        self.saved = self.state()
        self.contents = {location: self.read(location) for location in self.saved.files}
        self.catalog_files = {path: path.read_bytes() for path in self.warehouse.path.glob("catalog.*")}

    def restore_tables(self, now):
        for path, content in self.catalog_files.items():
            path.write_bytes(content)

    def restore(self, now):
        if now == self.saved:
            return
        for location in now.files.keys() - self.saved.files.keys():
            self.remove(location)
            self.parsed.pop(location, None)
        for location in self.saved.files.keys() - now.files.keys():
            self.write(location, self.contents[location])
        for folder in self.warehouse.path.glob("main/*"):
            if not any(f"{folder}/" in location for location in self.saved.files):
                shutil.rmtree(folder)
        self.restore_tables(now)

    def parse(self, location):
        """No file is ever written twice, so each is read once."""
        if location not in self.parsed:
            content = self.read(location)
            if location.endswith(".json"):
                content = json.loads(content)
            elif location.endswith(".avro"):
                content = list(fastavro.reader(io.BytesIO(content)))
            elif location.endswith(".parquet"):
                columns = pq.ParquetFile(pa.BufferReader(content)).read(use_threads=False).to_pydict()
                content = columns["raw"] if "raw" in columns else list(zip(*columns.values(), strict=True))
            self.parsed[location] = content
        return self.parsed[location]

    def follow(self, location):
        """A table's rows, and every file that it needs."""
        metadata = self.parse(location)
        folder, rows = metadata["location"], []
        needed = {location, *(entry["metadata-file"] for entry in metadata.get("metadata-log", []))}
        heads = [metadata.get("properties", {}).get("calve.history.head", "none")]
        for snapshot in metadata.get("snapshots", []):
            manifests = [row["manifest_path"] for row in self.parse(snapshot["manifest-list"])]
            entries = (entry for manifest in manifests for entry in self.parse(manifest))
            data = [entry["data_file"]["file_path"] for entry in entries if entry["status"] != layout.DELETED]
            needed.update([snapshot["manifest-list"]], manifests, data)
            for index in layout.index_ids(metadata):
                needed.update(f"{folder}/_indexes/{file.rpartition('/')[2]}.{index}.puffin" for file in data)
            heads.append(snapshot["summary"].get("calve.history.head", "none"))
            if snapshot["snapshot-id"] == metadata["current-snapshot-id"]:
                rows = sorted(row for file in data for row in self.parse(file))
        for head in heads:
            if head != "none":
                needed.add(history := f"{folder}/_calve/{metadata['table-uuid']}-{head}.history")
                heads.append(self.parse(history)[layout.OLDER_HEAD].rstrip(b"\0").decode())
        return rows, needed

    def rows_if_tidy(self, state, bystanders):
        """The rows of each table. There must be no other file, none may be missing, and nothing may be pending."""
        followed = {name: self.follow(location) for name, location in state.tables.items()}
        needed = set(bystanders).union(*(files for _, files in followed.values()))
        assert (state.files.keys() - needed, needed - state.files.keys(), state.pending) == (set(), set(), 0)
        return {name: rows for name, (rows, _) in followed.items()}


class InBucket(Local):
    """The embedded catalog, with tables in a bucket."""

    def __init__(self, folder, proxy):
        super().__init__(folder)
        self.proxy, self.shared, self.connections = proxy, f"{BUCKET}/shared", set()
        self.watch(proxy)

    def watch(self, proxy):
        def serve(*arguments, original=proxy.process_request_thread):
            self.connections.add(threading.current_thread())
            original(*arguments)

        proxy.process_request_thread = serve

    def prepare(self):
        self.warehouse.run("mount", "calve", set=f"location={BUCKET}/tables")

    def read(self, location):
        return tiny_s3.OBJECTS[tiny_s3.key_of(location)]

    def write(self, location, content):
        tiny_s3.OBJECTS[tiny_s3.key_of(location)] = content

    def remove(self, location):
        del tiny_s3.OBJECTS[tiny_s3.key_of(location)]

    def files(self):
        return {f"{BUCKET}/{key}": len(content) for key, content in tiny_s3.OBJECTS.items()}

    def state(self):
        """Once the server has carried out all that a dead command sent it."""
        time.sleep(0.002)
        while self.connections:
            self.connections.pop().join()
        return super().state()


class Mounted(InBucket):
    """A REST catalog or Glue. Its requests and those to S3 are counted, and failed, as one sequence."""

    within = "@lake"

    def __init__(self, folder, proxy, lake):
        super().__init__(folder, proxy)
        self.lake, self.commits_at_once = lake, False
        lake.proxy.admit, lake.proxy.before = proxy.admit, lambda request: proxy.before and proxy.before(request)
        self.watch(lake.proxy)

    def prepare(self):
        self.lake.mount(self.warehouse)

    def entries(self):
        """The server's own record of its tables."""
        from moto.core import DEFAULT_ACCOUNT_ID
        from moto.glue.models import glue_backends

        if self.lake.kind == "rest":
            return self.lake.server.tables
        return glue_backends[DEFAULT_ACCOUNT_ID][servers.REGION].databases["main"].tables

    def tables_and_pending(self):
        if self.lake.kind == "rest":
            tables = {name: location for (_, name), (location, _) in self.entries().items()}
        else:
            tables = {name: t.as_dict()["Parameters"]["metadata_location"] for name, t in self.entries().items()}
        return tables, super().tables_and_pending()[1]

    def copy_of(self, entries):
        return dict(entries) if self.lake.kind == "rest" else copy.deepcopy(entries)

    def save(self):
        super().save()
        self.saved_entries = self.copy_of(self.entries())

    def restore_tables(self, now):
        super().restore_tables(now)
        self.entries().clear()
        self.entries().update(self.copy_of(self.saved_entries))
