"""Runs the orders load from bucket to bucket in Calve, DuckDB and Polars, and in Calve with added latency."""

import argparse
import os
import shutil
import sys
import tempfile
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pyarrow.compute as pc
import pyarrow.dataset as ds
import pyarrow.fs
from pyiceberg.catalog.sql import SqlCatalog

from run import HERE, MB, Contender, generate, parse_options, print_setting, print_table, ratio, time_once
from workloads import WORKLOADS

sys.path.append(str(HERE.parent / "tests"))
from support import servers
from support.proxy import Proxy

LOAD = WORKLOADS["orders"]


def totals(files: list[str], filesystem: Any = None) -> tuple[int, ...]:
    rows = ds.dataset(files, filesystem=filesystem).to_table(["order_id", "customer_id", "note"])
    return len(rows), pc.sum(rows["order_id"]).as_py(), pc.sum(rows["customer_id"]).as_py(), rows["note"].null_count


def examine(c: Contender, bucket: Any, folder: str, warehouse: Path, expected: tuple[int, ...]) -> None:
    store = bucket.store
    files = [f"{bucket.name}/{key}" for key in bucket.keys(f"{folder}/") if key.endswith(".parquet")]
    if c.is_calve:
        catalog = SqlCatalog("calve", uri=f"sqlite:///{warehouse}/catalog.db", **store.pyiceberg_properties())
        files = [t.file.file_path.removeprefix("s3://") for t in catalog.load_table("main.orders").scan().plan_files()]
    s3 = pyarrow.fs.S3FileSystem(
        access_key=servers.KEY_ID, secret_key=servers.SECRET, region=servers.REGION, endpoint_override=store.url
    )
    if totals(files, s3) != expected:
        raise SystemExit(f"{c.name} gave wrong rows")
    c.file_count = len(files)


def race(store: Any, source: Path, scratch: Path, options: argparse.Namespace) -> list[Contender]:
    inputs, outputs, warehouse = store.new_bucket(), store.new_bucket(), scratch / "warehouse"
    files = sorted(source.glob(LOAD.pattern))
    for path in files:
        inputs.put(path.name, path)
    expected, pattern = totals([str(path) for path in files]), f"{inputs.uri}/{LOAD.pattern}"
    calve = [
        str(options.calve),
        "load",
        pattern,
        *LOAD.calve_arguments(source)[2:],
        f"--warehouse={warehouse}",
        "--location",
    ]
    with Proxy(store.url) as near, Proxy(store.url, options.latency_ms / 1000) as far:
        entrants = [
            (Contender("Calve", calve, True), store.url),
            (Contender("Calve through the proxy", calve, True), near.url),
            (Contender(f"Calve, {options.latency_ms} ms added", calve, True), far.url),
        ]
        for peer in [] if options.no_peers else ["DuckDB", "Polars"]:
            command = [sys.executable, str(HERE / "peer_buckets.py"), peer, pattern]
            entrants.append((Contender(f"{peer} {version(peer)}", command, False), store.url))
        for turn in range(options.runs):
            for number, (c, url) in enumerate(entrants[:: -1 if turn % 2 else 1]):
                folder, command = f"{turn}-{number}", c.command
                os.environ.update(store.env(url))
                shutil.rmtree(warehouse, ignore_errors=True)
                c.command = [*command, f"{outputs.uri}/{folder}"]
                time_once(c)
                c.command = command
                print(f"{c.name}: {c.seconds[-1]:.2f} s", file=sys.stderr)
                if turn == options.runs - 1:
                    examine(c, outputs, folder, warehouse, expected)
    return [c for c, _ in entrants]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    parser.add_argument("--latency-ms", type=int, default=20, help="added to each request")
    parser.add_argument("--no-peers", action="store_true", help="time Calve alone")
    options = parse_options(parser)
    if not servers.WEED.exists():
        raise SystemExit("This needs SeaweedFS: install micromamba, or name a `weed` program in CALVE_WEED")
    servers.isolate_from_aws()
    source = generate(LOAD, options)
    with tempfile.TemporaryDirectory(dir=options.folder) as scratch, servers.seaweedfs(Path(scratch)) as store:
        entrants = race(store, source, Path(scratch), options)
    calve, near, far, *peers = entrants
    peer = min(peers, key=lambda c: c.time, default=None)
    print_setting(options)
    print_table(
        ["Faster peer", "Calve's speed", "Slower with latency"],
        [[peer.name if peer else "-", ratio(peer, calve, lambda c: c.time), f"{far.time / near.time - 1:.0%}"]],
    )
    print_table(
        ["Program", "Seconds", "Range", "Peak MB", "Files"],
        [
            [
                c.name,
                f"{c.time:.2f}",
                f"{min(c.seconds):.2f} to {max(c.seconds):.2f}",
                f"{max(c.peak_bytes) / MB:.0f}",
                str(c.file_count),
            ]
            for c in entrants
        ],
    )


if __name__ == "__main__":
    main()
