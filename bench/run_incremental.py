"""Times incremental loads: ten new files among many, many small files, and an upsert. Every result is checked."""

import argparse
import json
import multiprocessing
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from datetime import date, timedelta
from pathlib import Path
from statistics import median

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
from pyiceberg.catalog.sql import SqlCatalog
from pyiceberg.table import Table

import check
from generate import orders
from lake_peers import start_spark
from run import BUILD, HERE, Contender, parse_options, print_setting, print_table, time_once

TOOLS = BUILD.parent / ".venv-bench/bin/python"
FILES_IN_A_FOLDER, NEW_FILES, SMALL_FILE_ROWS = 1000, 10, 100
COLUMNS = "order_id BIGINT, customer_id BIGINT, order_date DATE, amount DOUBLE, status STRING, note STRING"
SPARK_MODES = {"Spark": "copy-on-write", "Spark-MoR": "merge-on-read"}
PEERS = ["DuckDB", "Polars", *SPARK_MODES, "PyIceberg"]

Rows = list[list[str]]


def make_orders(options: argparse.Namespace, count: int, stream: int = 0) -> pa.Table:
    return orders(np.random.default_rng(options.seed), np.random.default_rng([options.seed, stream]), 0, count)


def prepared(name: str, options: argparse.Namespace, fill: Callable[[Path], None]) -> Path:
    """Inputs are kept. They are made in place, since a history holds their paths."""
    folder: Path = options.folder / f"{name}-{options.seed}"
    if not (folder / ".done").exists():
        print(f"Writing {folder}", file=sys.stderr)
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        fill(folder)
        (folder / ".done").touch()
    return folder


def load_command(options: argparse.Namespace, source: Path, warehouse: Path, *more: str) -> list[str]:
    return [str(options.calve), "load", str(source), "--into=orders", f"--warehouse={warehouse}", "--json", *more]


def restore(folder: Path) -> Path:
    shutil.rmtree(folder / "warehouse", ignore_errors=True)
    shutil.copytree(folder / "saved", folder / "warehouse")
    os.sync()
    return folder / "warehouse"


def fingerprint(table: pa.Table) -> check.Fingerprint:
    return check.fingerprint([table], table.column_names)


def row(case: str, name: str, seconds: list[float], ours: list[float]) -> list[str]:
    spread = f"{min(seconds):.2f} to {max(seconds):.2f}"
    return [case, name, f"{median(seconds):.2f}", spread, f"{median(seconds) / median(ours):.1f}x"]


def history(options: argparse.Namespace) -> Rows:
    def add_file(folder: Path, number: int) -> Path:
        day = date(2024, 1, 31) + timedelta(number // FILES_IN_A_FOLDER)
        path = folder / f"in/process_date={day:%d-%m-%Y}/part-{number:06}.csv"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"order_id,amount\n{number},{number % 1000}.25\n")
        return path

    def fill(folder: Path) -> None:
        for number in range(options.loaded_files):
            add_file(folder, number)
        subprocess.run(load_command(options, folder / "in", folder / "warehouse"), check=True, capture_output=True)
        (folder / "warehouse").rename(folder / "saved")
        for number in range(options.loaded_files, options.loaded_files + NEW_FILES):
            add_file(folder, number)

    folder = prepared(f"history-{options.loaded_files}", options, fill)
    if options.prepare:
        return []
    calve = Contender("Calve", load_command(options, folder / "in", folder / "warehouse"), True)
    for _ in range(options.runs):
        warehouse = restore(folder)
        report = json.loads(time_once(calve))
        ids = pq.read_table(check.table_files(warehouse, "orders"), columns=["order_id"])["order_id"].to_pylist()
        if report["files_read"] != NEW_FILES or sorted(ids) != list(range(options.loaded_files + NEW_FILES)):
            raise SystemExit(f"Calve gave wrong rows; they are in {warehouse}")
    return [row(f"{NEW_FILES} new files among {options.loaded_files:,}", "Calve", calve.seconds, calve.seconds)]


def small_files(options: argparse.Namespace, suffix: str) -> Rows:
    table = make_orders(options, options.small_files * SMALL_FILE_ROWS)

    def fill(folder: Path) -> None:
        write = pa.csv.write_csv if suffix == "csv" else pq.write_table
        for number in range(options.small_files):
            write(table.slice(number * SMALL_FILE_ROWS, SMALL_FILE_ROWS), folder / f"{number:06}.{suffix}")

    files = prepared(f"small-{suffix}-{options.small_files}", options, fill) / f"*.{suffix}"
    if options.prepare:
        return []
    output, expected = options.folder / "output", fingerprint(table)
    entrants = [Contender("Calve", load_command(options, files, output, f"--columns={COLUMNS}"), True)]
    for peer in ["DuckDB", "Polars"]:
        command = [str(TOOLS), str(HERE / "peer_small_files.py"), peer, str(files), str(output / "all.parquet")]
        entrants += [Contender(peer, command, False)] if peer in options.peers else []
    for path in files.parent.iterdir():
        path.read_bytes()  # into the page cache
    for contender in entrants * options.runs:
        shutil.rmtree(output, ignore_errors=True)
        output.mkdir()
        time_once(contender)
        print(f"{suffix}: {contender.name}: {contender.seconds[-1]:.2f} s", file=sys.stderr)
        written = check.table_files(output, "orders") if contender.is_calve else [output / "all.parquet"]
        if fingerprint(pq.read_table(written)) != expected:
            raise SystemExit(f"{contender.name} gave wrong rows; they are in {output}")
    case = f"{options.small_files:,} {suffix} files of {SMALL_FILE_ROWS} rows"
    return [row(case, c.name, c.seconds, entrants[0].seconds) for c in entrants]


