"""Calls into libcalve, with keyword arguments for its options and objects for its reports."""

import ctypes
import functools
import operator
import os
from collections.abc import Mapping
from typing import Any

from calve import errors, types
from calve._header import Field, Header, class_name

NATIVE = os.path.join(os.path.dirname(__file__), "_native")
PATH = os.environ.get("CALVE_LIBRARY") or os.path.join(NATIVE, "libcalve.so")
UNLIMITED = 2**64 - 1

try:
    header = Header(os.path.join(os.path.dirname(PATH), "calve.h"))
    library = ctypes.CDLL(PATH)  # releases the GIL for each call
except OSError as error:
    raise ImportError(f"{error}; install the package with pip, or set CALVE_LIBRARY to a built libcalve.so") from None


@functools.cache
def function(name: str) -> Any:
    result, parameters = header.functions[name]
    found = getattr(library, name)
    found.restype, found.argtypes = header.ctype(result), [header.ctype(parameter) for parameter in parameters]
    return found


def call(name: str, *arguments: Any) -> None:
    """For a function that ends in a calve_error. Structs and places for pointers are passed by address."""
    error = header.struct("calve_error")()
    by_address = [ctypes.byref(a) if isinstance(a, ctypes.Structure | ctypes.c_size_t) else a for a in arguments]
    if function(name)(*by_address, ctypes.byref(error)):
        raise errors.from_library(header.enums["calve_status"][error.code][1:], error.number, decode(error.text))


def decode(text: bytes) -> str:
    return text.decode(errors="backslashreplace")


def encode(text: object, what: str) -> bytes:
    if not isinstance(text, str | os.PathLike):
        raise TypeError(f"{what} takes text, not {type(text).__name__}")
    encoded = text.encode(errors="surrogateescape") if isinstance(text, str) else os.fsencode(text)
    if b"\0" in encoded:
        raise ValueError(f"{what} has a null character")
    return encoded


def to_number(name: str, field: Field, value: Any) -> int:
    if isinstance(value, str) and field.name.endswith("_bytes"):
        size = ctypes.c_size_t()
        if not function("calve_parse_size")(encode(value, name), ctypes.byref(size)):
            raise ValueError(f"{name} takes a size such as 256MB or 2GB, not {value!r}")
        return size.value
    if value == "unlimited" and field.name.endswith("_limit"):
        return UNLIMITED
    if not hasattr(value, "__index__"):
        raise TypeError(f"{name} takes a whole number, not {value!r}")
    number = operator.index(value)
    if header.ctype(field)(number).value != number:
        raise ValueError(f"{name} is out of range: {number}")
    return number


def to_member(name: str, field: Field, value: Any) -> Any:
    if field.stars:
        return b", ".join(encode(v, name) for v in value) if isinstance(value, list | tuple) else encode(value, name)
    if choices := header.enums.get(field.type):
        if isinstance(value, bool) and "present" in choices:
            value = "present" if value else "absent"
        if value not in choices:
            raise ValueError(f"{name} takes one of {', '.join(choices)}, not {value!r}")
        return choices.index(value)
    if field.type == "bool":
        if value not in (True, False):
            raise TypeError(f"{name} takes True or False, not {value!r}")
        return value
    return value if field.type == "double" else to_number(name, field, value)


def pack(struct: str, options: Mapping[str, Any]) -> Any:
    """An options struct, which keeps alive what it points to. None means the default."""
    packed, fields = header.struct(struct)(), header.options(struct)
    for name, value in options.items():
        if name not in fields:
            raise TypeError(f"there is no option {name!r}; there are {', '.join(fields)}")
        field = fields[name]
        if value is None:
            continue
        if field.stars == 2:
            texts = [encode(text, name) for text in ([value] if isinstance(value, str | os.PathLike) else value)]
            packed.__dict__["kept " + name] = array = (ctypes.c_char_p * len(texts))(*texts)
            setattr(packed, field.name, ctypes.addressof(array))
            setattr(packed, "n" + field.name, len(texts))
        else:
            setattr(packed, field.name, to_member(name, field, value))
    return packed


def from_member(field: Field, value: Any) -> Any:
    if isinstance(value, ctypes.Structure):
        return unpack(value)
    if field.type in header.enums:
        return header.enums[field.type][value]
    return decode(value) if isinstance(value, bytes) else value


def unpack_array(field: Field, address: int | None, count: int) -> list[Any]:
    item = field._replace(stars=field.stars - 1)
    return [from_member(item, v) for v in (header.ctype(item) * count).from_address(address)] if address else []


def unpack(report: Any) -> Any:
    """A copy of a struct, as the class of calve.types that describes it."""
    name = type(report).__name__
    values = {
        key: unpack_array(field, getattr(report, key), getattr(report, "n" + key))
        if field.stars and hasattr(report, "n" + key)
        else from_member(field, getattr(report, key))
        for key, field in header.members(name).items()
    }
    return getattr(types, class_name(name), types.Record)(**values)
