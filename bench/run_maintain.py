"""Times the compaction of a table of 2,000 small files, in Calve and in Spark's rewrite_data_files."""

import argparse
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median

import duckdb
import pyarrow.parquet as pq

import check
from lake_peers import start_spark
from run import BUILD, MB, parse_options, print_setting, print_table
from workloads import WORKLOADS

LOADS, BUCKETS = 100, 20
TOOLS = BUILD.parent / ".venv-bench/bin/python"


def prepare(warehouse: Path, options: argparse.Namespace) -> Path:
    """Loads the orders in small portions, and gives a copy of the warehouse to start each run from."""
    saved = warehouse.with_name(f"{warehouse.name}-saved")
    if saved.exists():
        return saved
    source = options.folder / "maintain-input"
    for folder in (source, warehouse):
        shutil.rmtree(folder, ignore_errors=True)
    sizes = [f"--rows={options.rows}", f"--seed={options.seed}"]
    subprocess.run([TOOLS, Path(__file__).with_name("generate.py"), "orders", source, *sizes], check=True)
    rows, step = pq.read_table(source), -(-options.rows // LOADS)
    for number in range(LOADS):
        portion = source / f"portion-{number}.parquet"
        pq.write_table(rows.slice(number * step, step), portion, compression="none")
        into = ["--into=orders", f"--partition-by=bucket({BUCKETS}, customer_id)", f"--warehouse={warehouse}"]
        subprocess.run([options.calve, "load", portion, *into, "--quiet"], check=True)
        portion.unlink()
    shutil.rmtree(source)
    return warehouse.rename(saved)


def fingerprint(files: list[Path]) -> object:
    columns = ", ".join(WORKLOADS["orders"].columns)
    query = f"SELECT count(*), sum(hash({columns})) FROM read_parquet(?, hive_partitioning = false)"
    return duckdb.execute(query, [list(map(str, files))]).fetchall()


def calve(warehouse: Path, options: argparse.Namespace) -> Callable[[], object]:
    command = [options.calve, "maintain", "orders", "--compact", "--quiet", f"--warehouse={warehouse}"]
    return lambda: subprocess.run(command, check=True)


def spark(warehouse: Path, _: argparse.Namespace) -> Callable[[], object]:
    """Only the call is timed: the JVM is running by then, and stays warm from run to run."""
    root = start_spark(warehouse)
    return lambda: root.newSession().sql("CALL calve.system.rewrite_data_files(table => 'main.orders')").collect()


def measure(name: str, warehouse: Path, saved: Path, options: argparse.Namespace) -> tuple[float, list[str]]:
    compact = {"Calve": calve, "Spark": spark}[name](warehouse, options)
    seconds, expected = [], None
    for _ in range(options.runs):
        shutil.rmtree(warehouse, ignore_errors=True)
        shutil.copytree(saved, warehouse)
        before = check.table_files(warehouse, "orders")
        expected = expected or fingerprint(before)
        os.sync()
        began = time.perf_counter()
        compact()
        seconds.append(time.perf_counter() - began)
        print(f"{name}: {seconds[-1]:.2f} s", file=sys.stderr)
        after = check.table_files(warehouse, "orders")
        if fingerprint(after) != expected or len(after) >= len(before):
            raise SystemExit(f"{name} gave a wrong result; it is in {warehouse}")
    sizes = [f"{len(files):,} ({sum(f.stat().st_size for f in files) / MB:.1f} MB)" for files in (before, after)]
    return min(seconds), [name, f"{median(seconds):.2f}", f"{min(seconds):.2f} to {max(seconds):.2f}", *sizes]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    parser.add_argument("--no-peers", action="store_true", help="time Calve alone")
    parser.add_argument("--prepare", action="store_true", help="only make the table")
    options = parse_options(parser)
    warehouse = options.folder / f"maintain-{options.rows}-{options.seed}"
    saved = prepare(warehouse, options)
    if options.prepare:
        return
    results = [measure(name, warehouse, saved, options) for name in ["Calve", "Spark"][: 1 if options.no_peers else 2]]
    shutil.rmtree(warehouse)
    print_setting(options)
    print_table(["Program", "Seconds", "Range", "Files before", "Files after"], [row for _, row in results])
    if not options.no_peers:
        print(f"\nCalve's fastest run is {results[1][0] / results[0][0]:.1f} times as fast as Spark's fastest.")


if __name__ == "__main__":
    main()
