"""Times the Python package: an Arrow table against PyIceberg's append, a long stream's memory, and file loads against
the command. Each run is a process of its own, and every result is checked."""

import argparse
import json
import shutil
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path
from statistics import median

import check
from run import HERE, MB, Contender, generate, parse_options, print_setting, print_table, time_once, use_python_package
from workloads import WORKLOADS

ORDERS = WORKLOADS["orders"]


def in_python(name: str, case: str, source: str, options: argparse.Namespace, *more: str) -> Contender:
    output = options.folder / "output"
    return Contender(name, [sys.executable, str(HERE / "peer_python.py"), case, source, str(output), *more], True)


def take_turns(entrants: list[Contender], load: str, expected: check.Expectation, runs: int, output: Path) -> None:
    """A program in Python times the call itself, so starting the interpreter and reading the table do not count."""
    for turn in range(runs):
        for contender in reversed(entrants) if turn % 2 else entrants:
            shutil.rmtree(output, ignore_errors=True)
            printed = time_once(contender)
            if contender.command[0] == sys.executable:
                contender.seconds[-1] = json.loads(printed)["seconds"]
            if turn == 0:
                files = check.table_files(output, load)
                if not expected.met_by(files, True):
                    raise SystemExit(f"{contender.name} gave wrong rows for {load}; they are in {output}")
                contender.file_count, contender.output_bytes = len(files), sum(f.stat().st_size for f in files)
    shutil.rmtree(output)


def spread(c: Contender) -> list[str]:
    return [f"{c.time:.3f}", f"{min(c.seconds):.3f} to {max(c.seconds):.3f}"]


def table(options: argparse.Namespace) -> None:
    source = generate(ORDERS, options)
    names = {"calve": "Calve", "pyiceberg": f"PyIceberg {version('pyiceberg')}"}
    pair = [in_python(name, case, ORDERS.files(source), options) for case, name in names.items()]
    take_turns(pair, ORDERS.name, check.Expectation(ORDERS, source), options.runs, options.folder / "output")
    print_table(
        ["An Arrow table of orders", "Seconds", "Range", "Against Calve", "Peak MB", "Output MB", "Files"],
        [
            [
                c.name,
                *spread(c),
                f"{c.time / pair[0].time:.2f}x",
                f"{median(c.peak_bytes) / MB:.0f}",
                f"{c.output_bytes / MB:.1f}",
                str(c.file_count),
            ]
            for c in pair
        ],
    )


def stream(options: argparse.Namespace) -> None:
    source, output = generate(ORDERS, options), options.folder / "output"
    shutil.rmtree(output, ignore_errors=True)
    command = in_python("Calve", "stream", ORDERS.files(source), options, str(options.memory << 20)).command
    found = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
    shutil.rmtree(output)
    print_table(
        ["A stream, MiB", "`memory`, MiB", "Growth of the process, MiB", "Seconds"],
        [[str(found["bytes"] >> 20), str(options.memory), str(found["growth"] >> 20), f"{found['seconds']:.2f}"]],
    )


def files(options: argparse.Namespace) -> None:
    rows, output = [], options.folder / "output"
    for load in (WORKLOADS[name] for name in options.loads):
        source = generate(load, options)
        command = Contender(
            "command", [str(options.calve), *load.calve_arguments(source), "--warehouse", str(output)], True
        )
        python = in_python("Python", "files", load.files(source), options, load.name)
        take_turns([command, python], load.name, check.Expectation(load, source), 2 * options.runs + 1, output)
        rows.append([load.name, *spread(command), *spread(python), f"{python.time / command.time - 1:+.1%}"])
    print_table(["Files", "The command, seconds", "Range", "Python, seconds", "Range", "Difference"], rows)


CASES = {"table": table, "stream": stream, "files": files}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    parser.add_argument("--cases", nargs="*", choices=CASES, default=list(CASES), help="none only writes the inputs")
    parser.add_argument("--loads", nargs="+", choices=WORKLOADS, default=list(WORKLOADS), help="of the case files")
    parser.add_argument("--memory", type=int, default=256, help="for the stream, in MiB")
    options = parse_options(parser)
    use_python_package(options.calve)
    for name in options.loads:
        generate(WORKLOADS[name], options)
    print_setting(options)
    for case in options.cases:
        CASES[case](options)


if __name__ == "__main__":
    main()
