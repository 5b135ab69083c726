"""generate_wide.py CASE FOLDER [--rows N] [--seed S]: writes the input of a case of the wide benchmark.

Beside it goes the fingerprint of the good rows, taken before they were written, so that no parser has a part in it.
"""

import argparse
import json
import subprocess
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet
from numpy.random import Generator

import check
from generate import cents, hex_strings, labels, orders, sales, skewed
from wide_cases import CASES, Case

FILES = 8
TINY_FILE_ROWS = 100
WEEK_SECONDS = 7 * 86_400
LINEITEM_ROWS = 6_000_000  # at scale factor 1
LINEITEM_PARTS = 50
ALPHABETS = [
    "etaoinshrdlucmfwypvbgk",
    "eaoinsrltéüñçøåßłžş",
    "оеаинтсрвлкмдпуяыгзб",
    "αοιετσνηυρπκμλω",
    "اليمونرتبعدسفه",
    "".join(map(chr, range(0x4E00, 0x5600))),
    "".join(map(chr, range(0xAC00, 0xB000))),
]

Maker = Callable[[Generator, Generator, int, int], pa.Table]


def week(world: Generator, rng: Generator, count: int) -> np.ndarray:
    start = np.datetime64("2024-01-01", "s") + np.timedelta64(int(world.integers(0, 300)), "D")
    return np.asarray(start + rng.integers(0, WEEK_SECONDS, count).astype("m8[s]"))


def vocabulary(world: Generator, alphabet: str, size: int) -> list[str]:
    lengths = world.integers(2, 4 if len(alphabet) > 100 else 10, size)
    letters = "".join(np.array(list(alphabet))[skewed(world, lengths.sum(), len(alphabet))])
    return [letters[end - length : end] for end, length in zip(lengths.cumsum(), lengths, strict=True)]


def offsets(lengths: np.ndarray) -> np.ndarray:
    return np.concatenate([[0], lengths.cumsum()]).astype(np.int32)


def phrases(rng: Generator, words: pa.Array, lengths: np.ndarray) -> pa.Array:
    """Words by Zipf's law."""
    ranks = (len(words) ** rng.random(lengths.sum(), np.float32)).astype(np.int32) - 1
    return pc.binary_join(pa.ListArray.from_arrays(offsets(lengths), words.take(ranks)), " ")


def joined(*parts: pa.Array | np.ndarray | str) -> pa.Array:
    return pc.binary_join_element_wise(*(p if isinstance(p, str) else pc.cast(p, pa.string()) for p in parts), "")


def feature(world: Generator, rng: Generator, kind: str, count: int) -> pa.Array:
    size = int(10 ** world.uniform(0.5, 5))
    index = skewed(rng, count, size)
    match kind:
        case "INT":
            return pa.array(index)
        case "BIGINT":
            return pa.array(rng.integers(0, size * 100_000, count))
        case "DOUBLE":
            return pa.array(np.round(rng.normal(0, size**0.5, count), world.integers(1, 7)))
        case "BOOLEAN":
            return pa.array(rng.random(count) < world.random())
        case "DATE":
            return pa.array(np.datetime64("2024-01-01") - (index % 9_000).astype("m8[D]"))
        case "STRING":
            return pa.array(vocabulary(world, ALPHABETS[0], min(size, 2_000))).take(index % 2_000)
        case _:
            return cents(index * 7, 12)


def features(case: str, filled: float) -> Maker:
    def make(world: Generator, rng: Generator, first: int, count: int) -> pa.Table:
        columns = {"id": np.arange(first, first + count), "seen_at": week(world, rng, count)}
        for name, kind in list(CASES[case].columns.items())[2:]:
            present = rng.random(count, np.float32) < filled * (1 if filled > 0.5 else world.uniform(0, 2))
            values = feature(world, rng, kind, int(present.sum()))
            columns[name] = values.take(pa.array(present.cumsum() - 1, mask=~present))
        return pa.table(columns)

    return make


def tickets(world: Generator, rng: Generator, first: int, count: int) -> pa.Table:
    """Support tickets of about a kilobyte, some far longer, with commas, quotes and paragraphs."""
    words = vocabulary(world, ALPHABETS[0], 30_000)
    marks = world.choice(["{}", "{},", "{}.", "{}.\n", '"{}"'], len(words), p=[0.84, 0.07, 0.05, 0.03, 0.01])
    prose = pa.array([mark.format(word) for mark, word in zip(marks, words, strict=True)])
    return pa.table(
        {
            "id": np.arange(first, first + count),
            "opened_at": week(world, rng, count),
            "queue": labels("Support queue", 40).take(skewed(rng, count, 40)),
            "subject": phrases(rng, pa.array(words), rng.integers(2, 10, count)),
            "body": phrases(rng, prose, 1 + rng.lognormal(4.5, 0.9, count).astype(np.int64)),
        }
    )


