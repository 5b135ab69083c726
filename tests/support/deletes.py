"""Commits delete files to a table as other engines do, written with PyArrow, fastavro and CRoaring."""

import json
import struct
import zlib
from pathlib import Path
from uuid import uuid4

import fastavro
import pyarrow as pa
import pyarrow.parquet as pq
from pyroaring import BitMap

POSITIONS, EQUALITY = 1, 2


def with_ids(ids, **columns):
    table = pa.table(columns)
    fields = [f.with_metadata({"PARQUET:field_id": str(n)}) for f, n in zip(table.schema, ids, strict=True)]
    return table.cast(pa.schema(fields))


def local(location):
    return Path(location.removeprefix("file://"))


def read_avro(location):
    with local(location).open("rb") as stream:
        reader = fastavro.reader(stream)
        return json.loads(reader.metadata["avro.schema"]), list(reader), reader.metadata


def write_avro(path, schema, records, header):
    header = {key: text for key, text in header.items() if not key.startswith("avro.")}
    with path.open("wb") as stream:
        fastavro.writer(stream, schema, records, metadata=header, codec="deflate")


class Deleter:
    """Each delete file is a snapshot of its own, in the partition of the data file that it is given `beside`."""

    def __init__(self, warehouse):
        self.warehouse = warehouse

    def new_path(self, suffix):
        return self.warehouse.metadata_path().with_name(f"{uuid4()}.{suffix}")

    def parquet(self, table):
        path = self.new_path("parquet")
        pq.write_table(table, path)
        return {"file_path": str(path), "record_count": len(table), "file_size_in_bytes": path.stat().st_size}

    def positions(self, beside, deleted, sequence=None, **entry):
        paths, positions = zip(*sorted(deleted), strict=True)
        table = with_ids([2147483546, 2147483545], file_path=paths, pos=positions)
        self.commit(beside, self.parquet(table) | {"content": POSITIONS} | entry, sequence)

    def equality(self, beside, ids, table, sequence=None):
        self.commit(beside, self.parquet(table) | {"content": EQUALITY, "equality_ids": ids}, sequence)

    def vector(self, beside, positions):
        bitmap = BitMap(positions)
        bitmap.run_optimize()
        body = b"\xd1\xd3\x39\x64" + struct.pack("<qi", 1, 0) + bitmap.serialize()
        blob = struct.pack(">I", len(body)) + body + struct.pack(">I", zlib.crc32(body))
        path = self.new_path("puffin")
        path.write_bytes(b"PFA1" + blob + b"PFA1")
        entry = {"file_path": str(path), "file_format": "PUFFIN", "content": POSITIONS, "record_count": len(bitmap)}
        place = {"referenced_data_file": beside, "content_offset": 4, "content_size_in_bytes": len(blob)}
        self.commit(beside, entry | place)
        return path

    def find(self, manifests, location):
        for row in manifests:
            schema, entries, header = read_avro(row["manifest_path"])
            for entry in entries:
                if entry["data_file"]["file_path"] == location:
                    return row, schema, entry, header
        raise KeyError(location)

    def commit(self, beside, described, sequence=None):
        """Rewrites the current metadata file in place. A `described` without `content` is a data file."""
        metadata = self.warehouse.metadata()
        (parent,) = (s for s in metadata["snapshots"] if s["snapshot-id"] == metadata["current-snapshot-id"])
        number, snapshot_id = metadata["last-sequence-number"] + 1, uuid4().int >> 70
        list_schema, manifests, list_header = read_avro(parent["manifest-list"])
        row, schema, entry, header = self.find(manifests, beside)

        (file_fields,) = (f["type"]["fields"] for f in schema["fields"] if f["name"] == "data_file")
        newer = [("referenced_data_file", 143, "string"), ("content_offset", 144, "long")]
        for name, field_id, kind in [*newer, ("content_size_in_bytes", 145, "long")]:
            if all(f["name"] != name for f in file_fields):
                file_fields.append({"name": name, "field-id": field_id, "type": ["null", kind], "default": None})
        kept = ("content", "file_format", "partition", "record_count", "file_size_in_bytes")
        data_file = {f["name"]: entry["data_file"][f["name"]] if f["name"] in kept else None for f in file_fields}
        entry |= {"status": 1, "snapshot_id": snapshot_id, "sequence_number": sequence, "file_sequence_number": None}
        manifest, manifest_list = self.new_path("avro"), self.new_path("avro")
        write_avro(manifest, schema, [entry | {"data_file": data_file | described}], header)

        row = row | {"manifest_path": str(manifest), "manifest_length": manifest.stat().st_size}
        row |= {"content": int("content" in described), "sequence_number": number, "added_snapshot_id": snapshot_id}
        row |= {"added_files_count": 1, "existing_files_count": 0, "deleted_files_count": 0}
        row |= {"added_rows_count": (data_file | described)["record_count"], "existing_rows_count": 0}
        write_avro(manifest_list, list_schema, [row, *manifests], list_header)
        snapshot = {"snapshot-id": snapshot_id, "parent-snapshot-id": parent["snapshot-id"], "sequence-number": number}
        snapshot |= {"manifest-list": str(manifest_list), "summary": {"operation": "delete"}}
        metadata["snapshots"].append(parent | snapshot)
        metadata |= {"current-snapshot-id": snapshot_id, "last-sequence-number": number}
        metadata["refs"]["main"]["snapshot-id"] = snapshot_id
        self.warehouse.metadata_path().write_text(json.dumps(metadata))
