"""Runs the command against one warehouse, and looks at what it leaves there."""

import json
import os
import subprocess
from enum import IntEnum

from support import layout
from support.paths import BINARY

TIMEOUT_SECONDS = 300
# A sanitizer's report must not be mistaken for one of the command's own failures.
SANITIZER_SETTINGS = {f"{name}_OPTIONS": "exitcode=99" for name in ("ASAN", "UBSAN", "TSAN")}


class Exit(IntEnum):
    OK = 0
    USAGE = 2
    BAD_DATA = 3
    NOT_FOUND = 4
    IO = 5
    MEMORY = 6
    CONFLICT = 7
    UNSURE = 8
    CHANGED = 9
    SQL = 10
    INTERRUPTED = 130


def command_line(*words, **options):
    """The keyword reject_limit=5 becomes `--reject-limit 5`, and force=True becomes `--force`."""
    line = [str(BINARY), *map(str, words)]
    for name, value in options.items():
        if value is not None and value is not False:
            line += ["--" + name.replace("_", "-"), *([] if value is True else [str(value)])]
    return line


def start(line, env=None, **streams):
    inherited = {name: value for name, value in os.environ.items() if name != "CALVE_WAREHOUSE"}
    streams = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | streams
    return subprocess.Popen(line, env=SANITIZER_SETTINGS | inherited | (env or {}), **streams)


def finish(process, expect=Exit.OK, stdin=None):
    """Waits for the process and checks its exit status, unless `expect` is None. The output comes back as text."""
    with process:
        try:
            streams = process.communicate(stdin, TIMEOUT_SECONDS)
        finally:
            process.kill()
    stdout, stderr = ((stream or b"").decode() for stream in streams)
    assert expect in (None, process.returncode), f"exit status {process.returncode}, not {expect!r}:\n{stderr}"
    return subprocess.CompletedProcess(process.args, process.returncode, stdout, stderr)


def report_of(result):
    """A load's --json report, which must account for every row."""
    report = json.loads(result.stdout)
    assert report["rows_read"] == report["rows_loaded"] + report["rows_rejected"]
    return report


class Warehouse:
    """Tables are named `table` or `schema.table`, and where a test needs only one it is `t`."""

    def __init__(self, path):
        self.path = path
        self.properties = {}  # for PyIceberg, such as the way to a bucket

    def start(self, *words, env=None, wrapper=(), **options):
        return start([*wrapper, *command_line(*words, warehouse=self.path, **options)], env)

    def run(self, *words, expect=Exit.OK, stdin=None, **options):
        return finish(self.start(*words, **options), expect, stdin)

    def start_load(self, *sources, into="t", **options):
        return self.start("load", *sources, into=into, json=True, **options)

    def load(self, *sources, stdin=None, **options):
        """Runs a load that must succeed, and returns its report."""
        return report_of(finish(self.start_load(*sources, **options), stdin=stdin))

    def refuse(self, *sources, expect=Exit.BAD_DATA, into="t", **options):
        """Runs a load that must fail and change nothing, and returns its message."""
        before = self.state()
        message = self.run("load", *sources, into=into, expect=expect, **options).stderr
        assert self.state() == before
        return message

    def state(self):
        """Equal states mean that nothing was committed, and that no file came or went."""
        return layout.catalog_entries(self.path), layout.stored_files(self.path)

    def exists(self, name="t"):
        return qualified(name) in layout.catalog_entries(self.path)

    def metadata_path(self, name="t"):
        return layout.catalog_entries(self.path)[qualified(name)]

    def metadata(self, name="t"):
        return json.loads(self.metadata_path(name).read_bytes())

    def types(self, name="t"):
        """Each column's Iceberg type, in order."""
        metadata = self.metadata(name)
        (schema,) = (s for s in metadata["schemas"] if s["schema-id"] == metadata["current-schema-id"])
        return {
            f["name"]: f["type"].replace(" ", "") if isinstance(f["type"], str) else f["type"] for f in schema["fields"]
        }

    def data_files(self, name="t"):
        return layout.live_files(self.metadata(name))

    def read(self, name="t"):
        """The live data files as one Arrow table. Quick, but blind to delete files and to changes of schema."""
        import pyarrow as pa
        import pyarrow.parquet as pq

        tables = [pq.ParquetFile(path).read() for path in self.data_files(name)]
        return pa.concat_tables(tables) if tables else self.table(name).schema().as_arrow().empty_table()

    def rows(self, name="t"):
        """The rows of `read` as tuples, in order, with NULLs last."""
        columns = self.read(name).to_pydict().values()
        return sorted(zip(*columns, strict=True), key=lambda row: [(value is None, value) for value in row])

    def catalog(self):
        from pyiceberg.catalog.sql import SqlCatalog

        self.path.mkdir(exist_ok=True)
        return SqlCatalog(
            "calve", uri=f"sqlite:///{self.path}/catalog.db", warehouse=f"file://{self.path}", **self.properties
        )

    def table(self, name="t"):
        """The table as PyIceberg sees it."""
        return self.catalog().load_table(qualified(name))

    def stray_files(self):
        return layout.stray_files(self.path)


def qualified(name):
    return name if "." in name else f"main.{name}"
