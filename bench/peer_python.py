"""One timed load from Python, for run_python.py: peer_python.py CASE FILES WAREHOUSE [MEMORY | LOAD]"""

import glob
import itertools
import json
import re
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import calve
from workloads import WORKLOADS

ORDERS_BY = WORKLOADS["orders"].options["--partition-by"]
STREAM_BATCH_ROWS = 65_536


def timed(work: Callable[[], object]) -> dict[str, float]:
    start = time.perf_counter()
    work()
    return {"seconds": time.perf_counter() - start}


def load(source: Any, warehouse: str, into: str, memory: int | None = None, **options: Any) -> calve.LoadReport:
    with calve.connect(warehouse, memory=memory) as db:
        return db.load(source, into=into, **options)


def read(files: str) -> Any:
    import pyarrow.parquet as pq

    return pq.read_table(sorted(glob.glob(files)))


def with_calve(files: str, warehouse: str) -> dict[str, float]:
    table = read(files)
    return timed(lambda: load(table, warehouse, "orders", partition_by=ORDERS_BY))


def with_pyiceberg(files: str, warehouse: str) -> dict[str, float]:
    """Only the append is timed."""
    from peer_pyiceberg import create_table

    table = read(files)
    target = create_table(
        Path(warehouse), "orders", table.schema, [("year", "order_date"), ("bucket[32]", "customer_id")]
    )
    return timed(lambda: target.append(table))


def status_bytes(name: str) -> int:
    return int(re.findall(name + r":\s*(\d+)", Path("/proc/self/status").read_text())[0]) * 1024


def stream(files: str, warehouse: str, memory: str) -> dict[str, float]:
    """Fresh copies of some batches of orders, until they come to ten times the limit."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    some = list(itertools.islice(pq.ParquetFile(min(glob.glob(files))).iter_batches(STREAM_BATCH_ROWS), 16))
    count = -(-10 * int(memory) * len(some) // sum(batch.nbytes for batch in some))
    batches = list(itertools.islice(itertools.cycle(some), count))
    reader = pa.RecordBatchReader.from_batches(some[0].schema, (pa.concat_batches([b[:1], b[1:]]) for b in batches))
    pa.default_memory_pool().release_unused()
    Path("/proc/self/clear_refs").write_text("5")  # starts the peak anew
    before = status_bytes("VmRSS")
    found = timed(lambda: load(reader, warehouse, "orders", int(memory), partition_by=ORDERS_BY))
    found |= {"growth": status_bytes("VmHWM") - before, "bytes": sum(batch.nbytes for batch in batches)}
    stored = sum(pq.read_metadata(path).num_rows for path in Path(warehouse).rglob("*.parquet"))
    if stored != sum(map(len, batches)):
        raise SystemExit(f"the stream's table has {stored} rows")
    return found


def from_files(files: str, warehouse: str, name: str) -> dict[str, float]:
    return timed(lambda: load(files, warehouse, name, **WORKLOADS[name].python_options()))


CASES: dict[str, Callable[..., dict[str, float]]] = {
    "calve": with_calve,
    "pyiceberg": with_pyiceberg,
    "stream": stream,
    "files": from_files,
}

if __name__ == "__main__":
    print(json.dumps(CASES[sys.argv[1]](*sys.argv[2:])))
