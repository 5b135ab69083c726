"""The cursor of PEP 249."""

import itertools
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Self

from calve import _values, errors
from calve._values import Parameters, Var
from calve.result import Result, Row

if TYPE_CHECKING:
    from calve.connection import Connection

NAME = r'(?:[^\W\d][\w$#]*|"[^"]+")'
ROUTINE = re.compile(rf"{NAME}(?:\.{NAME}){{0,2}}")
SETS_AT_ONCE = 4096


class TypeGroup:
    """Equal to each of the type codes in a description that it stands for."""

    def __init__(self, *kinds: str) -> None:
        self.kinds = kinds

    def __eq__(self, other: object) -> bool:
        return other is self or other in self.kinds

    def __hash__(self) -> int:
        return hash(self.kinds)


class Cursor:
    """Its changes are pending until the connection commits."""

    def __init__(self, connection: "Connection") -> None:
        self.connection = connection
        self.arraysize = 1
        self.rowcount = -1
        self._result: Result | None = None
        self._closed = False

    @property
    def description(self) -> list[tuple[str, str, None, None, int | None, int | None, bool]] | None:
        columns = self._result.columns if self._result else []
        return [
            (c.name or "", c.kind, None, None, c.precision or None, c.scale if c.precision else None, not c.required)
            for c in columns
        ] or None

    def _forget(self) -> None:
        if self._closed:
            raise errors.InterfaceError("the cursor is closed")
        if self._result:
            self._result.close()
        self._result, self.rowcount = None, -1

    def _rows(self) -> Result:
        if not self._result:
            raise errors.ProgrammingError("the cursor has no result")
        return self._result

    def execute(self, statement: str, parameters: Parameters | None = None) -> Self:
        self._forget()
        self._result = self.connection._execute(statement, _values.Packed([() if parameters is None else parameters]))
        self.rowcount = self._result.row_count
        return self

    def executemany(self, statement: str, sets: Iterable[Parameters]) -> Self:
        """After a failure, the changes of the sets before it are pending."""
        self._forget()
        rest, total, done = iter(sets), 0, 0
        while (packed := _values.Packed(itertools.islice(rest, SETS_AT_ONCE))).runs:
            result = self.connection._execute(statement, packed, sets_before=done)
            if result.columns:
                raise errors.ProgrammingError("a query takes one set of values")
            total, done = total + result.row_count, done + packed.runs
        self.rowcount = total
        return self

    def var(self, type: type, value: Any = None) -> Var:
        return Var(type, value)

    def _call(self, start: str, name: str, values: list[Any], keywords: Mapping[str, Any]) -> list[Any]:
        if not ROUTINE.fullmatch(name) or not all(re.fullmatch(NAME, keyword) for keyword in keywords):
            raise errors.ProgrammingError(f"{name!r} or one of its parameters' names is not a name")
        labels = [""] * len(values) + [f"{keyword} => " for keyword in keywords]
        arguments = [f"{label}:{number}" for number, label in enumerate(labels, 1)][bool(start) :]
        call = f"{name}({', '.join(arguments)})" if arguments else name
        given = [*values, *keywords.values()]
        left = self.execute(f"BEGIN {start}{call}; END;", given)._rows().values
        return [old.value if isinstance(old, Var) else new for old, new in zip(given, left, strict=True)]

    def callproc(
        self, name: str, parameters: Sequence[Any] = (), keyword_parameters: Mapping[str, Any] | None = None
    ) -> list[Any]:
        """Gives a copy of the parameters, with the values of those that are OUT or IN OUT. A type, such as int, stands
        for an OUT parameter of that type."""
        values = [Var(value) if isinstance(value, type) else value for value in parameters]
        return self._call("", name, values, keyword_parameters or {})[: len(values)]

    def callfunc(
        self,
        name: str,
        type: type,
        parameters: Sequence[Any] = (),
        keyword_parameters: Mapping[str, Any] | None = None,
    ) -> Any:
        return self._call(":1 := ", name, [Var(type), *parameters], keyword_parameters or {})[0]

    def fetchone(self) -> Row | None:
        return self._rows().fetchone()

    def fetchmany(self, size: int | None = None) -> list[Row]:
        return list(itertools.islice(self._rows(), self.arraysize if size is None else size))

    def fetchall(self) -> list[Row]:
        return self._rows().fetchall()

    def __iter__(self) -> Iterator[Row]:
        return iter(self._rows())

    def __next__(self) -> Row:
        return next(iter(self))

    def __arrow_c_stream__(self, requested_schema: Any = None) -> object:
        return self._rows().__arrow_c_stream__()

    def setinputsizes(self, sizes: object) -> None:
        """PEP 249 requires this and the next, and values here have no sizes to set."""

    def setoutputsize(self, size: int, column: int | None = None) -> None:
        pass

    def close(self) -> None:
        if not self._closed:
            self._forget()
        self._closed = True

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
