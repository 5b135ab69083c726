"""Times the driver of a load by tasks that has as many data files as tens of billions of rows would. Each source has
one row of the sales load, in a partition of its own. The tasks run in other processes, and are not timed."""

import argparse
import datetime
import functools
import multiprocessing
import os
import resource
import sys
import tempfile
import time
from pathlib import Path

from workloads import SALES_COLUMNS, declare

ROOT = Path(__file__).resolve().parent.parent
os.environ.setdefault("CALVE_LIBRARY", str(ROOT / "build/libcalve.so"))
sys.path.append(str(ROOT / "python"))
import calve  # noqa: E402


def write_sources(folder: Path, count: int) -> None:
    folder.mkdir()
    for n in range(count):
        at = datetime.datetime(2015, 1, 1) + datetime.timedelta(hours=n)
        (folder / f"{n:07}.dat").write_text(f"{n}|{at}|7|11|{n * 31}|2|19.99|card|a description of some length\n")


def run_task(brief: bytes, task: bytes) -> bytes:
    return calve.tasks.write(brief, task, threads=1).result


def measure(folder: Path, count: int) -> None:
    write_sources(folder / "input", count)
    with calve.connect(folder / "warehouse") as db, multiprocessing.get_context("spawn").Pool(8) as pool:
        start = time.perf_counter()
        plan = calve.tasks.plan(
            db,
            folder / "input",
            into="sales",
            task_size="1MB",
            shuffle=False,
            columns=declare(SALES_COLUMNS),
            delimiter="|",
            header=False,
            partition_by="hour(sold_at)",
        )
        planning, tasks = time.perf_counter() - start, len(plan.tasks)
        results = pool.map(functools.partial(run_task, plan.brief), plan.tasks)
        start = time.perf_counter()
        plan.commit(results)
        committing = time.perf_counter() - start
        peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6
        table = db.inspect("sales")
    if (table.files, table.rows, table.partitions[-1].files, len(table.snapshots)) != (count, count, 1, 1):
        raise SystemExit("the table does not have one file for each source")
    print("| Sources and data files | Tasks | Plan, seconds | Commit, seconds | Driver's peak MB |")
    print("| --- | --- | --- | --- | --- |")
    print(f"| {count:,} | {tasks:,} | {planning:.2f} | {committing:.2f} | {peak_mb:.0f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    parser.add_argument("--files", type=int, default=100_000)
    parser.add_argument("--folder", type=Path, default=ROOT / "build/bench")
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=options.folder) as folder:
        measure(Path(folder), options.files)


if __name__ == "__main__":
    main()
