"""Between Python's values and calve_value."""

import ctypes
import datetime as dt
import numbers
import struct
import sys
import uuid
from collections.abc import Callable, Iterable, Mapping, Sequence
from decimal import Decimal
from typing import Any

from calve import _library, errors

Parameters = Sequence[Any] | Mapping[str, Any]

KINDS = {name: number for number, name in enumerate(_library.header.enums["calve_kind"])}
LAYOUT = struct.Struct("Pi?qdPN")  # name, kind, null, integer, real, text, size
EPOCH = dt.datetime(1970, 1, 1)
EPOCH_UTC = EPOCH.replace(tzinfo=dt.UTC)
MICROSECOND = dt.timedelta(microseconds=1)
KIND_OF_TYPE: dict[type, str] = {
    str: "string",
    bool: "boolean",
    int: "integer",
    float: "double",
    Decimal: "number",
    bytes: "binary",
    uuid.UUID: "uuid",
    dt.datetime: "timestamp",
    dt.date: "date",
    dt.time: "time",
    dt.timedelta: "duration",
}


class Var:
    """A place for an OUT or IN OUT value of one type."""

    def __init__(self, type: type, value: Any = None) -> None:
        if type not in KIND_OF_TYPE:
            raise errors.ProgrammingError(f"a variable cannot be of the type {type!r}")
        self.type, self.value = type, value

    def getvalue(self) -> Any:
        return self.value

    def take(self, value: Any) -> None:
        """Gives numbers the variable's type where that loses nothing that it can hold."""
        if isinstance(value, int | float | Decimal) and not isinstance(value, bool):
            if self.type in (float, Decimal):
                value = self.type(str(value))
            elif self.type is int and Decimal(value).is_finite() and value == int(value):
                value = int(value)
        elif self.type is dt.date and isinstance(value, dt.datetime) and value.time() == dt.time():
            value = value.date()
        self.value = value

    def __repr__(self) -> str:
        return f"Var({self.type.__name__}, {self.value!r})"


