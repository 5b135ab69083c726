"""Arrow streams in capsules, as Arrow's PyCapsule interface passes them."""

import ctypes
import errno
import re
import sys
import threading
from typing import Any, Protocol

from calve import _library
from calve._attend import Attendant

CAPSULE_NAME = b"arrow_array_stream"
GET = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)
GET_ERROR = ctypes.CFUNCTYPE(ctypes.c_void_p, ctypes.c_void_p)
RELEASE = ctypes.CFUNCTYPE(None, ctypes.c_void_p)
Stream = _library.header.struct("ArrowArrayStream")

capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)
capsule_new = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.c_void_p, ctypes.c_char_p, ctypes.c_void_p)(
    ("PyCapsule_New", ctypes.pythonapi)
)


class ArrowSource(Protocol):
    def __arrow_c_stream__(self, requested_schema: Any = None) -> object: ...


def with_index_as_columns(source: Any) -> Any:
    """Left alone, pandas would export a frame's row numbers unless they are a range, and lose a Series' index."""
    pandas = sys.modules.get("pandas")
    if pandas and isinstance(source, pandas.Series):
        source = source.to_frame("c1" if source.name is None else source.name)
    if not pandas or not isinstance(source, pandas.DataFrame):
        return source

    def is_data(level: Any) -> bool:
        if level.name is None:
            return level.inferred_type not in ("integer", "empty")
        return level.name not in source.columns or not level.equals(pandas.Index(source[level.name]))

    levels = [n for n in range(source.index.nlevels) if is_data(source.index.get_level_values(n))]
    return (source.reset_index(levels) if levels else source).reset_index(drop=True)


class Incoming:
    """A source's stream, for as long as this lives. One of unknown length may be a generator that is tied to the
    caller's thread, as one over a sqlite3 cursor is, or that waits until Ctrl-C. So it is pulled on that thread."""

    def __init__(self, source: ArrowSource, attendant: Attendant | None) -> None:
        self.capsule = with_index_as_columns(source).__arrow_c_stream__()
        self.address = theirs = capsule_pointer(self.capsule, CAPSULE_NAME)
        stream = Stream.from_address(theirs)
        if not attendant or hasattr(source, "__len__") or not stream.release:
            return
        get_schema, get_next, get_error = GET(stream.get_schema), GET(stream.get_next), GET_ERROR(stream.get_last_error)
        self.callbacks = (
            GET(lambda _, out: get_schema(theirs, out)),
            GET(lambda _, out: attendant.on_caller(lambda: get_next(theirs, out), errno.ECANCELED)),
            GET_ERROR(lambda _: get_error(theirs)),
        )
        self.relay = Stream(*(ctypes.cast(callback, ctypes.c_void_p) for callback in self.callbacks), stream.release)
        self.address = ctypes.addressof(self.relay)


def raise_if_leaving(message: str) -> None:
    """An exception in a stream's generator comes as a traceback's text. One that ends a program is raised again."""
    if message.endswith("KeyboardInterrupt"):
        raise KeyboardInterrupt from None
    if leaving := re.search(r"^SystemExit(?:: (?:(-?\d+)|(.*)))?\Z", message, re.MULTILINE):
        raise SystemExit(int(leaving[1]) if leaving[1] else leaving[2]) from None


# A capsule's destructor may run while an exception is pending, which a ctypes callback would destroy. So these have
# none: each is kept here with its stream, and released once nothing else refers to it.
outgoing: list[tuple[object, Any]] = []
sweeping = threading.Lock()


def export(rows: ctypes.c_void_p) -> object:
    sweep()
    stream = Stream()
    _library.call("calve_rows_to_arrow", rows, stream)
    capsule = capsule_new(ctypes.addressof(stream), CAPSULE_NAME, None)
    outgoing.append((capsule, stream))
    return capsule


def sweep() -> None:
    if not outgoing or not sweeping.acquire(blocking=False):
        return
    try:
        alone = (object(), None)
        for index in reversed(range(len(outgoing))):
            if sys.getrefcount(outgoing[index][0]) == sys.getrefcount(alone[0]):
                stream = outgoing.pop(index)[1]
                if stream.release:
                    RELEASE(stream.release)(ctypes.addressof(stream))
    finally:
        sweeping.release()
