"""Memory follows the budget, not the size of the input or the number of partitions."""

import shutil

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.orc
import pyarrow.parquet as pq
import pytest

from support import avro
from support.paths import is_sanitized

pytestmark = pytest.mark.slow

PEAK_LIMIT_BYTES = 320_000_000
COLUMNS = "id BIGINT, key BIGINT, part INT, amount DOUBLE, note STRING"
ROWS_PER_FILE = 1_000_000
LETTERS = b"abcdefghijklmnop"


@pytest.fixture
def load_within_budget(warehouse, write, tmp_path):
    """Writes at least that many bytes of CSV, loads them within the limits, and checks that each id arrived once."""

    def load(size, **options):
        rng = np.random.default_rng(5)
        template, files = csv_template(rng), 0
        while files * len(template) < size:
            shuffled = bytes.maketrans(LETTERS, bytes(rng.permutation(list(LETTERS)).tolist()))
            source = write(f"{files}.csv", template.replace(b"@@", b"%02d" % files).translate(shuffled))
            files += 1
        limits = ["time", "--format=%M", f"--output={tmp_path}/peak", "prlimit", "--nofile=1024"]
        warehouse.load(source.parent, columns=COLUMNS, no_header=True, memory="256MB", wrapper=limits, **options)
        peak_bytes = int((tmp_path / "peak").read_text()) * 1024
        print(f"peak RSS: {peak_bytes / 1e6:.0f} MB")
        assert peak_bytes < PEAK_LIMIT_BYTES
        ids = np.concatenate([column_of(path, "id") for path in warehouse.data_files()])
        assert np.array_equal(np.sort(ids), (np.arange(1, ROWS_PER_FILE + 1)[:, None] * 100 + np.arange(files)).ravel())
        assert warehouse.stray_files() == set()

    yield load
    shutil.rmtree(tmp_path)  # gigabytes, so not kept even after a failure


def csv_template(rng):
    """Rows whose id and key end in @@, where each file puts its number, and whose notes each file scrambles."""
    count = ROWS_PER_FILE
    letters = np.frombuffer(LETTERS, np.uint8)[rng.integers(0, len(LETTERS), count * 100, np.uint8)]
    notes = pa.Array.from_buffers(pa.binary(100), count, [None, pa.py_buffer(letters)]).cast(pa.string())
    ids, keys = ([f"{n}@@" for n in numbers] for numbers in (range(1, count + 1), rng.integers(1, 10**12, count)))
    rows = pa.table(
        [ids, keys, rng.integers(0, 10_000, count), rng.integers(0, 10**6, count) / 100, notes], list("abcde")
    )
    sink = pa.BufferOutputStream()
    pyarrow.csv.write_csv(rows, sink, pyarrow.csv.WriteOptions(include_header=False, quoting_style="none"))
    return sink.getvalue().to_pybytes()


def column_of(path, name):
    return pq.ParquetFile(path).read([name])[name].to_numpy()


def test_a_clustered_load_of_five_gigabytes(warehouse, load_within_budget):
    load_within_budget(5 * 2**30, cluster_by="key")
    keys = np.concatenate(sorted((column_of(path, "key") for path in warehouse.data_files()), key=lambda k: k[0]))
    assert (keys[:-1] <= keys[1:]).all()


def test_a_load_into_ten_thousand_partitions(warehouse, load_within_budget):
    load_within_budget(2**29, partition_by="part")
    parts = [np.unique(column_of(path, "part")).tolist() for path in warehouse.data_files()]
    assert sorted(parts) == [[n] for n in range(10_000)]


def test_tiny_files_of_coded_strings_stay_near_the_least_limit(warehouse, write, tmp_path):
    strings = pa.DictionaryArray.from_arrays(np.arange(2000, dtype=np.int32) % 2, ["a" * 1000, "b" * 1000])
    rows, measure = (
        pa.table({f"c{n}": strings for n in range(30)}),
        ["time", "--format=%M", f"--output={tmp_path}/peak"],
    )
    sources = [write(f"{n:02}.parquet", rows, store_schema=False, write_statistics=False) for n in range(12)]
    assert warehouse.load(*sources, memory="32MB", threads=1, wrapper=measure)["rows_loaded"] == 12 * len(rows)
    assert is_sanitized() or int((tmp_path / "peak").read_text()) < 80 * 1024


def long_dictionary_entries(rng):
    entries = pa.array([letter * 200_000 for letter in "abc"])
    return pa.table({"s": pa.DictionaryArray.from_arrays(rng.integers(0, 3, 2000, np.int32), entries)}), {}


def one_long_key_among_short_ones(rng):
    return pa.table({"s": [str(n) for n in rng.integers(0, 9999, 30_000)] + ["y" * 1000] * 150_000}), {
        "cluster_by": "s"
    }


def thousands_of_columns(rng):
    return pa.table({f"c{n}": rng.integers(0, 1000, 3000) for n in range(2000)}), {}


def many_small_spills(rng):
    return pa.table({"id": np.arange(6_000_000), "part": rng.integers(0, 6000, 6_000_000)}), {"partition_by": "part"}


@pytest.mark.parametrize(
    "make", [long_dictionary_entries, one_long_key_among_short_ones, thousands_of_columns, many_small_spills]
)
def test_awkward_input_stays_near_the_least_limit(warehouse, write, tmp_path, make):
    rows, options = make(np.random.default_rng(2))
    source, measure = write("a.parquet", rows, store_schema=False), ["time", "--format=%M", f"--output={tmp_path}/peak"]
    assert warehouse.load(source, memory="32MB", wrapper=measure, **options)["rows_loaded"] == len(rows)
    assert is_sanitized() or int((tmp_path / "peak").read_text()) < 80 * 1024
    if "id" in rows.column_names:
        ids = np.concatenate([column_of(path, "id") for path in warehouse.data_files()])
        assert np.array_equal(np.sort(ids), rows["id"].to_numpy())


@pytest.mark.parametrize("kind", ["avro", "orc", "orc with a dictionary"])
def test_long_values_after_short_ones_stay_near_the_least_limit(warehouse, write, tmp_path, kind):
    """The first rows say nothing of the size of the later ones."""
    values = [["a"]] * 20_000 + [[f"{n % 3}" * 50_000] * 2 for n in range(3000)]
    source, measure = write("a", b""), ["time", "--format=%M", f"--output={tmp_path}/peak"]
    if kind == "avro":
        rows = ({"texts": texts} for texts in values)
        source.write_bytes(avro.written(avro.record(texts=avro.array("string")), rows, codec="zstandard"))
    else:
        options = {"compression": "zstd", "dictionary_key_size_threshold": float(kind != "orc")}
        pyarrow.orc.write_table(pa.table({"texts": values}), source, **options)
    assert warehouse.load(source, memory="32MB", wrapper=measure)["rows_loaded"] == len(values)
    assert is_sanitized() or int((tmp_path / "peak").read_text()) < 80 * 1024


@pytest.mark.parametrize("codec", ["null", "zstandard", "snappy", "lz4"])
def test_an_avro_file_of_one_block_stays_near_the_least_limit(warehouse, write, tmp_path, codec):
    rows = ({"text": f"{n**5:x}".ljust(1000)} for n in range(120_000))
    source = write("a.avro", avro.written(avro.record(text="string"), rows, codec=codec, sync_interval=2**30))
    measure = ["time", "--format=%M", f"--output={tmp_path}/peak"]
    assert warehouse.load(source, memory="32MB", wrapper=measure)["rows_loaded"] == 120_000
    assert is_sanitized() or int((tmp_path / "peak").read_text()) < 80 * 1024
