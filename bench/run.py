"""Runs the headline loads in Calve, DuckDB and Polars, checks every result, and prints the figures as Markdown."""

import argparse
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path
from statistics import median

import check
from workloads import POINT, WORKLOADS, Workload

HERE = Path(__file__).resolve().parent
BUILD = HERE.parent / "build"
CORES = len(os.sched_getaffinity(0))
MB = 1e6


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

    @property
    def time(self) -> float:
        return median(self.seconds)


def calve_name(threads: int) -> str:
    return f"Calve, {threads} thread{'s' * (threads > 1)}, back to back"


def contenders(load: Workload, source: Path, output: Path, options: argparse.Namespace) -> list[Contender]:
    """Calve with default settings comes first."""
    calve = [str(options.calve), *load.calve_arguments(source), "--warehouse", str(output)]
    found = [Contender("Calve", calve, True)]
    for peer in [] if options.no_peers else ["DuckDB", "Polars"]:
        command = [sys.executable, str(HERE / f"peer_{peer.lower()}.py"), load.name, load.files(source), str(output)]
        found.append(Contender(f"{peer} {version(peer)}", command, False))
    return found


def generate(load: Workload, options: argparse.Namespace) -> Path:
    folder: Path = options.folder / f"{load.name}-{options.rows}-{options.seed}"
    if not folder.exists():
        print(f"Writing {folder}", file=sys.stderr)
        unfinished = folder.with_suffix(".part")
        sizes = [f"--rows={options.rows}", f"--seed={options.seed}"]
        subprocess.run([sys.executable, HERE / "generate.py", load.name, unfinished, *sizes], check=True)
        unfinished.rename(folder)
    return folder


def time_once(contender: Contender) -> str:
    """Gives what the program printed."""
    os.sync()  # so that nobody pays for writing out the files of the run before
    with tempfile.NamedTemporaryFile("r") as usage:
        # GNU time stands between, because a direct child would inherit this process's peak.
        command = ["time", "--format=%M", f"--output={usage.name}", *contender.command]
        start = time.perf_counter()
        finished = subprocess.run(command, capture_output=True, text=True)
        contender.seconds.append(time.perf_counter() - start)
        if finished.returncode:
            raise SystemExit(f"{contender.name} failed:\n{finished.stderr}")
        contender.peak_bytes.append(int(usage.read()) * 1024)
    return finished.stdout


def examine(contender: Contender, load: Workload, output: Path, expectation: check.Expectation) -> None:
    files = check.table_files(output, load.name) if contender.is_calve else sorted(output.rglob("*.parquet"))
    if not expectation.met_by(files, contender.is_calve):
        raise SystemExit(f"{contender.name} gave wrong rows for {load.name}; they are in {output}")
    contender.file_count = len(files)
    contender.column_bytes = check.column_sizes(files)
    everything = sum(path.stat().st_size for path in output.rglob("*") if path.is_file())
    contender.output_bytes = everything - contender.column_bytes.get(POINT, 0)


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


def race(load: Workload, options: argparse.Namespace) -> list[Contender]:
    source, output = generate(load, options), options.folder / "output"
    expectation = check.Expectation(load, source)  # which also brings the input into the page cache
    entrants = contenders(load, source, output, options)
    take_turns(entrants, load, output, expectation, options.runs)
    pair = [Contender(calve_name(n), [*entrants[0].command, "--threads", str(n)], True) for n in (2, 1)]
    back_to_back(pair, load, output, expectation, options.runs)
    shutil.rmtree(output)
    return entrants + pair


def print_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    print()
    for row in [header, ["---"] * len(header), *rows]:
        print(f"| {' | '.join(row)} |")


def ratio(above: Contender | None, below: Contender | None, figure: Callable[[Contender], float]) -> str:
    return f"{figure(above) / figure(below):.2f}x" if above and below else "-"


def summary_row(load: str, entrants: list[Contender]) -> list[str]:
    calve = entrants[0]
    peer = min((c for c in entrants if not c.is_calve), key=lambda c: c.time, default=None)
    named = {c.name: c for c in entrants}
    return [
        load,
        peer.name if peer else "-",
        ratio(peer, calve, lambda c: c.time),
        ratio(calve, peer, lambda c: median(c.peak_bytes)),
        ratio(calve, peer, lambda c: c.output_bytes),
        ratio(named.get(calve_name(1)), named.get(calve_name(2)), lambda c: c.time),
    ]


def detail_row(load: str, c: Contender) -> list[str]:
    times = [f"{c.time:.2f}", f"{min(c.seconds):.2f} to {max(c.seconds):.2f}"]
    return [load, c.name, *times, f"{median(c.peak_bytes) / MB:.0f}", f"{c.output_bytes / MB:.1f}", str(c.file_count)]


def print_setting(options: argparse.Namespace) -> None:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    print(
        f"{options.rows:,} rows, seed {options.seed}, median of {options.runs} runs, "
        f"{CORES} cores of {model[1] if model else os.uname().machine}. The results were checked."
    )


def report(results: dict[str, list[Contender]], options: argparse.Namespace) -> None:
    print_setting(options)
    print_table(
        ["Load", "Faster peer", "Calve's speed", "Calve's memory", "Calve's output", "Two threads against one"],
        [summary_row(load, entrants) for load, entrants in results.items()],
    )
    print_table(
        ["Load", "Program", "Seconds", "Range", "Peak MB", "Output MB", "Files"],
        [detail_row(load, c) for load, entrants in results.items() for c in entrants],
    )
    for load, entrants in results.items() if options.column_sizes else []:
        names = entrants[0].column_bytes
        rows = [[name, *(f"{c.column_bytes.get(name, 0) / MB:.1f}" for c in entrants)] for name in names]
        print_table([f"{load}, MB", *(c.name for c in entrants)], rows)


def parse_options(parser: argparse.ArgumentParser) -> argparse.Namespace:
    """Adds the options that every benchmark has."""
    parser.add_argument("--rows", type=int, default=10_000_000, help="in each load")
    parser.add_argument("--seed", type=int, default=1, help="moves the dates, places and cardinalities")
    parser.add_argument("--runs", type=int, default=3, help="of each program")
    parser.add_argument("--calve", type=Path, default=BUILD / "calve", help="the program to time")
    parser.add_argument("--folder", type=Path, default=BUILD / "bench", help="for the inputs, which are kept")
    options = parser.parse_args()
    if options.rows < 1 or options.runs < 1:
        parser.error("--rows and --runs must be at least 1")
    options.folder = options.folder.resolve()
    return options


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    parser.add_argument("--loads", nargs="+", choices=WORKLOADS, default=list(WORKLOADS), help="which to run")
    parser.add_argument("--no-peers", action="store_true", help="time Calve alone")
    parser.add_argument("--column-sizes", action="store_true", help="also print the size of each column")
    options = parse_options(parser)
    report({name: race(WORKLOADS[name], options) for name in options.loads}, options)


if __name__ == "__main__":
    main()
