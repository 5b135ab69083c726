"""peer_wide.py PACKAGE CASE FILES OUTPUT: a case of the wide benchmark, in the fastest form found for that package.

Prints the seconds that passed after the package was imported.
"""

import sys
import time
from collections.abc import Callable
from glob import glob
from importlib import import_module
from pathlib import Path
from typing import Any

from wide_cases import CASES, Case

TIMESTAMP_FORMAT = "%Y-%m-%d %H:%M:%S"
IMPORTS = {"pyiceberg": ["pyiceberg.catalog.sql", "pyiceberg.io.pyarrow", "pyarrow.dataset"]}


def types(case: Case, decimal: Callable[[int, int], Any], **plain: Any) -> dict[str, Any]:
    def convert(kind: str) -> Any:
        return plain[kind] if kind in plain else decimal(*map(int, kind.removeprefix("DECIMAL(")[:-1].split(",")))

    return {name: convert(kind) for name, kind in case.columns.items()}


def with_calve(case: Case, files: str, output: Path) -> None:
    import calve

    with calve.connect(output) as db:
        db.load(files, into=case.name, **case.load.python_options())


def with_duckdb(case: Case, files: str, output: Path) -> None:
    from peer_duckdb import write_partitioned

    source = "read_parquet($files)"
    if case.inferred:
        source = "read_csv($files)"
    elif case.is_text:
        quote = '"' if case.has_quotes else ""
        source = f"""read_csv($files, header=true, auto_detect=false, quote='{quote}', escape='{quote}',
                              ignore_errors={case.has_bad_rows}, columns={case.columns})"""
    if case.partition:
        query = f"SELECT *, {case.partition_in_duckdb} AS part FROM {source}"
        layout = "PARTITION_BY (part)" + (f", ORDER_BY ({case.cluster})" if case.cluster else "")
    else:
        query, layout = f"FROM {source}", "PER_THREAD_OUTPUT"
    write_partitioned(query, layout, {"files": files, "output": str(output)})


def polars_text(case: Case, files: str) -> Any:
    """Timestamps are parsed afterwards, with their format, which is several times as fast."""
    import polars as pl

    numbers = {"BIGINT": pl.Int64, "INT": pl.Int32, "DOUBLE": pl.Float64, "FLOAT": pl.Float32}
    schema = types(case, pl.Decimal, STRING=pl.String, TIMESTAMP=pl.String, DATE=pl.Date, BOOLEAN=pl.Boolean, **numbers)
    quote = '"' if case.has_quotes else None
    times = pl.col([name for name, kind in case.columns.items() if kind == "TIMESTAMP"])
    times = times.str.to_datetime(TIMESTAMP_FORMAT, time_unit="us", cache=False, strict=not case.has_bad_rows)
    if not case.has_bad_rows:
        return pl.scan_csv(files, quote_char=quote, schema=None if case.inferred else schema).with_columns(times)
    # It drops no rows itself. A bad or missing value is NULL, and a further column shows a field too many.
    lenient = {"ignore_errors": True, "has_header": False, "skip_rows": 1, "missing_columns": "insert"}
    rows = pl.scan_csv(files, quote_char=quote, schema=schema | {"more": pl.String}, **lenient).with_columns(times)
    return rows.filter(pl.col("more").is_null()).drop("more").drop_nulls(["sold_at", "quantity"])


def with_polars(case: Case, files: str, output: Path) -> None:
    import polars as pl

    from peer_polars import PARQUET, sink, write_split

    rows = polars_text(case, files) if case.is_text else pl.scan_parquet(files)
    if not case.partition:
        rows.sink_parquet(output / "0.parquet", mkdir=True, maintain_order=False, **PARQUET)
        return
    transform, name = case.partition
    column = pl.col(name)
    part = {"identity": column, "day": column.dt.date(), "month": column.dt.truncate("1mo")}[transform]
    if case.cluster or case.name == "partitions":
        write_split(rows, part, output, lambda some: some.sort(case.cluster) if case.cluster else some)
    else:
        sink(rows, output, part=part)


def with_chdb(case: Case, files: str, output: Path) -> None:
    from peer_chdb import write_partitioned

    plain = {"BIGINT": "Int64", "INT": "Int32", "DOUBLE": "Float64", "FLOAT": "Float32", "BOOLEAN": "Bool"}
    source, part = "file({files:String})", None
    if case.is_text and not case.inferred:
        kinds = types(case, "Decimal({},{})".format, STRING="String", TIMESTAMP="DateTime64(6)", DATE="Date32", **plain)
        columns = ", ".join(f"{name} Nullable({kind})" for name, kind in kinds.items())
        source = f"file({{files:String}}, CSVWithNames, '{columns}')"
    if case.partition:
        transform, name = case.partition
        part = {"identity": "", "day": "toYYYYMMDD", "month": "toYYYYMM"}[transform] + f"(assumeNotNull({name}))"
    settings = {"precise_float_parsing": 1, "input_format_allow_errors_ratio": int(case.has_bad_rows)}
    order = f" ORDER BY {case.cluster}" if case.cluster else ""
    write_partitioned(f"SELECT * FROM {source}{order}", part, files, str(output), **settings)


def arrow_text(case: Case, files: str) -> Any:
    import pyarrow as pa
    import pyarrow.compute as pc
    import pyarrow.csv
    import pyarrow.dataset

    plain = {"BIGINT": "int64", "INT": "int32", "DOUBLE": "double", "FLOAT": "float", "BOOLEAN": "bool"}
    schema = types(case, pa.decimal128, STRING="string", TIMESTAMP="timestamp[us]", DATE="date32", **plain)
    if case.inferred:  # it would infer seconds, which PyIceberg cannot partition by
        schema = {"sold_at": schema["sold_at"]}
    doubtful = {"sold_at": "string", "quantity": "string"} if case.has_bad_rows else {}  # it skips no bad values
    text = pyarrow.dataset.CsvFileFormat(
        pyarrow.csv.ParseOptions(
            newlines_in_values=case.has_line_breaks, invalid_row_handler=(lambda _: "skip") if doubtful else None
        ),
        convert_options=pyarrow.csv.ConvertOptions(
            column_types=schema | doubtful, null_values=[""], strings_can_be_null=True
        ),
    )
    rows = pyarrow.dataset.dataset(glob(files), format=text).to_table()
    if doubtful:
        rows = rows.set_column(1, "sold_at", pc.strptime(rows["sold_at"], TIMESTAMP_FORMAT, "us", error_is_null=True))
        rows = rows.filter(pc.and_(pc.is_valid(rows["sold_at"]), pc.ascii_is_decimal(rows["quantity"])))
        rows = rows.cast(pa.schema(schema))
    return rows


def with_pyiceberg(case: Case, files: str, output: Path) -> None:
    """It reads no files itself, so pyarrow does."""
    import pyarrow.parquet

    from peer_pyiceberg import create_table

    rows = arrow_text(case, files) if case.is_text else pyarrow.parquet.read_table(glob(files))
    table = create_table(output, case.name, rows.schema, [case.partition] if case.partition else [])
    table.append(rows.sort_by(case.cluster) if case.cluster else rows)


def main(package: str, case: str, files: str, output: str) -> None:
    for module in IMPORTS.get(package, [package]):
        import_module(module)
    start = time.perf_counter()
    globals()[f"with_{package}"](CASES[case], files, Path(output))
    print(time.perf_counter() - start)


if __name__ == "__main__":
    main(*sys.argv[1:])
