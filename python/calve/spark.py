"""Loads on a Spark cluster. Spark schedules and retries the tasks of calve.tasks, and shuffles their pieces."""

import contextlib
import json
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Unpack

from calve import errors, tasks, types
from calve.connection import Connection, Path, connect

RESULT = ""  # in place of a piece's name: a write's result goes through the shuffle with its pieces
ROW_TYPE = "key long, name string, data binary"
FAILURE = re.compile(r"Calve failed: (\[.*\])$", re.MULTILINE)


@contextlib.contextmanager
def failures_as_text() -> Iterator[None]:
    """Spark gives the driver only the text of a task's exception."""
    try:
        yield
    except errors.Error as error:
        described = [type(error).__name__, str(error), error.kind, error.number]
        raise RuntimeError(f"Calve failed: {json.dumps(described)}") from None


@contextlib.contextmanager
def failures_from_text() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if not (found := FAILURE.search(str(error))):
            raise
        name, *described = json.loads(found[1])
        raise getattr(errors, name)(*described) from None


@dataclass
class Round:
    """What an executor runs."""

    shared: Any  # a broadcast of the brief and the secrets
    memory: int | str | None

    def resources(self) -> dict[str, Any]:
        from pyspark import SparkFiles, TaskContext

        context: Any = TaskContext.get()
        return {"threads": context.cpus(), "memory": self.memory, "scratch": SparkFiles.getRootDirectory()}

    def write(self, task: bytes, **stream: Any) -> Iterator[tasks.Piece]:
        brief, secrets = self.shared.value
        with failures_as_text():
            result, pieces = tasks.write(brief, task, secrets, **stream, **self.resources())
        yield tasks.Piece(0, RESULT, result)
        yield from pieces

    def write_stream(self, task: bytes, schema: Any) -> Callable[[Iterable[Any]], Iterator[Any]]:
        def write(batches: Iterable[Any]) -> Iterator[Any]:
            import pyarrow as pa
            from pyspark import TaskContext

            context: Any = TaskContext.get()
            stream = pa.RecordBatchReader.from_batches(schema, (batch.cast(schema) for batch in batches))
            for key, name, data in self.write(task, stream=stream, number=context.partitionId()):
                yield pa.record_batch({"key": [key >> 1], "name": [name], "data": [data]})

        return write

    def merge(self, keyed: Iterable[tuple[int, tasks.Piece]]) -> Iterator[bytes]:
        results: list[bytes] = []

        def pieces() -> Iterator[tasks.Piece]:
            for _, (key, name, data) in keyed:
                if name == RESULT:
                    results.append(bytes(data))
                else:
                    yield tasks.Piece(key, name, data)

        brief, secrets = self.shared.value
        with failures_as_text():
            yield tasks.merge(brief, pieces(), secrets, **self.resources())
        yield from results


def arrow_schema(frame: Any) -> Any:
    from pyspark.sql.pandas.types import to_arrow_schema

    return to_arrow_schema(frame.schema)


def run_round(context: Any, plan: tasks.Plan, work: Round, frame: Any) -> tuple[list[bytes], int]:
    """Gives the results, and the number of streams."""
    if frame is None:
        written = context.parallelize(plan.tasks, len(plan.tasks)).flatMap(work.write)
    else:
        written = frame.mapInArrow(work.write_stream(plan.tasks[0], arrow_schema(frame)), ROW_TYPE).rdd
    count = written.getNumPartitions()
    if plan.shuffles and count:
        merges = max(count, context.defaultParallelism)
        results = written.map(lambda piece: (piece[0], tuple(piece))).partitionBy(merges, int).mapPartitions(work.merge)
    else:
        results = written.map(lambda piece: bytes(piece[2]))
    return results.collect(), 0 if frame is None else count


def load(
    spark: Any,
    source: Any,
    *,
    into: str,
    warehouse: Connection | Path | None = None,
    task_size: int | str | None = None,
    task_memory: int | str | None = None,
    shuffle: bool = True,
    send_credentials: bool = True,
    **options: Unpack[types.LoadOptions],
) -> types.LoadReport:
    """Loads files, folders and wildcards, or a DataFrame, in one commit. The other options are those of
    Connection.load. `warehouse` is the driver's, or a connection to it."""
    context = spark.sparkContext
    frame = source if hasattr(source, "mapInArrow") else None
    if frame is not None:
        source = arrow_schema(frame).empty_table()
    elif hasattr(source, "__arrow_c_stream__"):
        raise TypeError(f"a source is paths or a Spark DataFrame; give this {type(source).__name__} to Connection.load")
    workers = max(context.defaultParallelism // int(context.getConf().get("spark.task.cpus", "1")), 1)
    with (
        contextlib.nullcontext(warehouse) if isinstance(warehouse, Connection) else connect(warehouse) as db,
        tasks.plan(db, source, into=into, workers=workers, task_size=task_size, shuffle=shuffle, **options) as plan,
    ):
        while plan.tasks:
            shared = context.broadcast((plan.brief, plan.secrets if send_credentials else None))
            try:
                with failures_from_text():
                    results, streams = run_round(context, plan, Round(shared, task_memory), frame)
            finally:
                shared.destroy()
            plan.commit(results, streams=streams)
        return plan.report
