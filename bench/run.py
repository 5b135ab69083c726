"""Runs the headline loads in Calve and its peers, checks every result, and prints the figures as Markdown."""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from statistics import geometric_mean, median

import check
from perf_profile import Profile, profile
from workloads import POINT, WORKLOADS, Workload

HERE = Path(__file__).resolve().parent
BUILD = HERE.parent / "build"
CORES = len(os.sched_getaffinity(0))
MB = 1e6
WITH_AVX2 = "Calve without AVX-512"
PEERS = {"polars": "Polars", "duckdb": "DuckDB", "chdb": "chDB", "pyiceberg": "PyIceberg"}
TESTS_PYTHON, CHDB_PYTHON = (str(HERE.parent / name / "bin/python") for name in (".venv", ".venv-chdb"))


@dataclass
class Contender:
    name: str
    command: list[str]
    is_calve: bool
    seconds: list[float] = field(default_factory=list)
    peak_bytes: list[int] = field(default_factory=list)
    file_count: int = 0
    output_bytes: int = 0
    column_bytes: dict[str, int] = field(default_factory=dict)
    stopped: bool = False  # at its limit, which is then its time

    @property
    def time(self) -> float:
        return median(self.seconds)


def peak(contender: Contender) -> float:
    return median(contender.peak_bytes)


def named(entrants: list[Contender], name: str) -> Contender | None:
    return next((c for c in entrants if c.name == name), None)


def fastest_peer(entrants: list[Contender]) -> Contender | None:
    return min(
        (c for c in entrants if c.seconds and not c.is_calve and not c.stopped), key=lambda c: c.time, default=None
    )


def package_version(package: str, python: str = sys.executable) -> str:
    ask = f"from importlib.metadata import version; print(version('{package}'))"
    return subprocess.run([python, "-c", ask], capture_output=True, text=True, check=True).stdout.strip()


def peer_python(package: str) -> str:
    return CHDB_PYTHON if package == "chdb" else sys.executable


def peer_name(package: str) -> str:
    return f"{PEERS[package]} {package_version('chdb-core' if package == 'chdb' else package, peer_python(package))}"


def use_python_package(calve: Path) -> None:
    """Lets the programs started from here import `calve`, with the library that was built beside the command."""
    os.environ |= {"PYTHONPATH": str(HERE.parent / "python"), "CALVE_LIBRARY": str(calve.parent / "libcalve.so")}


def calve_name(threads: int) -> str:
    return f"Calve, {threads} thread{'s' * (threads > 1)}, back to back"


def contenders(load: Workload, source: Path, output: Path, options: argparse.Namespace) -> list[Contender]:
    """Calve with default settings comes first."""
    calve = [str(options.calve), *load.calve_arguments(source), "--warehouse", str(output)]
    found = [Contender("Calve", calve, True), Contender(WITH_AVX2, ["env", "CALVE_CPU=avx2", *calve], True)]
    peers = [
        Contender(
            peer_name(p),
            [peer_python(p), str(HERE / f"peer_{p}.py"), load.name, load.files(source), str(output)],
            False,
        )
        for p in options.peers
    ]
    return [found[0], *peers, found[1]]  # at the ends, each follows a peer's run or its own equally often


def generated(generator: str, name: str, rows: int, options: argparse.Namespace) -> Path:
    folder: Path = options.folder / f"{name}-{rows}-{options.seed}"
    if not folder.exists():
        print(f"Writing {folder}", file=sys.stderr)
        unfinished = folder.with_suffix(".part")
        shutil.rmtree(unfinished, ignore_errors=True)
        sizes = [f"--rows={rows}", f"--seed={options.seed}"]
        subprocess.run([sys.executable, HERE / generator, name, unfinished, *sizes], check=True)
        unfinished.rename(folder)
    return folder


def generate(load: Workload, options: argparse.Namespace) -> Path:
    return generated("generate.py", load.name, options.rows, options)


