"""Avro files for tests: written by fastavro, or byte by byte where no writer would make them."""

import io
import json

import fastavro

SYNC = bytes(range(16))


def record(name="row", /, **fields):
    return {"type": "record", "name": name, "fields": [{"name": k, "type": kind} for k, kind in fields.items()]}


def array(items):
    return {"type": "array", "items": items}


def logical(base, name, **attributes):
    return {"type": base, "logicalType": name, **attributes}


def written(schema, rows, **options):
    out = io.BytesIO()
    fastavro.writer(out, schema, rows, **options)
    return out.getvalue()


def long(number):
    out = io.BytesIO()
    fastavro.schemaless_writer(out, "long", number)
    return out.getvalue()


def sized(content):
    return long(len(content)) + content


def by_hand(schema, *blocks, header=None):
    """Each block is a count of records and their stored bytes."""
    entries = {"avro.schema": json.dumps(schema), **(header or {})}
    pairs = b"".join(sized(key.encode()) + sized(text.encode()) for key, text in entries.items())
    body = b"".join(long(count) + sized(stored) + SYNC for count, stored in blocks)
    return b"Obj\1" + long(len(entries)) + pairs + long(0) + SYNC + body
