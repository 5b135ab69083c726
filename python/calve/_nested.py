"""Lists, maps and structs, which the library gives as JSON. Their Arrow schema says what each text in them is."""

import ctypes
import datetime as dt
import json
import uuid
from collections.abc import Callable
from decimal import Decimal
from typing import Any

from calve import _arrow, _library, _values

Reader = Callable[[Any], Any]
Schema = _library.header.struct("ArrowSchema")

BY_FORMAT: dict[str, Reader] = {
    "b": lambda truth: truth in (True, "true"),  # a key is always text
    "i": int,
    "l": int,
    "f": lambda digits: ctypes.c_float(float(digits)).value,
    "g": float,
    "d": Decimal,
    "z": bytes.fromhex,
    "w": bytes.fromhex,
    "tdD": dt.date.fromisoformat,
    "ttu": dt.time.fromisoformat,
    "tsu": dt.datetime.fromisoformat,
}
EXTENSION_BY_FORMAT: dict[str, Reader] = {"w": uuid.UUID}  # a geometry stays its WKT


def children_of(schema: Any) -> list[Any]:
    addresses = (ctypes.c_void_p * schema.n_children).from_address(schema.children)
    return [Schema.from_address(address) for address in addresses]


def reader_of_values(schema: Any) -> Reader:
    format = schema.format.decode().partition(":")[0]
    if format == "+l":
        element = reader_of(children_of(schema)[0])
        return lambda items: [element(item) for item in items]
    if format == "+s":
        members = [(child.name.decode(), reader_of(child)) for child in children_of(schema)]
        return lambda items: {name: read(items[name]) for name, read in members}
    if format == "+m":
        keys, values = children_of(children_of(schema)[0])
        key = str if keys.format.startswith(b"+") else reader_of(keys)  # a list or a dict cannot be a key
        value = reader_of(values)
        return lambda items: {key(k): value(v) for k, v in items.items()}
    return (BY_FORMAT if schema.metadata is None else EXTENSION_BY_FORMAT).get(format, str)


def reader_of(schema: Any) -> Reader:
    read = reader_of_values(schema)
    return lambda value: None if value is None else read(value)


def readers(rows: ctypes.c_void_p) -> dict[int, Reader]:
    """For each nested column, by its place. Asking a stream for its schema uses up no row."""
    stream, schema = _arrow.Stream(), Schema()
    _library.call("calve_rows_to_arrow", rows, stream)
    failed = _arrow.GET(stream.get_schema)(ctypes.addressof(stream), ctypes.addressof(schema))
    _arrow.RELEASE(stream.release)(ctypes.addressof(stream))
    if failed:
        raise MemoryError
    try:
        return {n: reader_of(child) for n, child in enumerate(children_of(schema)) if child.format.startswith(b"+")}
    finally:
        _arrow.RELEASE(schema.release)(ctypes.addressof(schema))


def read_column(read: Reader, texts: list[str | None]) -> list[Any]:
    try:
        return [text and read(json.loads(text, parse_float=str, parse_int=str)) for text in texts]
    except ValueError:
        raise _values.outside_the_calendar() from None
