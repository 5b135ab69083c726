"""Loads many shapes of input at two sizes, through Calve's command, SQL and Python and in four peers, checks every
result, and prints the figures as Markdown."""

import argparse
import json
import os
import random
import shutil
import sys
import time
from pathlib import Path

import check
import report_wide
from run import HERE, PEERS, Contender, generated, parse_options, peer_name, peer_python, time_once, use_python_package
from wide_cases import CASES, Case
from wide_results import CAPPED, COMMAND, PYTHON, SIZES, SQL, Race, read_races, write_races
from workloads import declare

STOP_FACTOR = 1.5  # a peer is stopped at this many times the fastest so far,
STOP_SECONDS = 2  # but never sooner
REPEAT_FACTOR = 1.2  # a peer runs again if it is within this of the fastest,
REPEAT_SECONDS = 6  # and took less than this


def script(case: Case, files: str) -> str:
    layout = f"CLUSTERING BY LINEAR ORDER ({case.cluster}) " if case.cluster else ""
    layout += f"PARTITION BY ({case.partition_by})" if case.partition else ""
    uris = files.replace("'", "''")
    if not case.is_text:
        return f"""
BEGIN DBMS_CLOUD.CREATE_EXTERNAL_TABLE('FILES', file_uri_list => '{uris}', format => '{{"type":"parquet"}}'); END;
/
CREATE ICEBERG TABLE {case.name} {layout} AS SELECT * FROM files;"""
    options = {"type": "csv with embedded" if case.has_line_breaks else "csv", "skipheaders": 1}
    options |= {"rejectlimit": "unlimited"} if case.has_bad_rows else {}
    return f"""
CREATE ICEBERG TABLE {case.name} ({declare(case.columns)}) {layout};
BEGIN DBMS_CLOUD.COPY_DATA('{case.name.upper()}', file_uri_list => '{uris}', format => '{json.dumps(options)}'); END;
/
COMMIT;"""


def contenders(case: Case, source: Path, options: argparse.Namespace) -> list[Contender]:
    files, warehouse = case.load.files(source), ["--warehouse", str(options.output)]

    def in_python(package: str) -> list[str]:
        return [peer_python(package), str(HERE / "peer_wide.py"), package, case.name, files, str(options.output)]

    command = [str(options.calve), *case.load.calve_arguments(source), *warehouse]
    found = [Contender(COMMAND, command, True)]
    if not case.inferred:  # SQL declares its columns
        found.append(Contender(SQL, [str(options.calve), "sql", script(case, files), *warehouse], True))
    found.append(Contender(PYTHON, in_python("calve"), True))
    found.append(Contender(CAPPED, [*command, "--memory", options.memory], True))
    return found + [Contender(name, in_python(package), False) for package, name in options.peers.items()]


def examine(contender: Contender, case: Case, source: Path, output: Path) -> None:
    files = check.table_files(output, case.name) if contender.is_calve else sorted(output.rglob("*.parquet"))
    expected = tuple(json.loads((source / "expected.json").read_text()))
    if check.fingerprint_of_files(files, check.typed(case.columns), case.partition_in_duckdb) != expected:
        raise SystemExit(f"{contender.name} gave wrong rows for {case.name}; they are in {output}")
    contender.file_count, contender.output_bytes = len(files), sum(path.stat().st_size for path in files)


def run_once(contender: Contender, race: Race, source: Path, options: argparse.Namespace) -> None:
    """The first result of each program is checked."""
    limit = None
    if not contender.is_calve and not contender.seconds:
        limit = max(STOP_SECONDS, STOP_FACTOR * race.peer.time) if race.peer else options.patience
    shutil.rmtree(options.output, ignore_errors=True)
    printed = time_once(contender, limit)
    if contender.stopped:
        return
    if contender.command[1].endswith(".py"):
        race.start_seconds.setdefault(contender.name, contender.seconds[-1] - float(printed))
    if len(contender.seconds) == 1:
        examine(contender, CASES[race.case], source, options.output)


def is_close(peer: Contender, race: Race) -> bool:
    return bool(race.peer and not peer.stopped and peer.time < min(REPEAT_SECONDS, REPEAT_FACTOR * race.peer.time))


def run_race(case: Case, size: str, options: argparse.Namespace) -> Race:
    rows = round(case.rows * (1 if case.name == "hundred" else options.scale)) // SIZES[size]
    source = generated("generate_wide.py", case.name, rows, options)
    input_bytes = sum(len(path.read_bytes()) for path in source.glob(case.pattern))  # into the page cache
    race = Race(case.name, size, rows, options.seed, options.memory, input_bytes, contenders(case, source, options))
    for turn in range(options.runs):
        for contender in reversed(race.entrants) if turn % 2 else race.entrants:
            if turn == 0 or contender.is_calve or is_close(contender, race):
                run_once(contender, race, source, options)
    shutil.rmtree(options.output, ignore_errors=True)
    if not options.keep:
        shutil.rmtree(source)
    return race


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    parser.add_argument("--cases", nargs="*", choices=CASES, default=list(CASES), help="none prints the last report")
    parser.add_argument("--sizes", nargs="+", choices=SIZES, default=list(SIZES), help="which to run")
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=list(PEERS), help="none times Calve alone")
    parser.add_argument("--scale", type=float, default=1, help="multiplies the rows")
    parser.add_argument("--memory", default="256MB", help="Calve's, where the sizes are compared")
    parser.add_argument("--patience", type=float, default=20, help="seconds for a peer, until one has finished")
    parser.add_argument("--keep", action="store_true", help="leave the inputs, for another run with the same --seed")
    parser.set_defaults(seed=random.randrange(1_000_000))
    options = parse_options(parser, with_rows=False)
    options.output = options.folder / "output"
    options.peers = {package: peer_name(package) for package in options.peers}
    os.environ["TZ"] = "UTC"  # ClickHouse's timestamps are instants
    use_python_package(options.calve)
    races, began = read_races(options.folder), time.monotonic()
    for name in options.cases:
        for size in options.sizes:
            race = races[name, size] = run_race(CASES[name], size, options)
            write_races(options.folder, races)
            times = ", ".join(f"{c.name} {report_wide.seconds(c)}" for c in race.entrants)
            print(f"[{time.monotonic() - began:.0f} s] {name}, {size}: {times}", file=sys.stderr)
    report_wide.report(races)


if __name__ == "__main__":
    main()
