"""Runs the commands of examples/daily-retail/README.md, and works out from the input what they should leave."""

import collections
import csv
import os
import re
import shutil
import subprocess
from datetime import datetime
from decimal import ROUND_HALF_UP, Decimal
from pathlib import Path

import pytest

from support.sql import select, stored
from support.warehouse import BINARY, Exit

EXAMPLE = Path(__file__).parent.parent / "examples" / "daily-retail"
SETUP, SCRIPT, COMMAND, CORRECTION = re.findall(r"```sh\n(.*?)```", (EXAMPLE / "README.md").read_text(), re.DOTALL)


def till_lines(folder):
    for path in sorted(folder.glob("*.csv")):
        for line, sold_at, store, product, quantity, amount in csv.reader(path.read_text().splitlines()[1:]):
            numbers = int(store), int(product), int(quantity)
            yield int(line), datetime.fromisoformat(sold_at), *numbers, Decimal(amount) if amount else None


def corrected(row):
    if (row[1].day, row[2]) != (4, 3):
        return row
    return *row[:5], (row[5] / Decimal("1.1")).quantize(Decimal("0.01"), ROUND_HALF_UP)


def check(warehouse, rows):
    assert stored(warehouse, "sales") == rows
    groups = collections.defaultdict(list)
    for row in rows:
        groups[row[1].replace(hour=0, minute=0), "North" if row[2] <= 3 else "South"].append(row[5])
    assert stored(warehouse, "daily_sales") == sorted((*key, len(group), sum(group)) for key, group in groups.items())
    assert select(warehouse, "select staleness, last_refresh_type from user_mviews;") == ["FRESH,FAST"]
    days = collections.Counter(row[1].day for row in rows)
    query = "select num_rows, stale_stats from user_tab_statistics where table_name = 'SALES' and num_rows > 0;"
    assert sorted(select(warehouse, query)) == sorted(f"{count},NO" for count in [len(rows), *days.values()])
    query = "select num_distinct from user_tab_col_statistics where table_name = 'SALES';"
    distinct = [len(set(column)) for column in zip(*rows, strict=True)]
    assert [int(n) for n in select(warehouse, query)] == pytest.approx(distinct, rel=0.04)


@pytest.mark.parametrize("load", [SCRIPT, COMMAND], ids=["script", "command"])
def test_three_days_and_a_correction(warehouse, tmp_path, load):
    folder = shutil.copytree(EXAMPLE, tmp_path / "job")

    def shell(commands):
        env = os.environ | {"CALVE": str(Path(BINARY).resolve()), "CALVE_WAREHOUSE": str(warehouse.path)}
        subprocess.run(["sh", "-ec", 'calve() { "$CALVE" "$@"; }\n' + commands], cwd=folder, env=env, check=True)

    shell(SETUP + load)
    lines = list(till_lines(folder))
    good = [row for row in lines if row[4] > 0 and row[5] is not None]
    bad = [row for row in lines if row[4] == 0 or row[5] is None]
    assert bad
    assert any(row[0] // 100000 != row[1].day for row in good)
    check(warehouse, good)
    if load == SCRIPT:
        assert stored(warehouse, "sales_refused") == bad
        assert "ORA-20001" in warehouse.run("run", folder / "daily.sql", "2024-03-04", expect=Exit.SQL).stderr
    else:
        raws = warehouse.table("sales_rejects").scan().to_arrow()["raw"].to_pylist()
        assert sorted(int(raw.split(b",")[0]) for raw in raws) == [row[0] for row in bad]
        shell(load)
        check(warehouse, good)
    shell(CORRECTION)
    check(warehouse, [corrected(row) for row in good])
