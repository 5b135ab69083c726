"""Seeded random tables go in under random settings and come back the same."""

import os

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pytest

from support.compare import assert_same_by_id
from support.layout import is_spill_file

CPU_LEVELS = ["portable", "avx2", "avx512"]  # a level that the processor lacks runs as the best that it has
PIECES = ["a", "b", "word", " ", ",", '"', "\n", "\r\n", "ä", "語", "😀", "0", "\\", "a longer run of plain text"]
DAY_US = 86_400_000_000


def integers(rng, count, bits):
    """Of every length, with both signs."""
    return rng.integers(-(2 ** (bits - 1)), 2 ** (bits - 1), count) >> rng.integers(0, bits, count)


def decimals(rng, count, precision, scale):
    digits = rng.integers(1, precision + 1, count).tolist()
    values = [(int.from_bytes(rng.bytes(16)) % 10**n) * (-1) ** n for n in digits]
    data = b"".join(value.to_bytes(16, "little", signed=True) for value in values)
    return pa.Array.from_buffers(pa.decimal128(precision, scale), count, [None, pa.py_buffer(data)])


def strings(rng, count):
    picks = rng.integers(0, len(PIECES), (count, 12)).tolist()
    return pa.array(["".join(PIECES[p] for p in row[1 : row[0]]) for row in picks])


def moments(rng, count):
    unit = rng.choice([1, 1000, 1_000_000])
    return rng.integers(-40_000 * DAY_US, 40_000 * DAY_US, count) // unit * unit


MAKERS = {
    "BOOLEAN": lambda rng, n: pa.array(rng.random(n) < 0.5),
    "INT": lambda rng, n: pa.array(integers(rng, n, 32), pa.int32()),
    "BIGINT": lambda rng, n: pa.array(integers(rng, n, 64)),
    "FLOAT": lambda rng, n: pa.array((rng.normal(size=n) * 10.0 ** rng.integers(-30, 30, n)).astype(np.float32)),
    "DOUBLE": lambda rng, n: pa.array(rng.normal(size=n) * 10.0 ** rng.integers(-300, 300, n)),
    "DECIMAL(9,2)": lambda rng, n: decimals(rng, n, 9, 2),
    "DECIMAL(18,6)": lambda rng, n: decimals(rng, n, 18, 6),
    "DECIMAL(38,4)": lambda rng, n: decimals(rng, n, 38, 4),
    "DATE": lambda rng, n: pa.array(rng.integers(-700_000, 2_900_000, n, np.int32), pa.date32()),
    "TIME": lambda rng, n: pa.array(rng.integers(0, DAY_US, n), pa.time64("us")),
    "TIMESTAMP": lambda rng, n: pa.array(moments(rng, n), pa.timestamp("us")),
    "TIMESTAMP WITH TIME ZONE": lambda rng, n: pa.array(moments(rng, n), pa.timestamp("us", "UTC")),
    "STRING": strings,
}
KINDS = [*MAKERS, "STRING"]
UNHASHABLE = {"BOOLEAN", "FLOAT", "DOUBLE"}


def random_column(rng, kind, count):
    """Few or many distinct values, shuffled or in runs, with no, some or only NULLs."""
    values = MAKERS[kind](rng, int(rng.choice([1, 5, 300, 8000])))
    picks = rng.integers(0, len(values), count)
    nulls = rng.random(count) < rng.choice([0, 0.01, 0.5, 1], p=[0.4, 0.3, 0.25, 0.05])
    return values.take(pa.array(np.sort(picks) if rng.random() < 0.3 else picks, mask=nulls))


def write_part(rng, write, name, rows, form):
    if form == "csv":
        sink = pa.BufferOutputStream()
        pyarrow.csv.write_csv(rows, sink)
        return write(f"{name}.csv", sink.getvalue().to_pybytes())
    return write(
        f"{name}.parquet",
        rows,
        compression=str(rng.choice(["none", "snappy", "zstd", "lz4"])),
        use_dictionary=bool(rng.integers(2)),
        dictionary_pagesize_limit=int(rng.choice([1000, 1 << 20])),
        data_page_version=str(rng.choice(["1.0", "2.0"])),
        data_page_size=int(rng.choice([500, 1 << 20])),
        row_group_size=max(1, len(rows) // int(rng.integers(1, 5))),
        store_decimal_as_integer=bool(rng.integers(2)),
    )


def round_trip(warehouse, write, rng, form, count, **options):
    kinds = {f"c{n}": str(kind) for n, kind in enumerate(rng.permutation(KINDS))}
    rows = pa.table({"id": np.arange(count)} | {name: random_column(rng, kind, count) for name, kind in kinds.items()})
    cut = int(rng.integers(0, count + 1))
    sources = [write_part(rng, write, name, part, form) for name, part in [("a", rows[:cut]), ("b", rows[cut:])]]
    hashable = [name for name, kind in kinds.items() if kind not in UNHASHABLE]
    buckets = [f"bucket({rng.integers(2, 8)}, {name})" for name in hashable[: rng.integers(0, 3)]]
    chosen = {
        "columns": ", ".join(f"{name} {kind}" for name, kind in ({"id": "BIGINT"} | kinds).items()),
        "partition_by": ", ".join(buckets) or None,
        "cluster_by": ", ".join(rng.choice(list(kinds), rng.integers(0, 4), replace=False)) or None,
        "threads": rng.integers(1, 5),
    }
    print(chosen | options)
    assert warehouse.load(*sources, **chosen | options)["rows_loaded"] == count
    assert_same_by_id(warehouse.read(), rows)
    assert warehouse.stray_files() == set()


@pytest.mark.parametrize("form", ["csv", "parquet"])
@pytest.mark.parametrize("level", CPU_LEVELS)
@pytest.mark.parametrize("count", [1, 65, 3000, pytest.param(70_000, marks=pytest.mark.threads)])
def test_at_each_cpu_level(warehouse, write, form, level, count):
    rng = np.random.default_rng([count, CPU_LEVELS.index(level), len(form)])
    round_trip(warehouse, write, rng, form, count, env={"CALVE_CPU": level})


@pytest.mark.threads
@pytest.mark.parametrize("form", ["csv", "parquet"])
@pytest.mark.parametrize("cluster_by", [None, "c1", "c2, c3"])
def test_with_so_little_memory_that_rows_spill(warehouse, write, faults, form, cluster_by):
    rng = np.random.default_rng([len(cluster_by or ""), len(form)])
    options = {"memory": "32MB", "threads": 2, "partition_by": "bucket(50, id)", "cluster_by": cluster_by}
    round_trip(warehouse, write, rng, form, 400_000, **options, env=faults.env())
    assert len(warehouse.data_files()) == 50
    if cluster_by:
        assert any(call == "write" and is_spill_file(path) for call, path in faults.calls())


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(int(os.environ.get("ROUND_TRIP_SEEDS", 20))))
def test_with_everything_random(warehouse, write, seed):
    rng = np.random.default_rng(seed)
    options = {
        "env": {"CALVE_CPU": str(rng.choice(CPU_LEVELS))},
        "memory": rng.choice(["32MB", "64MB", "1GB"]),
        "target_file_size": rng.choice(["1MB", None]),
    }
    round_trip(warehouse, write, rng, rng.choice(["csv", "parquet"]), int(10 ** rng.uniform(2, 5.6)), **options)
