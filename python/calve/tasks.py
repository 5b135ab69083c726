"""A load in tasks, for any scheduler: `plan` on the driver, `write` and `merge` anywhere, then `Plan.commit`.
All that passes between them is bytes, or tuples of bytes, text and numbers."""

import contextlib
import ctypes
import os
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Self, Unpack

from calve import _arrow, _library, errors, types
from calve._library import call, function, header
from calve.connection import Connection, Source, connect

Message = header.struct("calve_message")


class Secrets(bytes):
    """The credentials for a load's files. Printing them shows nothing."""

    def __repr__(self) -> str:
        return "Secrets(...)"

    __str__ = __repr__


class Piece(NamedTuple):
    """Some rows of one partition. All the pieces of one key should go to the same merge."""

    key: int
    name: str
    data: bytes


class Written(NamedTuple):
    """`pieces` can be read once, and are on a local disk until they have been."""

    result: bytes
    pieces: Iterator[Piece]


def to_message(data: bytes | None) -> Any:
    """It borrows the bytes."""
    if data is not None and not isinstance(data, bytes):
        raise TypeError(f"a plan's parts and a task's result are bytes, not {type(data).__name__}")
    return Message(ctypes.cast(ctypes.c_char_p(data), ctypes.c_void_p).value, len(data or b""))


def from_message(message: Any) -> bytes:
    return ctypes.string_at(message.data, message.size) if message.size else b""


class Plan:
    """A load that is under way. `tasks` are those of its present round, and there are none once it is over. Leaving
    the `with` block sooner, or closing the connection, abandons it."""

    brief: bytes
    secrets: Secrets
    tasks: list[bytes]
    shuffles: bool

    def __init__(self, db: Connection, options: Any, how: Any) -> None:
        self._db, self._report = db, None
        self._step("calve_plan_load", options, how)
        db._planned = (self, options) if self.tasks else None  # the library borrows the options

    def _step(self, name: str, *arguments: Any) -> None:
        db, out = self._db, header.struct("calve_plan")()
        with db._using():
            db._check_settled(name)
            self.tasks = []
            try:
                db._run(lambda: call(name, db._session, *arguments, out), progress=False)
            except BaseException:
                if out.ntasks:  # an interruption that came too late to stop the call
                    function("calve_plan_abandon")(db._session)
                raise
            self.brief, self.secrets = from_message(out.brief), Secrets(from_message(out.secrets))
            self.shuffles = out.shuffles
            if out.ntasks:
                self.tasks = [from_message(task) for task in (Message * out.ntasks).from_address(out.tasks)]
            else:
                self._report = _library.unpack(out.report)

    def commit(self, results: Iterable[bytes], *, streams: int = 0) -> None:
        """Takes the results of the round's writes and merges. Afterwards `tasks` are those of a further round, if one
        is needed. `streams` is how many there were. A failure ends the load."""
        if not self.tasks:
            raise errors.ProgrammingError("the load is over")
        kept = list(results)
        messages = (Message * len(kept))(*map(to_message, kept))
        self._step("calve_plan_commit", messages, len(kept), streams)

    @property
    def report(self) -> types.LoadReport:
        if self._report is None:
            raise errors.ProgrammingError("the load has not been committed")
        report: types.LoadReport = self._report
        return report

    def abandon(self) -> None:
        """Removes whatever the tasks have written, unless the load is over."""
        db, self.tasks = self._db, []
        if db._close.alive and db._planned and db._planned[0] is self:
            with db._using():
                function("calve_plan_abandon")(db._session)
                db._planned = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *failure: object) -> None:
        self.abandon()


def plan(
    db: Connection,
    source: Source,
    *,
    into: str,
    workers: int | None = None,
    task_size: int | str | None = None,
    shuffle: bool = True,
    **options: Unpack[types.LoadOptions],
) -> Plan:
    """Plans `db.load(source, into=into, **options)`. Of a stream only the schema is read: each task brings its own."""
    how = _library.pack("calve_plan_options", {"workers": workers, "task_size": task_size, "no_shuffle": not shuffle})
    return Plan(db, db._pack_load(source, into, options, None), how)


@contextlib.contextmanager
def _task(brief: bytes, secrets: bytes | None, folder: str, options: types.Options) -> Iterator[tuple[Connection, Any]]:
    task = _library.pack("calve_task", {"folder": folder})
    task.brief, task.secrets = to_message(brief), to_message(secrets)
    with connect(folder, progress=False, **options) as db, db._using():
        yield db, task


def _read_pieces(folder: "tempfile.TemporaryDirectory[str]", listed: Sequence[tuple[int, Path]]) -> Iterator[Piece]:
    with folder:
        for key, path in listed:
            yield Piece(key, path.name, path.read_bytes())


def write(
    brief: bytes,
    task: bytes,
    secrets: bytes | None = None,
    *,
    stream: _arrow.ArrowSource | None = None,
    number: int = 0,
    scratch: str | None = None,
    threads: int | None = None,
    memory: int | str | None = None,
) -> Written:
    """Runs one of a plan's tasks. Streams are numbered from 0. `scratch` is a local folder, by default $TMPDIR."""
    with contextlib.ExitStack() as on_failure:
        folder = tempfile.TemporaryDirectory(prefix="calve-", dir=scratch)
        on_failure.enter_context(folder)
        out = header.struct("calve_task_report")()
        with _task(brief, secrets, folder.name, {"threads": threads, "memory": memory}) as (db, given):
            given.task, given.stream_number = to_message(task), number
            attendant = db._attendant()
            if stream is not None:
                given.incoming = _arrow.Incoming(stream, attendant)
                given.stream = given.incoming.address
            db._run(lambda: call("calve_task_write", db._session, given, out), attendant)
            pieces = (header.struct("calve_piece") * out.npieces).from_address(out.pieces) if out.npieces else ()
            listed = [(piece.key, Path(os.fsdecode(piece.path))) for piece in pieces]
            if listed:
                on_failure.pop_all()
            return Written(from_message(out.result), _read_pieces(folder, listed) if listed else iter(()))


def merge(
    brief: bytes,
    pieces: Iterable[Piece],
    secrets: bytes | None = None,
    *,
    scratch: str | None = None,
    threads: int | None = None,
    memory: int | str | None = None,
) -> bytes:
    """Writes the table's files from all the pieces of any number of keys, in any order, and gives its result."""
    with tempfile.TemporaryDirectory(prefix="calve-", dir=scratch) as folder:
        paths = []
        for _, name, data in pieces:
            paths.append(Path(folder, os.path.basename(name)))
            paths[-1].write_bytes(data)
        out = header.struct("calve_task_report")()
        with _task(brief, secrets, folder, {"threads": threads, "memory": memory}) as (db, given):
            array = (ctypes.c_char_p * len(paths))(*map(os.fsencode, paths))
            given.pieces, given.npieces = ctypes.addressof(array), len(paths)
            db._run(lambda: call("calve_task_merge", db._session, given, out))
            return from_message(out.result)
