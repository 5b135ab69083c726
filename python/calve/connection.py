"""A session of the library."""

import contextlib
import ctypes
import logging
import os
import sys
import threading
import weakref
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, Self, TextIO, TypeVar, Unpack

from calve import _arrow, _library, _values, errors, types
from calve._attend import Attendant
from calve._library import call, encode, function, header
from calve._progress import Meter, Watcher
from calve.cursor import Cursor
from calve.result import Result

T = TypeVar("T")
Path = str | os.PathLike[str]
Source = Path | Sequence[Path] | _arrow.ArrowSource
WRITE_TEXT = ctypes.CFUNCTYPE(ctypes.c_bool, ctypes.c_void_p, ctypes.c_int, ctypes.c_void_p, ctypes.c_size_t)

log = logging.getLogger("calve")


def close_if_idle(session: ctypes.c_void_p, turn: "threading.RLock") -> None:
    """As the program exits, a daemon thread may still be in a call."""
    if turn.acquire(blocking=False):
        function("calve_close")(session)
        turn.release()


class Connection:
    """Threads may share one, and their calls take turns. In a forked process it opens a session of its own."""

    def __init__(self, options: Mapping[str, Any], progress: Watcher, output: TextIO | None) -> None:
        self._options = _library.pack("calve_options", options)
        self._progress, self._output = progress, output
        self._open()
        # A forked child opens this same folder, wherever the process has gone by then.
        given = self._options.warehouse
        folder = (os.environb.get(b"CALVE_WAREHOUSE") if given is None else given) or b"warehouse"
        self._options.warehouse = folder if folder.startswith(b"file:/") else os.path.realpath(folder)

    def _open(self) -> None:
        self._session = session = ctypes.c_void_p()
        call("calve_open", self._options, ctypes.byref(session))
        self._process = os.getpid()
        self._turn = threading.RLock()
        self._close = weakref.finalize(self, close_if_idle, session, self._turn)
        self._life = threading.RLock()  # keeps the session open for what does not wait its turn
        self._busy = self._pending = False
        self._planned: tuple[object, Any] | None = None  # see tasks.Plan

    @contextlib.contextmanager
    def _using(self) -> Iterator[None]:
        if self._close.alive and self._process != os.getpid():
            self._close.detach()
            self._open()
        _arrow.sweep()
        with self._turn:
            if not self._close.alive:
                raise errors.InterfaceError("the connection is closed")
            if self._busy:
                raise errors.ProgrammingError("the connection is in the middle of a call; open another for this")
            self._busy = True
            try:
                yield
            finally:
                with self._life:
                    self._busy = False
                    self._signal("calve_resume")

    def _signal(self, name: str) -> None:
        with self._life:
            if self._close.alive and self._process == os.getpid():
                function(name)(self._session)

    def cancel(self) -> None:
        """From another thread: makes the running call stop and undo its work."""
        with self._life:
            if self._busy:
                self._signal("calve_cancel")

    def _attendant(self) -> Attendant:
        return Attendant(lambda: self._signal("calve_cancel"))

    def _read(self, work: Callable[[], T]) -> T:
        """Reads rows, which needs no turn."""
        attendant = self._attendant()
        try:
            return attendant.run(work)
        finally:
            if attendant.interruption and not self._busy:
                self._signal("calve_resume")

    def _run(self, work: Callable[[], T], attendant: Attendant | None = None, progress: Watcher = None) -> T:
        meter = Meter(
            self._progress if progress is None else progress,
            lambda: _library.unpack(function("calve_get_progress")(self._session)),
        )
        attendant = attendant or self._attendant()
        attendant.tick = meter.tick
        try:
            return attendant.run(work)
        finally:
            meter.erase()

    def _report(self, name: str, *arguments: Any, attendant: Attendant | None = None, progress: Watcher = None) -> Any:
        """Calls a function that works in a transaction of its own, and whose last output is a report."""
        report = header.struct(header.functions[name][1][-2].type)()
        with self._using():
            self._check_settled(name)
            self._run(lambda: call(name, self._session, *arguments, report), attendant, progress)
            return _library.unpack(report)

    def _check_settled(self, name: str) -> None:
        if self._pending:
            what = name.removeprefix("calve_")
            raise errors.ProgrammingError(f"{what} would not see the pending changes; commit or roll back first")

    def _show(self, printed: str, notes: str) -> None:
        if printed:
            (self._output or sys.stdout).write(printed)
        for note in notes.splitlines():
            log.warning("%s", note)

    @staticmethod
    def _pack_load(source: Source, into: str, options: Mapping[str, Any], attendant: Attendant | None) -> Any:
        is_stream = hasattr(source, "__arrow_c_stream__")
        if not is_stream and not isinstance(source, str | os.PathLike | Sequence | Iterator):
            raise TypeError(f"a source is paths or has __arrow_c_stream__, and {type(source).__name__} is neither")
        packed = _library.pack(
            "calve_load_options", {**options, "into": into, "sources": None if is_stream else source}
        )
        if is_stream:
            packed.incoming = _arrow.Incoming(source, None if isinstance(source, Result | Cursor) else attendant)  # type: ignore[arg-type]
            packed.stream = packed.incoming.address
        return packed

    def load(
        self,
        source: Source,
        *,
        into: str,
        progress: Watcher = None,
        **options: Unpack[types.LoadOptions],
    ) -> types.LoadReport:
        """Loads files, folders and wildcards, or an Arrow stream, in one commit. The options are the command's."""
        attendant = self._attendant()
        packed = self._pack_load(source, into, options, attendant)
        try:
            report: types.LoadReport = self._report("calve_load", packed, attendant=attendant, progress=progress)
        except errors.Error as error:
            if packed.stream:
                _arrow.raise_if_leaving(str(error))
            raise
        finally:
            packed.incoming = None
        return report

    def _execute(self, text: str, values: _values.Packed, autocommit: bool = False, sets_before: int = -1) -> Result:
        statement = _library.pack("calve_statement", {"text": text, "autocommit": autocommit, "runs": values.runs})
        statement.values, statement.nvalues = values.address, len(values.last)
        out = header.struct("calve_result")()

        def work() -> Result:
            call("calve_sql", self._session, statement, out)
            return Result(out, self._read)

        with self._using():
            try:
                result = self._run(work)
            except errors.Error as error:
                if sets_before >= 0:
                    error.add_note(f"This was in set {sets_before + out.failed_run + 1} of the parameters.")
                raise
            finally:
                if out.printed is not None:
                    self._pending = out.pending
                    self._show(_library.decode(out.printed), _library.decode(out.notes))
        for given, left in zip(values.last, result.values, strict=False):
            if isinstance(given, _values.Var):
                given.take(left)
        return result

    def sql(self, statement: str, parameters: _values.Parameters = ()) -> Result:
        """Runs one statement or block, and commits it unless a cursor's changes are pending."""
        return self._execute(statement, _values.Packed([parameters]), autocommit=True)

    def run(self, script: Path, *, define: Mapping[str, object] | None = None) -> int:
        """Runs a script's file as `calve run` does, and gives the status that its EXIT asked for, or 0."""
        kinds, attendant, handle = header.enums["calve_text_kind"], self._attendant(), ctypes.c_void_p()

        def write(_: object, kind: int, address: int, size: int) -> bool:
            text = _library.decode(ctypes.string_at(address, size))
            shown = (text, "") if kinds[kind] in ("rows", "printed") else ("", text)
            if kinds[kind] != "feedback":
                attendant.on_caller(lambda: self._show(*shown), None)
            return True

        def work() -> int:
            call("calve_script_open", self._session, options, ctypes.byref(handle))
            try:
                for name, value in (define or {}).items():
                    call("calve_script_define", handle, encode(name, "define"), encode(str(value), name))
                call("calve_script_run_file", handle, encode(script, "script"))
                call("calve_script_finish", handle)
                return max(int(function("calve_script_get_state")(handle).exit_status), 0)
            finally:
                function("calve_script_close")(handle)

        options, writer = header.struct("calve_script_options")(), WRITE_TEXT(write)
        options.write = ctypes.cast(writer, ctypes.c_void_p)
        with self._using():
            self._check_settled("run")
            return self._run(work, attendant)

    def export(self, **options: Unpack[types.ExportOptions]) -> types.ExportReport:
        """Writes a `table` or a `query` to the file `to`."""
        report: types.ExportReport = self._report("calve_export", _library.pack("calve_export_options", options))
        return report

    def inspect(self, table: str) -> types.TableInfo:
        report: types.TableInfo = self._report("calve_inspect", encode(table, "table"))
        return report

    def maintain(self, table: str, **options: Unpack[types.MaintainOptions]) -> types.MaintainReport:
        packed = _library.pack("calve_maintain_options", options)
        report: types.MaintainReport = self._report("calve_maintain", encode(table, "table"), packed)
        return report

    def verify(self, table: str, **options: Unpack[types.VerifyOptions]) -> types.VerifyReport:
        """Finding problems raises nothing: they are in the report."""
        packed = _library.pack("calve_verify_options", options)
        report: types.VerifyReport = self._report("calve_verify", encode(table, "table"), packed)
        return report

    def recover(self) -> types.RecoveryReport:
        """Finishes or undoes the work of writers that died."""
        report: types.RecoveryReport = self._report("calve_recover")
        return report

    def mount(self, name: str, endpoint: str | None = None, **options: Unpack[types.MountOptions]) -> None:
        """Each of `properties` is KEY=VALUE."""
        packed = _library.pack("calve_mount_options", {**options, "name": name, "endpoint": endpoint})
        with self._using():
            self._run(lambda: call("calve_mount", self._session, packed))

    def unmount(self, name: str) -> None:
        with self._using():
            self._run(lambda: call("calve_unmount", self._session, encode(name, "name")))

    def mounts(self) -> list[types.MountInfo]:
        report: types.MountsReport = self._report("calve_list_mounts")
        return report.mounts

    def cursor(self) -> Cursor:
        with self._using():
            return Cursor(self)

    def commit(self) -> None:
        self.sql("COMMIT")

    def rollback(self) -> None:
        self.sql("ROLLBACK")

    def close(self) -> None:
        """Rolls back what is pending. Rows that have not been read can no longer be."""
        if self._close.alive and self._process == os.getpid():
            with self._using(), self._life:
                self._close()
        self._close.detach()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: type[BaseException] | None, *rest: object) -> None:
        """Commits unless an exception is on its way, and closes."""
        try:
            if self._pending and not failure and self._close.alive:
                self.commit()
        finally:
            self.close()


def connect(
    warehouse: Path | None = None,
    *,
    progress: Watcher = None,
    output: TextIO | None = None,
    **options: Unpack[types.Options],
) -> Connection:
    """`progress` is a function, or whether to draw a line on standard error; by default it is drawn on a terminal and
    in a notebook. What DBMS_OUTPUT prints goes to `output`, by default standard output."""
    return Connection({**options, "warehouse": warehouse}, progress, output)