def time_once(contender: Contender, limit_seconds: float | None = None) -> str:
    """Gives what the program printed."""
    os.sync()  # so that nobody pays for writing out the files of the run before
    limit = ["timeout", "--foreground", "--signal=KILL", str(limit_seconds)] if limit_seconds else []
    with tempfile.NamedTemporaryFile("r") as usage:
        # GNU time stands between, because a direct child would inherit this process's peak.
        command = ["time", "--format=%M", f"--output={usage.name}", *limit, *contender.command]
        start = time.perf_counter()
        finished = subprocess.run(command, capture_output=True, text=True)
        contender.seconds.append(time.perf_counter() - start)
        if not finished.returncode:
            contender.peak_bytes.append(int(usage.read()) * 1024)
        elif limit_seconds and contender.seconds[-1] >= limit_seconds:
            contender.seconds[-1], contender.stopped = limit_seconds, True
        else:
            raise SystemExit(f"{contender.name} failed:\n{finished.stderr}")
    return finished.stdout


def examine(contender: Contender, load: Workload, output: Path, expectation: check.Expectation) -> None:
    files = check.table_files(output, load.name) if contender.is_calve else sorted(output.rglob("*.parquet"))
    if not expectation.met_by(files, contender.is_calve):
        raise SystemExit(f"{contender.name} gave wrong rows for {load.name}; they are in {output}")
    contender.file_count = len(files)
    contender.column_bytes = check.column_sizes(files)
    contender.output_bytes = check.bytes_under(output) - contender.column_bytes.get(POINT, 0)


def back_to_back(pair: list[Contender], load: Workload, output: Path, expected: check.Expectation, runs: int) -> None:
    """Two ways of running Calve take turns with nothing between them, so both find the machine in the same state."""
    for contender in pair:
        shutil.rmtree(output, ignore_errors=True)
        time_once(contender)
        examine(contender, load, output, expected)
        contender.seconds.clear()
    for contender in pair * (2 * runs + 1):
        shutil.rmtree(output)
        time_once(contender)


def take_turns(entrants: list[Contender], load: Workload, output: Path, expected: check.Expectation, runs: int) -> None:
    for turn in range(runs):
        # Every other round runs backwards, since a run is quicker when it reuses the memory that the one before freed.
        for contender in reversed(entrants) if turn % 2 else entrants:
            shutil.rmtree(output, ignore_errors=True)
            time_once(contender)
            print(f"{load.name}: {contender.name}: {contender.seconds[-1]:.2f} s", file=sys.stderr)
            examine(contender, load, output, expected)


def race(load: Workload, options: argparse.Namespace) -> tuple[list[Contender], Profile | None]:
    source, output = generate(load, options), options.folder / "output"
    expectation = check.Expectation(load, source)  # which also brings the input into the page cache
    entrants = contenders(load, source, output, options)
    take_turns(entrants, load, output, expectation, options.runs)
    pair = [Contender(calve_name(n), [*entrants[0].command, "--threads", str(n)], True) for n in (2, 1)]
    back_to_back(pair, load, output, expectation, options.runs)
    shutil.rmtree(output)
    found = None if options.no_profile else profile(entrants[0].command)
    shutil.rmtree(output, ignore_errors=True)
    return entrants + pair, found


def print_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    print()
    for row in [header, ["---"] * len(header), *rows]:
        print(f"| {' | '.join(row)} |")


def ratio(above: Contender | None, below: Contender | None, figure: Callable[[Contender], float]) -> str:
    return f"{figure(above) / figure(below):.2f}x" if above and below else "-"


def speed(calve: Contender | None, peer: Contender | None) -> str:
    return ratio(peer, calve, lambda c: c.time)


def mean_ratio(pairs: Sequence[tuple[Contender | None, Contender | None]], figure: Callable[[Contender], float]) -> str:
    ratios = [figure(above) / figure(below) for above, below in pairs if above and below]
    return f"{geometric_mean(ratios):.2f}x" if ratios else "-"


def print_summary(results: dict[str, list[Contender]]) -> None:
    def row(label: str, peer: str, races: list[list[Contender]]) -> list[str]:
        against = [(entrants[0], fastest_peer(entrants)) for entrants in races]
        speeds = [
            mean_ratio([(fastest_peer(entrants), named(entrants, name)) for entrants in races], lambda c: c.time)
            for name in ("Calve", WITH_AVX2)
        ]
        return [label, peer, *speeds, mean_ratio(against, peak), mean_ratio(against, lambda c: c.output_bytes)]

    rows = [row(load, p.name if (p := fastest_peer(e)) else "-", [e]) for load, e in results.items()]
    print_table(
        ["Load", "Fastest peer", "Calve's speed", "Without AVX-512", "Calve's memory", "Calve's output"],
        [*rows, row("Geometric mean", "", list(results.values()))],
    )


