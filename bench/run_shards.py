"""Loads the sales rows into PostgreSQL shards, in one pass by Calve and in three ways by psql, and checks each."""

import argparse
import shutil
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from run import Contender, generate, parse_options, print_setting, print_table, ratio
from servers import postgres
from workloads import SALES_COLUMNS, WORKLOADS, declare

SALES = WORKLOADS["sales"]
WAYS = {
    "calve": "Calve, one pass",
    "filter": "Each shard reads all files, with `COPY ... WHERE`",
    "text": "`\\copy` of text split beforehand",
    "binary": "`\\copy` of binary files made beforehand",
}
FORMATS = {"text": "(DELIMITER '|', NULL '')", "binary": "(FORMAT binary)"}
# No checkpoint or vacuum falls into a run. Everything is logged and synced.
SETTINGS = {"max_prepared_transactions": 10, "max_wal_size": "20GB", "checkpoint_timeout": "1h", "autovacuum": "off"}
TOTALS = """SELECT count(*), sum(line_id), sum(line_id # customer_id), sum(store_id + product_id + quantity),
    sum(amount), sum(timestamp_hash(sold_at)), sum(hashtext(tender)), sum(hashtext(description)) FROM main.sales"""


class Race:
    def __init__(
        self, options: argparse.Namespace, servers: list[postgres.Postgres], folder: Path, source: Path
    ) -> None:
        self.options, self.servers, self.folder = options, servers, folder
        self.files = [shutil.copy(path, folder) for path in sorted(source.iterdir())]  # where the servers may read
        self.expected: list[int] | None = None
        shards = [f"CREATE SHARD s{n} CONNECT TO '{server.url()}';" for n, server in enumerate(servers)]
        table = f"CREATE SHARDED ICEBERG TABLE sales ({declare(SALES_COLUMNS)}) PARTITION BY CONSISTENT HASH (line_id)"
        subprocess.run(self.calve("sql", "--quiet"), input="\n".join([*shards, table]), text=True, check=True)

    def calve(self, *words: str) -> list[str]:
        return [str(self.options.calve), *words, "--warehouse", str(self.folder / "warehouse")]

    def psql(self, n: int, *statements: str) -> list[str]:
        words = [word for statement in statements for word in ("-c", statement)]
        return [str(postgres.program("psql")), "-Xq1", "-v", "ON_ERROR_STOP=1", *words, self.servers[n].url()]

    def commands(self, way: str) -> list[list[str]]:
        shards = range(len(self.servers))
        if way == "calve":
            return [self.calve("load", SALES.files(self.folder), "--into=sales", "--delimiter=|", "--no-header")]
        if way == "filter":
            copy = f"COPY main.sales FROM '{{}}' {FORMATS['text']} WHERE abs(hashint8(line_id) % {len(shards)}) = {{}}"
            return [self.psql(n, *(copy.format(file, n) for file in self.files)) for n in shards]
        return [self.psql(n, f"\\copy main.sales FROM '{self.folder}/{n}.{way}' {FORMATS[way]}") for n in shards]

    def on_all(self, text: str) -> list[list[list[str]]]:
        with ThreadPoolExecutor() as pool:
            return list(pool.map(lambda server: server.run(text), self.servers))

    def time(self, way: str) -> float:
        subprocess.run(self.calve("sql", "--quiet", "TRUNCATE TABLE sales"), check=True)
        self.on_all("CHECKPOINT")
        start = time.perf_counter()
        run_together(self.commands(way))
        seconds = time.perf_counter() - start
        rows = [answer[0] for answer in self.on_all(TOTALS)]
        totals = [sum(int(value.replace(".", "") or 0) for value in column) for column in zip(*rows, strict=True)]
        self.expected = self.expected or totals
        if totals != self.expected or totals[0] != self.options.rows:
            raise SystemExit(f"{WAYS[way]} gave {totals}, not {self.expected}")
        print(f"{WAYS[way]}: {seconds:.2f} s", file=sys.stderr)
        return seconds

    def split(self) -> None:
        """Has each shard write out what it holds."""
        copies = [f"\\copy main.sales TO '{self.folder}/{{}}.{way}' {how}" for way, how in FORMATS.items()]
        run_together([self.psql(n, *(copy.format(n) for copy in copies)) for n in range(len(self.servers))])


def run_together(commands: list[list[str]]) -> None:
    for process in [subprocess.Popen(command, stdout=subprocess.DEVNULL) for command in commands]:
        if process.wait():
            raise SystemExit("A load failed.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    parser.add_argument("--shards", type=int, default=4, help="servers to start")
    parser.add_argument("--ways", nargs="*", choices=list(WAYS)[1:], default=list(WAYS)[1:], help="beside Calve")
    parser.add_argument("--prepare", action="store_true", help="only write the input")
    options = parse_options(parser)
    source = generate(SALES, options)
    if options.prepare:
        return
    entrants = {way: Contender(WAYS[way], [], way == "calve") for way in ["calve", *options.ways]}
    with postgres.serve(options.shards, loopback=True, **SETTINGS) as servers, tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        race = Race(options, servers, Path(folder), source)
        race.time("calve")  # not counted: the servers create their log files
        race.split()
        for turn in range(options.runs):
            for way in reversed(entrants) if turn % 2 else entrants:
                entrants[way].seconds.append(race.time(way))
        version = servers[0].run("SHOW server_version")[0][0].split()[0]
    print_setting(options)
    print(f"{options.shards} servers of PostgreSQL {version}, on the same cores.")
    print_table(
        ["Way", "Seconds", "Range", "Its time over Calve's"],
        [
            [
                c.name,
                f"{c.time:.2f}",
                f"{min(c.seconds):.2f} to {max(c.seconds):.2f}",
                ratio(c, entrants["calve"], lambda c: c.time),
            ]
            for c in entrants.values()
        ],
    )


if __name__ == "__main__":
    main()