def accounts(world: Generator, rng: Generator, first: int, count: int) -> pa.Table:
    """Names and addresses in seven scripts, with ids, mail addresses and URLs that do not repeat."""
    size = 5_000
    words = pa.array([word for alphabet in ALPHABETS for word in vocabulary(world, alphabet, size)])
    script = rng.integers(0, len(ALPHABETS), count) * size

    def word(start: np.ndarray | int = script) -> pa.Array:
        return words.take(start + skewed(rng, count, size))

    uuid = [part for width in (8, 4, 4, 4, 12) for part in (hex_strings(rng, count, width), "-")][:-1]
    return pa.table(
        {
            "id": joined(*uuid),
            "created_at": week(world, rng, count),
            "name": joined(word(), " ", word()),
            "email": joined(word(0), ".", word(0), rng.integers(0, 10_000, count), "@", word(0), ".example"),
            "address": joined(word(), " ", word(), " ", rng.integers(1, 400, count), " ", word()),
            "url": joined("https://example.com/", word(0), "/", word(), "?ref=", hex_strings(rng, count, 12)),
        }
    )


def trades(world: Generator, rng: Generator, first: int, count: int) -> pa.Table:
    """Doubles with all of their digits, some with exponents, and decimals that need more than 64 bits."""

    def decimals(whole_digits: int, precision: int, scale: int) -> pa.Array:
        whole = (10 ** rng.uniform(-1, whole_digits, count)).astype(np.int64)
        fraction = pc.utf8_lpad(joined(rng.integers(0, 10**scale, count)), scale, "0")
        return joined(whole, ".", fraction).cast(pa.decimal128(precision, scale))

    return pa.table(
        {
            "traded_at": week(world, rng, count),
            "price": np.round(rng.lognormal(world.uniform(3, 5), 1, count), 4),
            "delta": rng.uniform(-1, 1, count),
            "gamma": rng.lognormal(-12, 3, count),
            "volatility": rng.lognormal(-1, 0.5, count),
            "weight": rng.random(count, np.float32),
            "quantity": decimals(9, 38, 18),
            "notional": decimals(14, 28, 8),
            "fee": decimals(3, 20, 10),
        }
    )


def events(world: Generator, rng: Generator, first: int, count: int) -> pa.Table:
    """A web shop's events: structs in structs, a list of strings, a list of structs and a map."""

    def label(prefix: str, size: int, count: int = count) -> pa.Array:
        return labels(prefix, size).take(skewed(rng, count, size))

    def struct(missing: float, **members: pa.Array | np.ndarray) -> pa.Array:
        absent = pa.array(rng.random(len(next(iter(members.values())))) < missing)
        return pa.StructArray.from_arrays(list(members.values()), list(members), mask=absent)

    sent_at = week(world, rng, count)
    prices = world.integers(19, 9_999, int(world.integers(30_000, 50_000)))
    tags, items, pairs = (offsets(skewed(rng, count, most)) for most in (10, 12, 9))
    sku = skewed(rng, items[-1], len(prices)).astype(np.int32)
    quantity = 1 + skewed(rng, len(sku), 6).astype(np.int32)
    keys = labels("property", 9).take(np.arange(pairs[-1]) - np.repeat(pairs[:-1], np.diff(pairs)))
    lat, lon = (np.round(rng.uniform(-limit, limit, count), 4) for limit in (60, 180))
    place = struct(0.2, country=label("country", 60), lat=lat, lon=lon)
    return pa.table(
        {
            "id": np.arange(first, first + count),
            "sent_at": sent_at.astype("M8[us]"),
            "visitor": struct(0.05, id=rng.integers(1, 5_000_000, count), agent=label("Browser", 300), place=place),
            "tags": pa.ListArray.from_arrays(tags, label("tag", 2_000, tags[-1])),
            "items": pa.ListArray.from_arrays(
                items, struct(0, sku=sku, quantity=quantity, price=cents(prices[sku], 12))
            ),
            "properties": pa.MapArray.from_arrays(pairs, keys, label("value", 10_000, pairs[-1])),
        }
    )


def with_column(table: pa.Table, name: str, values: np.ndarray) -> pa.Table:
    return table.set_column(table.column_names.index(name), name, pa.array(values))


def sales_in_order(rows: int) -> Maker:
    def make(world: Generator, rng: Generator, first: int, count: int) -> pa.Table:
        table = sales(world, rng, first, count)
        seconds = np.sort((first + rng.random(count) * count) / rows * 30 * 86_400).astype("m8[s]")
        return with_column(table, "sold_at", week(world, world, 1) + seconds)

    return make


