"""Statements through `calve sql`, one process for each call or one that stays open."""

import contextlib
import csv
import io
import re

from support.warehouse import Exit, finish


def run(warehouse, text, **options):
    """The lines of CSV that the statements print, as lists, headers included."""
    result = warehouse.run("sql", stdin=text.encode(), output="csv", **options)
    return list(csv.reader(io.StringIO(result.stdout)))


def select(warehouse, text, **options):
    """The rows of the one query among the statements, as lines of CSV."""
    return [",".join(row) for row in run(warehouse, text, **options)[1:]]


def refuse(warehouse, text, number, **options):
    """Runs statements that must fail with Oracle's error `number` and change nothing, and returns the message."""
    before = warehouse.state()
    result = warehouse.run("sql", stdin=text.encode(), expect=None, **options)
    assert result.returncode in (Exit.SQL, Exit.BAD_DATA, Exit.CONFLICT), result.stderr
    assert [int(n) for n in re.findall(r"ORA-(\d+)", result.stderr)][:1] == [number], result.stderr
    assert warehouse.state() == before
    return result.stderr


def stored(warehouse, name="t"):
    """The rows as PyIceberg reads them: tuples in order, with NULLs last."""
    rows = zip(*warehouse.table(name).scan().to_arrow().to_pydict().values(), strict=True)
    return sorted(rows, key=lambda row: [(value is None, value) for value in row])


@contextlib.contextmanager
def hidden(paths):
    """Moves files away for a while, so that opening one fails."""
    assert paths
    for path in paths:
        path.rename(path.with_suffix(".hidden"))
    try:
        yield
    finally:
        for path in paths:
            path.with_suffix(".hidden").rename(path)


class OpenSession:
    """A session that keeps its transaction while others work."""

    def __init__(self, warehouse, **options):
        self.process = warehouse.start("sql", output="csv", **options)

    def send(self, text):
        """Waits until the statements have run, and gives the lines that they printed."""
        self.process.stdin.write(f"{text}\nselect 1 as done from dual;\n".encode())
        self.process.stdin.flush()
        lines = []
        while (line := self.process.stdout.readline().decode()).strip().lower() != "done":
            assert line, self.process.stderr.read().decode()
            lines.append(line.strip())
        self.process.stdout.readline()
        return lines

    def close(self, expect=Exit.OK):
        return finish(self.process, expect)
