"""The exceptions of PEP 249."""


class Warning(Exception):
    pass


class Error(Exception):
    """`kind` is the library's: usage, data, notfound, io, nomem, conflict, unsure, changed, canceled or sql.
    `number` is Oracle's error number, or 0."""

    def __init__(self, message: str, kind: str = "usage", number: int = 0) -> None:
        super().__init__(message)
        self.kind, self.number = kind, number


class InterfaceError(Error):
    pass


class DatabaseError(Error):
    pass


class DataError(DatabaseError):
    pass


class OperationalError(DatabaseError):
    pass


class IntegrityError(DatabaseError):
    pass


class InternalError(DatabaseError):
    pass


class ProgrammingError(DatabaseError):
    pass


class NotSupportedError(DatabaseError):
    pass


BY_KIND = {"usage": ProgrammingError, "sql": ProgrammingError, "data": DataError}
BY_NUMBER: dict[int, type[Error]] = {
    **dict.fromkeys((1, 1400, 1407, 2290, 2291, 2292), IntegrityError),
    **dict.fromkeys((1426, 1438, 1476, 1722, 6502, 12899, *range(1830, 1868)), DataError),
    **dict.fromkeys(range(20000, 21000), DatabaseError),  # a routine's own
    3001: NotSupportedError,
}


def from_library(kind: str, number: int, text: str) -> Error:
    chosen = BY_NUMBER.get(number) or BY_KIND.get(kind, OperationalError)
    return chosen(f"ORA-{number:05d}: {text}" if number else text, kind, number)
