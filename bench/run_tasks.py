"""What the tasks of each headline load cost, apart from any scheduler and object store. They run here, one by one."""

import argparse
import os
import sys
import tempfile
import time
from statistics import median

from run import BUILD, HERE, MB, generate, parse_options, print_setting, print_table
from workloads import WORKLOADS, Workload

os.environ.setdefault("CALVE_LIBRARY", str(BUILD / "libcalve.so"))
sys.path.append(str(HERE.parent / "python"))
import calve
from calve import tasks


def measure(load: Workload, options: argparse.Namespace) -> list[float]:
    """For a million rows: the CPU seconds of the writes and the merges, and the MB read, shuffled and stored."""
    files = load.files(generate(load, options))
    with (
        tempfile.TemporaryDirectory(dir=options.folder) as folder,
        calve.connect(folder) as db,
        tasks.plan(db, files, into=load.name, workers=2, **load.python_options()) as plan,
    ):
        start = time.process_time()
        written = [tasks.write(plan.brief, task, threads=1) for task in plan.tasks]
        pieces = [piece for one in written for piece in one.pieces]
        middle = time.process_time()
        shares = [[piece for piece in pieces if piece.key % 2 == n] for n in range(2 * plan.shuffles)]
        merged = [tasks.merge(plan.brief, share, threads=1) for share in shares]
        end = time.process_time()
        plan.commit([one.result for one in written] + merged)
    if plan.report.rows_loaded != options.rows:
        raise SystemExit(f"{load.name} has {plan.report.rows_loaded} rows")
    sizes = [plan.report.bytes_read, sum(len(piece.data) for piece in pieces), plan.report.bytes_written]
    return [figure * 1e6 / options.rows for figure in (middle - start, end - middle, *(size / MB for size in sizes))]


def main() -> None:
    options = parse_options(argparse.ArgumentParser(description=__doc__))
    rows = []
    for load in WORKLOADS.values():
        runs = [measure(load, options) for _ in range(options.runs)]
        rows.append([load.name, *(f"{median(figures):.2f}" for figures in zip(*runs, strict=True))])
    print_setting(options)
    print_table(["A million rows", "Write, CPU s", "Merge, CPU s", "Read, MB", "Shuffled, MB", "Stored, MB"], rows)


if __name__ == "__main__":
    main()
