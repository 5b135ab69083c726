"""What a statement gives back."""

import ctypes
import threading
import weakref
from collections import deque
from collections.abc import Callable, Iterator
from typing import Any, Self

from calve import _arrow, _library, _nested, _values, errors
from calve.types import ResultColumn

Row = tuple[Any, ...]


class Result:
    """A query's rows, which can be read once: as an Arrow stream, or as tuples. `row_count` is the number of rows that
    any other statement changed, and `values` are its parameters as it left them."""

    def __init__(self, result: Any, attend: Callable[[Callable[[], Any]], Any]) -> None:
        self._rows = ctypes.c_void_p(result.rows)
        self._close = weakref.finalize(self, _library.function("calve_rows_close"), self._rows)
        self._close.atexit = False
        self._attend = attend
        self._turn = threading.RLock()  # the library's values last only until the next call on these rows
        self._waiting: deque[Row] = deque()
        self._failure: BaseException | None = None
        field = _library.header.members("calve_result")["columns"]
        self.columns: list[ResultColumn] = _library.unpack_array(field, result.columns, result.ncolumns)
        self._nested = _nested.readers(self._rows) if any(c.kind == "nested" for c in self.columns) else {}
        self.row_count: int = -1 if result.rows else result.row_count
        self.values = _values.unpack(result.values, result.nvalues)

    def _open_rows(self) -> ctypes.c_void_p:
        if not self._rows:
            raise errors.ProgrammingError("the statement is not a query, so it has no rows")
        if not self._close.alive:
            raise errors.InterfaceError("the result is closed")
        return self._rows

    def __arrow_c_stream__(self, requested_schema: Any = None) -> object:
        with self._turn:
            return _arrow.export(self._open_rows())

    def to_arrow(self) -> Any:
        """A pyarrow.Table. Unlike pyarrow.table(result), this stops at Ctrl-C."""
        import pyarrow

        return self._attend(pyarrow.RecordBatchReader.from_stream(self).read_all)

    def _fetch(self) -> None:
        values, count, width = ctypes.c_void_p(), ctypes.c_size_t(), len(self.columns)
        _library.call("calve_rows_next", self._open_rows(), ctypes.byref(values), count)
        cells = _values.unpack(values.value, count.value * width)
        for place, read in self._nested.items():
            cells[place::width] = _nested.read_column(read, cells[place::width])
        self._waiting.extend(zip(*[iter(cells)] * width, strict=True))

    def fetchone(self) -> Row | None:
        with self._turn:
            if self._failure:
                raise self._failure
            if not self._waiting:
                try:
                    self._attend(self._fetch)
                except (errors.DataError, MemoryError) as failure:  # a batch is lost, so no later one may follow
                    self._failure = failure
                    raise
            return self._waiting.popleft() if self._waiting else None

    def fetchall(self) -> list[Row]:
        return list(self)

    def __iter__(self) -> Iterator[Row]:
        return iter(self.fetchone, None)

    def close(self) -> None:
        with self._turn:
            self._waiting.clear()
            self._close()
        _arrow.sweep()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