def sales_of_many_stores(world: Generator, rng: Generator, first: int, count: int) -> pa.Table:
    return with_column(sales(world, rng, first, count), "store_id", rng.integers(0, 10_000, count))


def sales_with_latecomers(world: Generator, rng: Generator, first: int, count: int) -> pa.Table:
    """Nine rows in ten are of one day."""
    table = sales(world, rng, first, count)
    day = week(world, world, 1).astype("M8[D]") - (rng.integers(1, 30, count) * (rng.random(count) < 0.1))
    return with_column(table, "sold_at", day + rng.integers(0, 86_400, count).astype("m8[s]"))


def as_text(table: pa.Table, header: bool = True) -> str:
    return str(pl.DataFrame(table).write_csv(include_header=header, datetime_format="%Y-%m-%d %H:%M:%S"))


def write_with_bad_rows(table: pa.Table, path: Path, rng: Generator) -> pa.Table:
    """A word for a number, a day that does not exist, a line cut short, or a stray comma. Gives the good rows."""
    faults: list[Callable[[list[str]], list[str]]] = [
        lambda fields: [*fields[:5], "n/a", *fields[6:]],
        lambda fields: [fields[0], "2024-13-45 00:00:00", *fields[2:]],
        lambda fields: fields[:4],
        lambda fields: [*fields, " large"],
    ]
    lines = as_text(table).split("\n")
    bad = rng.random(len(table)) < 0.01
    for row in np.flatnonzero(bad):
        lines[row + 1] = ",".join(faults[row % len(faults)](lines[row + 1].split(",")))
    path.write_text("\n".join(lines))
    return table.filter(~bad)


def write_lineitem(case: Case, folder: Path, rows: int, seed: int) -> Iterator[pa.Table]:
    """TPC-H has no seed, so the seed picks a part of a larger table."""
    size = [f"--scale-factor={rows / LINEITEM_ROWS * LINEITEM_PARTS}", f"--parts={LINEITEM_PARTS}"]
    program, path = Path(sys.executable).with_name("tpchgen-cli"), folder / "lineitem.csv"
    with path.open("wb") as file:
        part = f"--part={1 + seed % LINEITEM_PARTS}"
        subprocess.run([program, "csv", "--tables=lineitem", "--stdout", *size, part], stdout=file, check=True)
    types = {name: pa.decimal128(15, 2) for name, kind in case.columns.items() if kind.startswith("DECIMAL")}
    yield pyarrow.csv.read_csv(path, convert_options=pyarrow.csv.ConvertOptions(column_types=types))


def write(case: Case, folder: Path, rows: int, seed: int) -> Iterator[pa.Table]:
    """Gives the good rows as it goes."""
    makers: dict[str, Maker] = {
        "columns": features("columns", 0.97),
        "quoted": tickets,
        "strings": accounts,
        "numbers": trades,
        "nulls": features("nulls", 0.05),
        "nested": events,
        "sorted": sales_in_order(rows),
        "huge_group": orders,
        "partitions": sales_of_many_stores,
        "skewed": sales_with_latecomers,
        "clustered": orders,
    }
    make = makers.get(case.name, sales)
    step = rows if case.name in ("huge_group", "hundred") else -(-rows // FILES)
    for number, first in enumerate(range(0, rows, step)):
        world, rng = np.random.default_rng(seed), np.random.default_rng([seed, number + 1])
        table = make(world, rng, first, min(step, rows - first))
        path = folder / case.pattern.replace("*", f"data_{number:03}")
        if not case.is_text:
            pyarrow.parquet.write_table(table, path, len(table), compression="snappy")
        elif case.has_bad_rows:
            table = write_with_bad_rows(table, path, rng)
        elif case.name == "tiny_files":
            header, *lines = as_text(table).splitlines(keepends=True)
            for at in range(0, len(lines), TINY_FILE_ROWS):
                path.with_stem(f"{path.stem}_{at:07}").write_text(header + "".join(lines[at : at + TINY_FILE_ROWS]))
        elif case.name == "huge_file":
            with path.with_stem("data").open("a") as file:
                file.write(as_text(table, header=number == 0))
        else:
            path.write_text(as_text(table), "utf-8")
        yield table


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("case", choices=CASES)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--rows", type=int)
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    case = CASES[args.case]
    args.folder.mkdir(parents=True)
    tables = (write_lineitem if case.name == "lineitem" else write)(
        case, args.folder, args.rows or case.rows, args.seed
    )
    (args.folder / "expected.json").write_text(json.dumps(check.fingerprint(tables, check.typed(case.columns))))


if __name__ == "__main__":
    main()
