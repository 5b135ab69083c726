"""Times loads of 100 rows into a table that exists: when it is new, and after thousands of such loads."""

import argparse
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import check
from generate import sales
from generate_wide import as_text
from run import Contender, machine, parse_options, print_table, time_once
from workloads import SALES_COLUMNS, declare

ROWS = 100


class History:
    """A warehouse whose table gains a new file with each load."""

    def __init__(self, earlier: int, options: argparse.Namespace) -> None:
        self.folder: Path = options.folder / "output" / str(earlier)
        self.folder.mkdir(parents=True)
        count = earlier + options.runs
        self.rows = sales(
            np.random.default_rng(options.seed), np.random.default_rng([options.seed, 1]), 0, count * ROWS
        )
        self.commands = self.loads(count, options.calve)
        self.timed = Contender(f"{earlier:,}", [], True)
        for number in range(earlier):
            declared = [] if number else ["--columns", declare(SALES_COLUMNS)]
            subprocess.run([*next(self.commands), *declared], check=True, stdout=subprocess.DEVNULL)
            if number % 1000 == 999:
                print(f"{number + 1:,} commits", file=sys.stderr)

    def loads(self, count: int, calve: Path) -> Iterator[list[str]]:
        for number in range(count):
            path = self.folder / f"{number:06}.csv"
            path.write_text(as_text(self.rows.slice(number * ROWS, ROWS)))
            yield [str(calve), "load", str(path), "--into", "sales", "--warehouse", str(self.folder / "warehouse")]

    def time_next(self) -> None:
        self.timed.command = next(self.commands)
        time_once(self.timed)

    def is_whole(self) -> bool:
        files, columns = check.table_files(self.folder / "warehouse", "sales"), check.typed(SALES_COLUMNS)
        return check.fingerprint_of_files(files, columns) == check.fingerprint([self.rows], columns)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    parser.add_argument("--commits", type=int, default=5000, help="that the older table has")
    parser.set_defaults(runs=200)
    options = parse_options(parser, with_rows=False)
    if options.commits < 2:
        parser.error("--commits must be at least 2")
    shutil.rmtree(options.folder / "output", ignore_errors=True)
    histories = [History(earlier, options) for earlier in (1, options.commits)]
    for history in histories * options.runs:
        history.time_next()
    if not all(history.is_whole() for history in histories):
        raise SystemExit(f"A table in {options.folder / 'output'} has the wrong rows")
    shutil.rmtree(options.folder / "output")
    print(f"{options.runs} loads into each table, in turns, {machine()}. The results were checked.")
    print_table(
        ["Commits before", "Median ms", "19 in 20 within, ms", "Slowest ms"],
        [
            [h.timed.name, *(f"{1000 * s:.1f}" for s in np.percentile(h.timed.seconds, [50, 95, 100]))]
            for h in histories
        ],
    )


if __name__ == "__main__":
    main()
