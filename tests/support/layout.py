"""Follows a warehouse's metadata with SQLite, JSON and fastavro alone, and compares it with what is on disk."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import fastavro

DELETED = 2  # the status of a manifest entry
OLDER_HEAD = slice(24, 64)  # in the header of a history file


def local(location):
    return Path(location.removeprefix("file:"))


def avro_records(location):
    with local(location).open("rb") as file:
        return list(fastavro.reader(file))


def catalog_entries(warehouse):
    """The current metadata file of each `schema.table`."""
    if not (warehouse / "catalog.db").exists():
        return {}
    with closing(sqlite3.connect(warehouse / "catalog.db", timeout=60)) as db:
        if not db.execute("SELECT 1 FROM sqlite_master WHERE name = 'iceberg_tables'").fetchone():
            return {}
        rows = db.execute("SELECT table_namespace, table_name, metadata_location FROM iceberg_tables")
        return {f"{schema}.{name}": local(location) for schema, name, location in rows}


def manifests_of(snapshot):
    return [manifest["manifest_path"] for manifest in avro_records(snapshot["manifest-list"])]


def files_in(manifests):
    entries = (entry for manifest in manifests for entry in avro_records(manifest))
    return [local(entry["data_file"]["file_path"]) for entry in entries if entry["status"] != DELETED]


def live_files(metadata):
    current = [s for s in metadata.get("snapshots", []) if s["snapshot-id"] == metadata["current-snapshot-id"]]
    return files_in(manifests_of(current[0])) if current else []


def reachable_files(metadata_path):
    metadata = json.loads(metadata_path.read_bytes())
    snapshots = metadata.get("snapshots", [])
    manifests = {manifest for snapshot in snapshots for manifest in manifests_of(snapshot)}
    named = [entry["metadata-file"] for entry in metadata.get("metadata-log", [])]
    named += [snapshot["manifest-list"] for snapshot in snapshots]
    return {metadata_path, *map(local, [*named, *manifests]), *files_in(manifests), *history_files(metadata)}


def history_files(metadata):
    """The chains of history files that start at the table's head and at each snapshot's."""
    holders = [metadata.get("properties", {}), *(snapshot["summary"] for snapshot in metadata.get("snapshots", []))]
    files = set()
    for holder in holders:
        head = holder.get("calve.history.head", "none")
        while head != "none":
            path = local(metadata["location"]) / "_calve" / f"{metadata['table-uuid']}-{head}.history"
            files.add(path)
            head = path.read_bytes()[OLDER_HEAD].rstrip(b"\0").decode()
    return files


def index_ids(metadata):
    properties = metadata.get("properties", {}).items()
    return [json.loads(text)["id"] for key, text in properties if key.startswith("calve.index.")]


def sidecars_of(metadata, files):
    """The sidecars that these files would have. Those of other engines' files have a hash in their names instead."""
    folder, ids = local(metadata["location"]) / "_indexes", index_ids(metadata)
    named = {folder / f"{file.name}.{index}.puffin" for file in files for index in ids}
    return named | {
        path for index in ids for path in folder.glob(f"{metadata['table-uuid']}-{'?' * 16}.{index}.puffin")
    }


def is_spill_file(path):
    return path.name.startswith("scratch-")


def stored_files(warehouse):
    """Every file but the catalog's own."""
    return {path for path in warehouse.rglob("*") if path.is_file() and not path.name.startswith("catalog.")}


def stray_files(warehouse):
    """The files that no table reaches. A file that is reached must exist, and may have sidecars."""
    strays = stored_files(warehouse)
    for path in catalog_entries(warehouse).values():
        reached = reachable_files(path)
        assert [file for file in reached if not file.exists()] == []
        strays -= reached | sidecars_of(json.loads(path.read_bytes()), reached)
    return strays
