"""Loads files and Arrow streams into Apache Iceberg tables, and runs SQL and PL/SQL on them. Follows PEP 249."""

import datetime

from calve import _library, spark, tasks
from calve._values import Var
from calve.connection import Connection, connect
from calve.cursor import Cursor, TypeGroup
from calve.errors import (
    DatabaseError,
    DataError,
    Error,
    IntegrityError,
    InterfaceError,
    InternalError,
    NotSupportedError,
    OperationalError,
    ProgrammingError,
    Warning,
)
from calve.result import Result
from calve.types import LoadReport, Progress

__all__ = [
    "BINARY",
    "DATETIME",
    "NUMBER",
    "ROWID",
    "STRING",
    "Binary",
    "Connection",
    "Cursor",
    "DataError",
    "DatabaseError",
    "Date",
    "DateFromTicks",
    "Error",
    "IntegrityError",
    "InterfaceError",
    "InternalError",
    "LoadReport",
    "NotSupportedError",
    "OperationalError",
    "ProgrammingError",
    "Progress",
    "Result",
    "Time",
    "TimeFromTicks",
    "Timestamp",
    "TimestampFromTicks",
    "Var",
    "Warning",
    "apilevel",
    "connect",
    "paramstyle",
    "spark",
    "tasks",
    "threadsafety",
]

__version__: str = _library.function("calve_version")().decode()

apilevel = "2.0"
paramstyle = "named"
threadsafety = 2

STRING = TypeGroup("string")
BINARY = TypeGroup("binary", "uuid")
NUMBER = TypeGroup("integer", "number", "double")
DATETIME = TypeGroup("date", "time", "timestamp", "timestamp_tz")
ROWID = TypeGroup()

Binary = bytes
Date, Time, Timestamp = datetime.date, datetime.time, datetime.datetime
DateFromTicks, TimestampFromTicks = Date.fromtimestamp, Timestamp.fromtimestamp


def TimeFromTicks(ticks: float) -> datetime.time:
    return TimestampFromTicks(ticks).time()
