"""Loads the sales rows from each input format, in Calve and in the peers that read it, and checks every result."""

import argparse
import os
import shutil
import sys
from pathlib import Path

import check
from format_cases import CASES, SALES, Case, Peer, sales_tables
from run import (
    HERE,
    MB,
    Contender,
    detail_row,
    generate,
    package_version,
    parse_options,
    print_setting,
    print_table,
    ratio,
    take_turns,
)


def convert(case: Case, text: Path) -> Path:
    folder = text.with_name(f"{text.name}-{case.name}")
    if not folder.exists():
        print(f"Writing {folder}", file=sys.stderr)
        unfinished = folder.with_suffix(".part")
        unfinished.mkdir(exist_ok=True)
        for number, table in enumerate(sales_tables(text)):
            case.write(table, unfinished / f"data_{number:03}{case.suffix}")
        unfinished.rename(folder)
    return folder


def peer_contender(peer: Peer, files: str, output: Path) -> Contender:
    command = [peer.python, str(HERE / "peer_formats.py"), peer.function, files, str(output)]
    return Contender(f"{peer.name} {package_version(peer.package, peer.python)}", command, False)


def race(case: Case, source: Path, expectation: check.Expectation, options: argparse.Namespace) -> list[Contender]:
    files, output = str(source / f"*{case.suffix}"), options.folder / "output"
    load = ["load", files, "--into", SALES.name, "--partition-by", "day(sold_at)", *case.options]
    entrants = [Contender("Calve", [str(options.calve), *load, "--warehouse", str(output)], True)]
    peers = [peer for peer in case.peers if options.peers is None or peer.package in options.peers]
    entrants += [peer_contender(peer, files, output) for peer in peers]
    for path in source.iterdir():
        path.read_bytes()  # into the page cache
    take_turns(entrants, SALES, output, expectation, options.runs)
    shutil.rmtree(output)
    return entrants


def summary_row(name: str, source: Path, entrants: list[Contender]) -> list[str]:
    calve, peer = entrants[0], min(entrants[1:], key=lambda c: c.time, default=None)
    return [
        name,
        f"{sum(path.stat().st_size for path in source.iterdir()) / MB:.0f}",
        peer.name if peer else "-",
        ratio(peer, calve, lambda c: c.time),
        ratio(calve, peer, lambda c: max(c.peak_bytes)),
        ratio(calve, peer, lambda c: c.output_bytes),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES), help="which to run")
    parser.add_argument("--peers", nargs="*", metavar="PACKAGE", help="only these peers; no name times Calve alone")
    parser.add_argument("--prepare", action="store_true", help="only write the inputs")
    options = parse_options(parser)
    os.environ["TZ"] = "UTC"  # Avro's timestamps are instants, and every program must give them the same day
    text = generate(SALES, options)
    sources = {name: convert(CASES[name], text) for name in options.cases}
    if options.prepare:
        return
    expectation = check.Expectation(SALES, text)
    results = {name: race(CASES[name], source, expectation, options) for name, source in sources.items()}
    print_setting(options)
    print_table(
        ["Format", "Input MB", "Fastest peer", "Calve's speed", "Calve's memory", "Calve's output"],
        [summary_row(name, sources[name], entrants) for name, entrants in results.items()],
    )
    print_table(
        ["Format", "Program", "Seconds", "Range", "Peak MB", "Output MB", "Files"],
        [detail_row(name, c) for name, entrants in results.items() for c in entrants],
    )


if __name__ == "__main__":
    main()
