"""Loads, indexes and asks the geo table in Calve, PostGIS, DuckDB and SedonaDB, checks every answer, and prints the
figures as Markdown."""

import argparse
import csv
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path
from statistics import mean, median
from typing import Any

import numpy as np
import pyarrow.parquet as pq

import check
from run import CORES, HERE, MB, generate, parse_options, print_setting, print_table
from run_sql import require
from servers import postgres
from workloads import RADIUS_METRES, WINDOW_DEGREES, WORKLOADS, window_box

GEO = WORKLOADS["geo"]
COUNTRIES = HERE.parent.parent / "shared" / "data" / "real" / "natural-earth_countries_geo.parquet"
TITLES = {
    "load": "Load and index",
    "window": f"{WINDOW_DEGREES}° window",
    "circle": f"{RADIUS_METRES} m search",
    "join": "Points in countries",
}
PEER_CASES = {
    "postgis": ["load", "window", "circle", "join"],
    "duckdb-rtree": ["load", "window", "circle"],
    "duckdb": ["window", "circle", "join"],
    "sedonadb": ["window", "circle", "join"],
}
INDEX = (
    "CREATE INDEX geo_place ON geo (geom) INDEXTYPE IS mdsys.spatial_index_v2 PARAMETERS ('layer_gtype=point') LOCAL"
)

POSTGRES = {
    "shared_buffers": "4GB",
    "maintenance_work_mem": "2GB",
    "work_mem": "256MB",
    "fsync": "off",
    "autovacuum": "off",
    "random_page_cost": 1.1,
    "max_parallel_workers_per_gather": CORES,
}


@dataclass
class Result:
    """Of one case in one program. The time is for one statement, and is None if none ended within the limit."""

    seconds: float | None
    answers: list[Any] = field(default_factory=list)
    note: str = ""


@dataclass
class Run:
    seconds: float
    bytes_read: int
    output: str


def run_calve(options: argparse.Namespace, statements: list[str]) -> Run:
    """The bytes are all that the kernel saw the process read."""
    script = options.output.with_suffix(".sql")
    script.write_text("".join(s if s.endswith("\n") else f"{s};\n" for s in statements))
    command = [options.calve, "run", script, "--warehouse", options.output, "--output=csv"]
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        start = time.perf_counter()
        process = subprocess.Popen(command, stdout=output, stderr=errors)
        os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)
        seconds = time.perf_counter() - start
        bytes_read = int(Path(f"/proc/{process.pid}/io").read_text().split()[1])
        output.seek(0), errors.seek(0)
        if process.wait():
            raise SystemExit(f"Calve failed:\n{errors.read()}")
        return Run(seconds, bytes_read, output.read())