def open_table(warehouse: Path) -> Table:
    return SqlCatalog("calve", uri=f"sqlite:///{warehouse}/catalog.db").load_table("main.orders")


def pyiceberg_upsert(folder: Path) -> None:
    open_table(folder / "warehouse").upsert(pq.read_table(folder / "changes.parquet"), join_cols=["order_id"])


def upserter(name: str, folder: Path, options: argparse.Namespace) -> Callable[[], bool]:
    """The result tells whether it finished. Spark's JVM is running before the clock starts, and stays warm."""
    warehouse, changes = folder / "warehouse", folder / "changes.parquet"
    spark = start_spark(warehouse) if name in SPARK_MODES else None

    def with_calve() -> bool:
        subprocess.run(
            load_command(options, changes, warehouse, "--merge-key=order_id"), check=True, capture_output=True
        )
        return True

    def with_spark() -> bool:
        session = spark.newSession() if spark else None
        assert session
        session.conf.set("spark.sql.shuffle.partitions", str(session.sparkContext.defaultParallelism))
        session.read.parquet(str(changes)).createOrReplaceTempView("changes")
        session.sql(
            "MERGE INTO calve.main.orders t USING changes s ON t.order_id = s.order_id "
            "WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *"
        ).collect()
        return True

    def with_pyiceberg() -> bool:
        process = multiprocessing.get_context("spawn").Process(target=pyiceberg_upsert, args=(folder,))
        process.start()
        process.join(options.patience)
        if process.exitcode:
            raise SystemExit("PyIceberg failed")
        process.kill()
        return process.exitcode == 0

    return with_spark if spark else with_calve if name == "Calve" else with_pyiceberg


def upsert(options: argparse.Namespace) -> Rows:
    """A tenth as many rows as the table has: nine in ten of them replace rows drawn from all over it."""

    def fill(folder: Path) -> None:
        stored, changes = make_orders(options, options.rows), make_orders(options, options.rows // 10, 1)
        rng, added = np.random.default_rng(options.seed), len(changes) // 10
        ids = np.concatenate([rng.choice(options.rows, len(changes) - added, False), options.rows + np.arange(added)])
        changes = changes.set_column(0, "order_id", pa.array(rng.permutation(ids)))
        pq.write_table(changes, folder / "changes.parquet")
        pq.write_table(stored, folder / "stored.parquet")
        layout = "--partition-by=year(order_date)"
        subprocess.run(
            load_command(options, folder / "stored.parquet", folder / "warehouse", layout),
            check=True,
            capture_output=True,
        )
        (folder / "warehouse").rename(folder / "saved")
        (folder / "stored.parquet").unlink()
        merged = duckdb.sql("FROM stored ANTI JOIN changes USING (order_id) UNION ALL FROM changes").to_arrow_table()
        (folder / "expected.json").write_text(json.dumps(fingerprint(merged)))

    folder = prepared(f"upsert-{options.rows}", options, fill)
    if options.prepare:
        return []
    case, expected = f"Upsert of {options.rows // 10:,} rows", json.loads((folder / "expected.json").read_text())
    times: dict[str, list[float]] = {}
    rows = []
    for name in ["Calve", *(peer for peer in options.peers if peer in [*SPARK_MODES, "PyIceberg"])]:
        merge, finished = upserter(name, folder, options), True
        while finished and len(times.setdefault(name, [])) < options.runs:
            table = open_table(restore(folder))
            if name in SPARK_MODES:
                table.transaction().set_properties({"write.merge.mode": SPARK_MODES[name]}).commit_transaction()
            began = time.perf_counter()
            finished = merge()
            times[name].append(time.perf_counter() - began)
            print(f"{case}: {name}: {times[name][-1]:.2f} s", file=sys.stderr)
        if finished and list(fingerprint(open_table(folder / "warehouse").scan().to_arrow())) != expected:
            raise SystemExit(f"{name} gave wrong rows; they are in {folder}")
        rows.append(row(case, name if finished else f"{name}, stopped unfinished", times[name], times["Calve"]))
    return rows


CASES: dict[str, Callable[[argparse.Namespace], Rows]] = {
    "history": history,
    "small-csv": lambda options: small_files(options, "csv"),
    "small-parquet": lambda options: small_files(options, "parquet"),
    "upsert": upsert,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES), help="which to run")
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=PEERS, help="no name times Calve alone")
    parser.add_argument("--loaded-files", type=int, default=100_000, help="in the history")
    parser.add_argument("--small-files", type=int, default=10_000, help="in one load")
    parser.add_argument("--patience", type=float, default=60, help="the seconds after which PyIceberg is stopped")
    parser.add_argument("--prepare", action="store_true", help="only write the inputs")
    options = parse_options(parser)
    rows = [line for case in options.cases for line in CASES[case](options)]
    if rows:
        print_setting(options)
        print_table(["Case", "Program", "Seconds", "Range", "Against Calve"], rows)


if __name__ == "__main__":
    main()