def print_profiles(results: dict[str, list[Contender]], profiles: dict[str, Profile]) -> None:
    codecs, serial = [], []
    for load, p in profiles.items():
        calve, *_, two, one = results[load]
        alone = p.codec_seconds / CORES
        share = f"{p.codec_seconds / p.cpu_seconds:.0%}"
        codecs.append([load, share, f"{alone:.2f}", f"{calve.time / alone:.1f}x", f"{two.time / alone:.1f}x"])
        fraction = (p.serial_seconds + p.waiting_seconds) / (p.cpu_seconds + p.waiting_seconds)
        stretches = [f"{1000 * seconds:.0f}" for seconds in (p.serial_seconds, p.waiting_seconds)]
        serial.append([load, speed(two, one), f"{2 * two.time / one.time - 1:.1%}", *stretches, f"{fraction:.1%}"])
    print_table(["Load", "CPU time in codecs", "Codec-only seconds", "Calve's time over that", "Back to back"], codecs)
    print_table(
        ["Load", "Two threads against one", "Karp-Flatt", "One thread can run, ms", "None can, ms", "Serial fraction"],
        serial,
    )


def detail_row(load: str, c: Contender) -> list[str]:
    times = [f"{c.time:.2f}", f"{min(c.seconds):.2f} to {max(c.seconds):.2f}"]
    return [load, c.name, *times, f"{median(c.peak_bytes) / MB:.0f}", f"{c.output_bytes / MB:.1f}", str(c.file_count)]


def machine() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return f"{CORES} cores of {model[1] if model else os.uname().machine}"


def print_setting(options: argparse.Namespace) -> None:
    runs = f"seed {options.seed}, median of {options.runs} runs"
    print(f"{options.rows:,} rows, {runs}, {machine()}. The results were checked.")


def report(results: dict[str, list[Contender]], options: argparse.Namespace) -> None:
    print_setting(options)
    print_summary(results)
    print_table(
        ["Load", "Program", "Seconds", "Range", "Peak MB", "Output MB", "Files"],
        [detail_row(load, c) for load, entrants in results.items() for c in entrants],
    )
    for load, entrants in results.items() if options.column_sizes else []:
        names = entrants[0].column_bytes
        rows = [[name, *(f"{c.column_bytes.get(name, 0) / MB:.1f}" for c in entrants)] for name in names]
        print_table([f"{load}, MB", *(c.name for c in entrants)], rows)


def parse_options(parser: argparse.ArgumentParser, with_rows: bool = True) -> argparse.Namespace:
    """Adds the options that every benchmark has."""
    if with_rows:
        parser.add_argument("--rows", type=int, default=10_000_000, help="in each load")
    parser.add_argument(
        "--seed", type=int, default=parser.get_default("seed") or 1, help="moves the dates, places and cardinalities"
    )
    parser.add_argument("--runs", type=int, default=parser.get_default("runs") or 3, help="of each program")
    parser.add_argument("--calve", type=Path, default=BUILD / "calve", help="the program to time")
    parser.add_argument("--folder", type=Path, default=BUILD / "bench", help="for the inputs, which are kept")
    options = parser.parse_args()
    if (with_rows and options.rows < 1) or options.runs < 1:
        parser.error("--rows and --runs must be at least 1")
    options.folder = options.folder.resolve()
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # or a peer would compile its modules at every start
    return options


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    parser.add_argument("--loads", nargs="+", choices=WORKLOADS, default=list(WORKLOADS), help="which to run")
    peers = ["duckdb", "polars", "chdb"]
    parser.add_argument("--peers", nargs="*", choices=peers, default=peers, help="none times Calve alone")
    parser.add_argument("--no-profile", action="store_true", help="do without perf")
    parser.add_argument("--column-sizes", action="store_true", help="also print the size of each column")
    options = parse_options(parser)
    os.environ["TZ"] = "UTC"  # ClickHouse's timestamps are instants
    races = {name: race(WORKLOADS[name], options) for name in options.loads}
    results = {name: entrants for name, (entrants, _) in races.items()}
    report(results, options)
    if profiles := {name: found for name, (_, found) in races.items() if found}:
        print_profiles(results, profiles)
    kept = options.folder / "headline.json"  # for the chart
    kept.write_text(json.dumps((json.loads(kept.read_text()) if kept.exists() else {}) | results, default=asdict))


if __name__ == "__main__":
    main()
