"""Runs the scripts in sql/ beside `calve load` or DuckDB, checks every result, and prints the figures as Markdown."""

import argparse
import csv
import shutil
import subprocess
import sys
from collections.abc import Iterator
from datetime import datetime
from importlib.metadata import version
from pathlib import Path
from statistics import median
from typing import Any

import check
from run import (
    HERE,
    MB,
    Contender,
    back_to_back,
    examine,
    generate,
    parse_options,
    print_setting,
    print_table,
    ratio,
    time_once,
)
from workloads import WORKLOADS

SALES = WORKLOADS["sales"]
PRODUCTS = 50_000
LOOP_ROWS = 10_000


def script(name: str, options: argparse.Namespace, *defines: str) -> Contender:
    command = [str(options.calve), "run", str(HERE / "sql" / f"{name}.sql"), "--warehouse", str(options.output)]
    return Contender("calve run", [*command, "--output=csv", *(f"--define={d}" for d in defines)], True)


def calve_load(name: str, source: Path, options: argparse.Namespace) -> Contender:
    arguments = WORKLOADS[name].calve_arguments(source)
    return Contender("calve load", [str(options.calve), *arguments, "--warehouse", str(options.output)], True)


def peer(*arguments: object) -> Contender:
    command = [sys.executable, str(HERE / "peer_duckdb_sql.py"), *map(str, arguments)]
    return Contender(f"DuckDB {version('duckdb')}", command, False)


def turns(
    entrants: list[Contender], options: argparse.Namespace, fresh: bool = True
) -> Iterator[tuple[Contender, list[str]]]:
    """Times each in turn, and gives the lines that it printed."""
    for contender in entrants * options.runs:
        if fresh:
            shutil.rmtree(options.output, ignore_errors=True)
        lines = time_once(contender).splitlines()
        if not contender.is_calve:
            contender.seconds[-1] = float(lines.pop(0))
        yield contender, lines


def require(holds: bool, what: str) -> None:
    if not holds:
        raise SystemExit(f"Wrong result: {what}")


def race_load(name: str, options: argparse.Namespace) -> list[Contender]:
    load = WORKLOADS[name]
    source = generate(load, options)
    expectation = check.Expectation(load, source)
    entrants = [script(name, options, f"source={source}"), calve_load(name, source, options)]
    back_to_back(entrants, load, options.output, expectation, options.runs)
    return entrants


def race_join(options: argparse.Namespace) -> list[Contender]:
    source, products = generate(SALES, options), options.folder / "products.csv"
    products.write_text("".join(f"{i},category {i % 300},{i * 37 % 50}.{i % 100:02}\n" for i in range(PRODUCTS)))
    entrants = [
        script("join", options, f"source={source}", f"products={products.parent}"),
        peer("join", SALES.files(source), products, options.output),
    ]
    results = set()
    for contender, _ in turns(entrants, options):
        files = (
            check.table_files(options.output, "margins") if contender.is_calve else options.output.rglob("*.parquet")
        )
        results.add(check.fingerprint(check.read_result(list(files)), ["*COLUMNS(*)"]))
    require(len(results) == 1 and results.pop()[0] == options.rows, "the joins differ")
    return entrants


def race_aggregate(options: argparse.Namespace) -> list[Contender]:
    shutil.rmtree(options.output, ignore_errors=True)
    subprocess.run(calve_load("sales", generate(SALES, options), options).command, check=True, capture_output=True)
    entrants = [script("aggregate", options), peer("aggregate", options.output / "**" / "*.parquet")]
    results: set[tuple[tuple[Any, ...], ...]] = set()
    for contender, lines in turns(entrants, options, fresh=False):
        rows = csv.reader(lines[1:] if contender.is_calve else lines)
        results.add(tuple((tender, *map(float, sums), datetime.fromisoformat(last)) for tender, *sums, last in rows))
    require(len(results) == 1 and sum(row[1] for row in results.pop()) == options.rows, "the aggregates differ")
    return entrants


def race_loop(options: argparse.Namespace) -> list[Contender]:
    entrants = [script("loop", options)]
    for _ in turns(entrants, options):
        tables = check.read_result(check.table_files(options.output, "notes"))
        expected = [{"id": i, "note": f"note {i}"} for i in range(1, LOOP_ROWS + 1)]
        require([table.to_pylist() for table in tables] == [expected], "the loop's rows are not in one file")
    return entrants


def race_keys(options: argparse.Namespace) -> list[Contender]:
    """The sales load with a primary key, a CHECK and a foreign key, beside the same with all three disabled."""
    source = generate(SALES, options)
    expectation = check.Expectation(SALES, source)
    command = [str(options.calve), "load", SALES.files(source), "--into", "sales", "--delimiter", "|", "--no-header"]
    command += ["--warehouse", str(options.output)]
    entrants = {"ENABLE": Contender("calve load", command, True), "DISABLE": Contender("no constraints", command, True)}
    for state, contender in [*entrants.items()] * options.runs:
        shutil.rmtree(options.output, ignore_errors=True)
        definition = script("keys", options, f"products={PRODUCTS}", f"state={state}")
        subprocess.run(definition.command, check=True, capture_output=True)
        time_once(contender)
        examine(contender, SALES, options.output, expectation)
    return list(entrants.values())


RACES = {"keys": race_keys, "join": race_join, "aggregate": race_aggregate, "loop": race_loop}


def report_row(case: str, entrants: list[Contender]) -> list[str]:
    ours, other = entrants[0], entrants[1] if len(entrants) > 1 else None
    figures = [[c.name, f"{c.time:.2f}", f"{median(c.peak_bytes) / MB:.0f}"] if c else ["-"] * 3 for c in (ours, other)]
    return [case, *figures[0][1:], *figures[1], ratio(other, ours, lambda c: c.time)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    cases = [*WORKLOADS, *RACES]
    parser.add_argument("--cases", nargs="+", choices=cases, default=cases, help="which to run")
    options = parse_options(parser)
    options.output = options.folder / "output"
    rows = [report_row(c, RACES[c](options) if c in RACES else race_load(c, options)) for c in options.cases]
    shutil.rmtree(options.output)
    print_setting(options)
    print_table(["Script", "Seconds", "Peak MB", "Beside", "Its seconds", "Its peak MB", "The script's speed"], rows)


if __name__ == "__main__":
    main()