def whole_microseconds(value: Any, span: dt.timedelta) -> int:
    if getattr(value, "nanosecond", 0) or getattr(value, "nanoseconds", 0):  # pandas keeps them
        raise errors.DataError(f"{value} is finer than a microsecond; round it", "data")
    if not -(2**63) <= (count := span // MICROSECOND) < 2**63:
        raise errors.DataError(f"{value} is too long for an interval", "data")
    return count


def classify(value: Any) -> tuple[str, int | float | bytes | None]:
    match value:
        case str():
            return "string", value.encode()
        case None:
            return "string", None
        case bool():
            return "boolean", value
        case int():
            return ("integer", value) if -(2**63) <= value < 2**63 else ("number", b"%d" % value)
        case float():
            return "double", value
        case Decimal():
            return "number", str(value).encode()
        case Var():
            return (KIND_OF_TYPE[value.type], None) if value.value is None else classify(value.value)
        case dt.datetime() if value != value:  # pandas's NaT
            return "timestamp", None
        case dt.datetime() if value.utcoffset() is not None:
            return "timestamp_tz", whole_microseconds(value, value - EPOCH_UTC)
        case dt.datetime():
            return "timestamp", whole_microseconds(value, value - EPOCH)
        case dt.date():
            return "date", (value - EPOCH.date()).days
        case dt.time() if value.tzinfo is None:
            return "time", (dt.datetime.combine(EPOCH, value) - EPOCH) // MICROSECOND
        case dt.timedelta():
            return "duration", whole_microseconds(value, value)
        case bytes() | bytearray() | memoryview():
            return "binary", bytes(value)
        case uuid.UUID():
            return "uuid", value.bytes
        case _ if value is getattr(sys.modules.get("pandas"), "NA", None):
            return "string", None
        case numbers.Integral():
            return classify(int(value))
        case _ if getattr(getattr(value, "dtype", None), "kind", None) in ("b", "f") and not value.shape:  # NumPy's
            return classify(bool(value) if value.dtype.kind == "b" else float(value))
    raise errors.ProgrammingError(f"a value of the type {type(value).__name__} cannot be bound")


def address_of(text: bytes) -> int:
    return ctypes.c_void_p.from_buffer(ctypes.c_char_p(text)).value or 0


class Packed:
    """Sets of parameters as an array of calve_value, which lasts as long as this does."""

    def __init__(self, sets: Iterable[Parameters]) -> None:
        self.kept: list[bytes] = []
        self.runs = 0
        self.last: list[Any] = []
        names: list[str] | None = None
        parts: list[bytes] = []
        for parameters in sets:
            if isinstance(parameters, str | bytes) or not isinstance(parameters, Sequence | Mapping):
                raise errors.ProgrammingError("parameters come in a sequence or a mapping")
            if not self.runs:
                names = list(parameters) if isinstance(parameters, Mapping) else None
                addresses = [self.keep(_library.encode(name, "a name")) for name in names or ()] or [0] * len(
                    parameters
                )
            if len(parameters) != len(addresses) or (
                set(parameters) != set(names or ()) if isinstance(parameters, Mapping) else names
            ):
                raise errors.ProgrammingError("every set of parameters must have the same names or length")
            self.last = [parameters[n] for n in names or ()] if isinstance(parameters, Mapping) else list(parameters)
            parts += map(self.pack, addresses, self.last)
            self.runs += 1
        self.address = self.keep(b"".join(parts))

    def keep(self, text: bytes) -> int:
        self.kept.append(text)
        return address_of(text)

    def pack(self, name: int, value: Any) -> bytes:
        kind, held = classify(value)
        if isinstance(held, bytes):
            return LAYOUT.pack(name, KINDS[kind], False, 0, 0, self.keep(held), len(held))
        if isinstance(held, float):
            return LAYOUT.pack(name, KINDS[kind], False, 0, held, 0, 0)
        return LAYOUT.pack(name, KINDS[kind], held is None, held or 0, 0, 0, 0)


def from_number(digits: bytes) -> int | Decimal:
    return Decimal(digits.decode()) if b"." in digits else int(digits)


FROM_INTEGER: dict[int, Callable[[int], Any]] = {
    KINDS["integer"]: int,
    KINDS["months"]: int,
    KINDS["boolean"]: bool,
    KINDS["date"]: lambda days: EPOCH.date() + dt.timedelta(days),
    KINDS["time"]: lambda micros: (EPOCH + micros * MICROSECOND).time(),
    KINDS["timestamp"]: lambda micros: EPOCH + micros * MICROSECOND,
    KINDS["timestamp_tz"]: lambda micros: EPOCH_UTC + micros * MICROSECOND,
    KINDS["duration"]: lambda micros: micros * MICROSECOND,
}
FROM_BYTES: dict[int, Callable[[bytes], Any]] = {
    KINDS["string"]: bytes.decode,
    KINDS["binary"]: bytes,
    KINDS["number"]: from_number,
    KINDS["uuid"]: lambda raw: uuid.UUID(bytes=raw),
    KINDS["nested"]: bytes.decode,
}


def outside_the_calendar() -> errors.DataError:
    return errors.DataError("a date lies outside Python's years 1 to 9999; read it as Arrow", "data")


def unpack(address: int | None, count: int) -> list[Any]:
    """A nested value stays JSON text."""
    read = ctypes.string_at
    try:
        return [
            None
            if null
            else FROM_INTEGER[kind](integer)
            if kind in FROM_INTEGER
            else FROM_BYTES[kind](read(text, size))
            if kind in FROM_BYTES
            else real
            for _, kind, null, integer, real, text, size in LAYOUT.iter_unpack(read(address or 0, count * LAYOUT.size))
        ]
    except OverflowError:
        raise outside_the_calendar() from None
