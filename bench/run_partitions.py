"""Times exchanges in a table of many populated partitions, and a loop that adds a year of hourly partitions."""

import argparse
import os
import resource
import shutil
import subprocess
import time
from statistics import median

from check import bytes_under
from run import MB, parse_options, print_setting, print_table

PARTITIONS = 10_000
HOURS_IN_A_YEAR = 8760
SMALL_ROWS = 1000
START = "timestamp '2024-01-01 00:00:00'"
CREATE = f"""create table t (id number(18), seen timestamp(3), store number(5), amount number(12,2), note varchar2(40))
  partition by range (seen) (partition p0 values less than ({START}));\n"""


def add_hours(count: int) -> str:
    return f"""declare
      t timestamp(3) := {START};
    begin
      for n in 1 .. {count} loop
        t := t + interval '1' hour;
        execute immediate 'alter table t add partition p' || n ||
          ' values less than (timestamp ''' || to_char(t, 'YYYY-MM-DD HH24:MI:SS') || ''')';
      end loop;
    end;\n/\n"""


def insert(table: str, hour: str, rows: int) -> str:
    return f"""insert into {table} select level, {START} + numtodsinterval({hour}, 'hour'), mod(level, 500),
      mod(level, 9999) / 100, 'note' from dual connect by level <= {rows};\n"""


def sql(text: str, options: argparse.Namespace) -> tuple[float, list[str]]:
    """The seconds that the whole command took, and the lines that it printed."""
    command = [str(options.calve), "sql", "--warehouse", str(options.output), "--output=csv"]
    began = time.perf_counter()
    result = subprocess.run(command, input=text, text=True, check=True, capture_output=True)
    return time.perf_counter() - began, result.stdout.splitlines()


def require_count(source: str, count: int, options: argparse.Namespace) -> None:
    if sql(f"select count(*) from {source};", options)[1][1:] != [str(count)]:
        raise SystemExit(f"Wrong result: {source} does not have {count} rows")


def time_exchanges(options: argparse.Namespace) -> list[list[str]]:
    shutil.rmtree(options.output, ignore_errors=True)
    sql(CREATE + add_hours(PARTITIONS) + insert("t", f"mod(level, {PARTITIONS})", 10 * PARTITIONS), options)
    report, swaps = [], 2 * options.runs + 1
    for hour, rows in ((5000, SMALL_ROWS), (8000, options.rows)):
        sql("drop table if exists s; create table s for exchange with table t;" + insert("s", str(hour), rows), options)
        os.sync()
        seconds = [sql(f"alter table t exchange partition p{hour + 1} with table s;", options)[0] for _ in range(swaps)]
        require_count(f"t partition (p{hour + 1})", rows, options)
        report.append([f"{rows:,}", f"{1000 * median(seconds):.0f}", f"{1000 * max(seconds):.0f}"])
    return report


def time_additions(options: argparse.Namespace) -> list[str]:
    shutil.rmtree(options.output, ignore_errors=True)
    blocks_before = resource.getrusage(resource.RUSAGE_CHILDREN).ru_oublock
    seconds, _ = sql(CREATE + add_hours(HOURS_IN_A_YEAR), options)
    written = 512 * (resource.getrusage(resource.RUSAGE_CHILDREN).ru_oublock - blocks_before)
    require_count("user_tab_partitions", HOURS_IN_A_YEAR + 1, options)
    return [f"{HOURS_IN_A_YEAR:,}", f"{seconds:.2f}", f"{written / MB:.2f}", f"{bytes_under(options.output) / MB:.2f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    options = parse_options(parser)
    options.output = options.folder / "output"
    additions, exchanges = time_additions(options), time_exchanges(options)
    shutil.rmtree(options.output)
    print_setting(options)
    print_table([f"Rows exchanged among {PARTITIONS:,} partitions", "Median ms", "Slowest ms"], exchanges)
    print_table(["Partitions added", "Seconds", "MB written", "MB left"], [additions])


if __name__ == "__main__":
    main()