def typical(options: argparse.Namespace, statements: list[str]) -> Run:
    runs = sorted((run_calve(options, statements) for _ in range(options.runs)), key=lambda r: r.seconds)
    return runs[len(runs) // 2]


def results_of(run: Run) -> list[list[str]]:
    return [part.split() for part in re.split("(?i)record_id", run.output)[1:]]


def folder_bytes(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def calve_load(options: argparse.Namespace) -> Result:
    script = (HERE / "sql" / "geo.sql").read_text().replace("&source", str(options.source))
    definitions, load = script.split("INSERT", 1)
    seconds = []
    for _ in range(options.runs if "load" in options.cases else 1):
        shutil.rmtree(options.output, ignore_errors=True)
        os.sync()
        seconds.append(run_calve(options, [definitions, INDEX, f"INSERT{load}"]).seconds)
    files = check.table_files(options.output, "geo")
    require(sum(pq.read_metadata(path).num_rows for path in files) == options.rows, "the table lacks rows")
    index_bytes = folder_bytes(options.output) - sum(path.stat().st_size for path in files)
    return Result(median(seconds), note=f"{index_bytes / MB:.1f} MB of index and metadata")


def search_condition(case: str, x: float, y: float) -> str:
    if case == "circle":
        point = f"SDO_GEOMETRY(2001, 4326, SDO_POINT_TYPE({x}, {y}, NULL), NULL, NULL)"
        return f"SDO_WITHIN_DISTANCE(geom, {point}, 'distance={RADIUS_METRES} unit=m')"
    corners = f"SDO_ELEM_INFO_ARRAY(1, 1003, 3), SDO_ORDINATE_ARRAY{window_box(x, y)}"
    return f"SDO_ANYINTERACT(geom, SDO_GEOMETRY(2003, 4326, NULL, {corners}))"


def calve_search(options: argparse.Namespace, case: str) -> Result:
    queries = [f"SELECT record_id FROM geo WHERE {search_condition(case, x, y)} = 'TRUE'" for x, y in options.centres]
    run = typical(options, queries)
    shares = [run_calve(options, [query]).bytes_read / folder_bytes(options.output) for query in queries]
    note = f"reads {mean(shares):.2%} of the table's bytes, and at most {max(shares):.2%}"
    return Result(run.seconds / len(queries), [len(rows) for rows in results_of(run)], note)


def calve_join(options: argparse.Namespace) -> Result:
    load = [options.calve, "load", options.countries, "--into", "countries", "--warehouse", options.output]
    columns = "--columns=name STRING, continent STRING, geometry SDO_GEOMETRY(4326)"
    subprocess.run([*load, columns], check=True, stdout=subprocess.DEVNULL)
    join = "FROM geo g JOIN countries c ON SDO_ANYINTERACT(g.geom, c.geometry) = 'TRUE'"
    run = typical(options, [f"SELECT c.name, COUNT(*) {join} GROUP BY c.name"])
    return Result(run.seconds, [{name: int(count) for name, count in csv.reader(run.output.splitlines()[1:])}])


def run_peer(options: argparse.Namespace, peer: str, case: str, server: str) -> Result:
    """The limit counts from the first timed statement."""
    limit = {"load": options.load_limit, "join": options.join_limit}.get(case, options.search_limit)
    job = {"peer": peer, "case": case, "server": server, "limit": limit + 1, "centres": options.centres}
    job |= {"source": GEO.files(options.source), "countries": str(options.countries)}
    job |= {"database": str(options.output / "peer.duckdb")}
    os.sync()
    command = [sys.executable, "-Wignore::UserWarning", str(HERE / "peer_spatial.py"), json.dumps(job)]
    timed = []
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        timer = threading.Timer(limit, process.kill)
        for number, line in enumerate(process.stdout or []):
            if number == 0:
                timer.start()
            if line != "start\n":
                timed.append(json.loads(line))
        timer.cancel()
    if process.returncode > 0:
        raise SystemExit(f"{peer} failed")
    if not timed:
        return Result(None, note=f"stopped at the limit of {limit} s")
    partly = case in ("window", "circle") and len(timed) < len(options.centres)
    note = f"ended {len(timed)} within the limit of {limit} s" if partly else ""
    return Result(mean(seconds for seconds, _ in timed), [answer for _, answer in timed], note)


def race_peer(options: argparse.Namespace, peer: str, cases: list[str]) -> Iterator[tuple[str, Result]]:
    loaded = True
    with ExitStack() as stack:
        server = stack.enter_context(postgres.serve(1, False, **POSTGRES))[0].folder if peer == "postgis" else ""
        for case in (c for c in PEER_CASES[peer] if c in cases or c == "load"):
            result = run_peer(options, peer, case, server) if loaded else Result(None, note="its load did not end")
            print(f"{case}: {peer}: {result.seconds or result.note}", file=sys.stderr)
            loaded &= case != "load" or result.seconds is not None
            if case in cases:
                yield case, result


def count_bounds(options: argparse.Namespace, case: str) -> Iterator[tuple[int, int]]:
    """For each search, the points that are surely in it and those that may be, whatever the shape of the Earth."""
    for x, y in options.centres:
        first, end = np.searchsorted(options.lon, [x - WINDOW_DEGREES, x + WINDOW_DEGREES])
        east, north = options.lon[first:end] - x, options.lat[first:end] - y
        if case == "window":
            reach, slack = np.maximum(abs(east), abs(north)) / (WINDOW_DEGREES / 2), 0.001
        else:
            reach, slack = np.hypot(east * np.cos(np.radians(y)), north) * 111_195 / RADIUS_METRES, 0.007
        yield int((reach <= 1 - slack).sum()), int((reach <= 1 + slack).sum())


def check_answers(options: argparse.Namespace, case: str, results: dict[str, Result]) -> None:
    bounds = list(count_bounds(options, case)) if case in ("window", "circle") else []
    require(not bounds or len(results["calve"].answers) == len(bounds), f"Calve left out a {case}")
    for name, result in results.items():
        for count, (least, most) in zip(result.answers, bounds, strict=False):
            require(least <= count <= most, f"{name} found {count} points in a {case} of {least} to {most}")
        if case == "join" and name != "calve" and result.answers:
            ours, theirs = results["calve"].answers[0], result.answers[0]
            differing = sum(abs(ours.get(k, 0) - theirs.get(k, 0)) for k in ours | theirs) / options.rows
            require(differing < 0.01, f"{name} counts {differing:.2%} of the points in other countries")
            result.note = f"its counts differ by {differing:.3%} of the points"


def lookup(options: argparse.Namespace) -> str:
    queries = [f"SELECT record_id, app FROM geo WHERE record_id = '{key}'" for key in options.keys]
    few = queries[:5]
    scan = typical(options, few)
    build = run_calve(options, ["CREATE INDEX geo_record ON geo (record_id) LOCAL"])
    indexed = typical(options, queries)
    require(results_of(indexed)[: len(few)] == results_of(scan), "the index changes a lookup")
    require(all(key in indexed.output for key in options.keys), "a lookup found nothing")
    slow, fast = scan.seconds / len(few), indexed.seconds / len(queries)
    return (
        f"A lookup by record_id takes {fast * 1000:.1f} ms with an index and {slow * 1000:.0f} ms without: "
        f"{slow / fast:.0f}x. Building that index takes {build.seconds:.2f} s."
    )


def statistics(options: argparse.Namespace) -> str:
    groups = []
    for path in check.table_files(options.output, "geo"):
        footer = pq.read_metadata(path)
        for group in map(footer.row_group, range(footer.num_row_groups)):
            lon, lat = (group.column(footer.schema.names.index(name)).statistics for name in ("geo_lon", "geo_lat"))
            groups.append([float(bound) for bound in (lon.min, lat.min, lon.max, lat.max)])
    west, south, east, north = np.array(groups).T
    boxes = (window_box(x, y, 1) for x, y in options.centres)
    shares = [float(np.mean((east < b[0]) | (north < b[1]) | (west > b[2]) | (south > b[3]))) for b in boxes]
    return (
        f"For a box of one degree, Parquet's statistics rule out {mean(shares):.1%} of the {len(groups)} row groups, "
        f"and at least {min(shares):.1%}."
    )


def choose_centres(options: argparse.Namespace) -> None:
    table = pq.read_table(sorted(options.source.glob(GEO.pattern)), columns=["record_id", "geo_lon", "geo_lat"])
    rows = np.random.default_rng(options.seed).integers(0, table.num_rows, options.queries)
    chosen = [table.slice(row, 1).to_pylist()[0] for row in rows]
    options.keys = [row["record_id"] for row in chosen]
    options.centres = [(row["geo_lon"], row["geo_lat"]) for row in chosen]
    lon, lat = table["geo_lon"].to_numpy(), table["geo_lat"].to_numpy()
    order = np.argsort(lon)
    options.lon, options.lat = lon[order], lat[order]


def program_name(key: str) -> str:
    duckdb, sedonadb = f"DuckDB {version('duckdb')}", f"SedonaDB {version('sedonadb')}"
    names = {"calve": "Calve", "postgis": "PostGIS, GiST", "duckdb-rtree": f"{duckdb}, R-tree"}
    return (names | {"duckdb": f"{duckdb}, Parquet", "sedonadb": f"{sedonadb}, Parquet"})[key]


def report_rows(case: str, results: dict[str, Result]) -> Iterator[list[str]]:
    ours = results["calve"].seconds or 0
    for key, r in results.items():
        figures = [f"{r.seconds:.4g}", f"{r.seconds / ours:.2f}x"] if r.seconds else ["-", "-"]
        yield [TITLES[case], program_name(key), *figures, r.note]


def read_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    cases = [*TITLES, "lookup", "statistics"]
    parser.add_argument("--cases", nargs="+", choices=cases, default=cases, help="which to run")
    parser.add_argument("--peers", nargs="*", choices=PEER_CASES, default=list(PEER_CASES), help="which to run")
    parser.add_argument("--queries", type=int, default=100, help="in each kind of search")
    parser.add_argument("--countries", type=Path, default=COUNTRIES, help="GeoParquet; without it there is no join")
    parser.add_argument("--load-limit", type=int, default=100, help="seconds for a peer's load and index")
    parser.add_argument("--search-limit", type=int, default=8, help="seconds for a peer's searches of one kind")
    parser.add_argument("--join-limit", type=int, default=30, help="seconds for a peer's join")
    options = parse_options(parser)
    if "join" in options.cases and not options.countries.exists():
        print(f"Leaving out the join: there is no {options.countries}", file=sys.stderr)
        options.cases = [case for case in options.cases if case != "join"]
    options.output = options.folder / "output"
    options.source = generate(GEO, options)
    return options


def main() -> None:
    options = read_options()
    choose_centres(options)
    ours = {"load": calve_load(options)}
    ours |= {case: calve_search(options, case) for case in ("window", "circle") if case in options.cases}
    if "join" in options.cases:
        ours["join"] = calve_join(options)
    findings = [measure(options) for measure in (statistics, lookup) if measure.__name__ in options.cases]
    results = {case: {"calve": result} for case, result in ours.items() if case in options.cases}
    for peer in options.peers if results else []:
        for case, result in race_peer(options, peer, list(results)):
            results[case][peer] = result
    for case, by_program in results.items():
        check_answers(options, case, by_program)
    shutil.rmtree(options.output)
    print_setting(options)
    rows = [row for case, by_program in results.items() for row in report_rows(case, by_program)]
    print_table(["Case", "Program", "Seconds each", "Calve's speed", "Notes"], rows)
    print("", *findings, sep="\n")


if __name__ == "__main__":
    main()
