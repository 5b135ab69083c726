"""The options and reports of calve.h, for type checkers. scripts/python_types.py writes this file."""

import os
from collections.abc import Sequence
from types import SimpleNamespace
from typing import Literal, TypedDict

Text = str | os.PathLike[str] | Sequence[str]


class Record(SimpleNamespace):
    """vars() gives one as a dictionary."""


class Progress(Record):
    bytes_total: int
    bytes_read: int
    rows_read: int
    rows_written: int


class Options(TypedDict, total=False):
    schema: Text | None
    threads: int | None
    memory: int | str | None
    catalog: Text | None
    shard: Text | None


class LoadOptions(TypedDict, total=False):
    columns: Text | None
    partition_by: Text | None
    cluster_by: Text | None
    points: Text | None
    replace_partition: Text | None
    delimiter: Text | None
    encoding: Text | None
    date_format: Text | None
    header: Literal["detect", "present", "absent"] | bool | None
    decimal_mark: Literal["detect", "point", "comma"] | None
    skip_rows: int | None
    reject_limit: int | Literal["unlimited"] | None
    target_file_size: int | str | None
    trim_spaces: bool | None
    keep_empty_rows: bool | None
    dry_run: bool | None
    force: bool | None
    merge_key: Text | None
    where: Text | None
    evolve: bool | None
    no_folder_values: bool | None
    leave_unfinished: bool | None
    settle_ms: int | None
    column_path: Text | None
    record_path: Text | None
    currency: Text | None
    header_rows: int | None
    skip_totals: bool | None
    keep_totals: bool | None
    location: Text | None
    credential: Text | None


class LoadReport(Record):
    table: str | None
    created: bool
    columns: str | None
    detected: str | None
    load_id: str | None
    rejects_table: str | None
    rows_read: int
    rows_loaded: int
    rows_rejected: int
    values_rounded: int
    rows_skipped: int
    partition: str | None
    rows_replaced: int
    rows_swapped_in: int
    rows_late: int
    files_read: int
    files_skipped: int
    files_written: int
    bytes_read: int
    bytes_written: int
    keys_unchecked: bool
    snapshot_id: int
    seconds: float
    rows_inserted: int
    rows_updated: int
    rows_superseded: int
    files_filtered: int
    files_waiting: int
    evolved: str | None
    unused_folder_keys: str | None
    made_text: str | None


class PlanOptions(TypedDict, total=False):
    workers: int | None
    task_size: int | str | None
    no_shuffle: bool | None


class ResultColumn(Record):
    name: str | None
    type: str | None
    kind: str
    precision: int
    scale: int
    required: bool


class ColumnInfo(Record):
    name: str | None
    type: str | None
    required: bool


class SnapshotInfo(Record):
    id: int
    timestamp_ms: int
    operation: str | None
    added_rows: int
    deleted_rows: int
    total_rows: int
    current: bool


class PartitionInfo(Record):
    name: str | None
    rows: int
    files: int
    bytes: int


class TableInfo(Record):
    name: str | None
    location: str | None
    metadata_location: str | None
    partition_by: str | None
    cluster_by: str | None
    rows: int
    files: int
    bytes: int
    delete_files: int
    columns: list[ColumnInfo]
    snapshots: list[SnapshotInfo]
    partitions: list[PartitionInfo]


class ExportOptions(TypedDict, total=False):
    table: Text | None
    query: Text | None
    to: Text | None
    format: Literal["detect", "parquet", "geoparquet", "geojson", "csv"] | None
    force: bool | None


class ExportReport(Record):
    format: str
    rows: int
    bytes: int


class MaintainOptions(TypedDict, total=False):
    compact: bool | None
    merge_manifests: bool | None
    expire_snapshots: bool | None
    sweep_orphans: bool | None
    recluster: bool | None
    target_file_size: int | str | None
    keep_snapshots: int | None
    expire_older_than: Text | None
    orphans_older_than: Text | None
    dry_run: bool | None


class MaintainReport(Record):
    table: str | None
    files_compacted: int
    bytes_compacted: int
    files_written: int
    bytes_written: int
    rows_written: int
    manifests_merged: int
    snapshots_expired: int
    files_expired: int
    orphans_removed: int
    orphan_bytes: int
    seconds: float


class VerifyOptions(TypedDict, total=False):
    quick: bool | None


class VerifyReport(Record):
    table: str | None
    rows: int
    files: int
    delete_files: int
    bytes: int
    manifests: int
    snapshots: int
    sidecars: int
    problems_found: int
    problems: list[str]


class MountOptions(TypedDict, total=False):
    type: Text | None
    credential: Text | None
    storage_credential: Text | None
    properties: Text | None


class MountInfo(Record):
    name: str | None
    type: str | None
    endpoint: str | None
    credential: str | None
    storage_credential: str | None
    configuration: str | None


class MountsReport(Record):
    mounts: list[MountInfo]


class RecoveryReport(Record):
    writes_committed: int
    writes_rolled_back: int
    files_removed: int
    bytes_removed: int
    live_writers: int
    purges_put_off: int
    uploads_aborted: int
