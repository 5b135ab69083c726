"""The scripts in examples/, run as their README says."""

import re
import struct
from datetime import date, datetime
from decimal import Decimal

import pytest

from support.paths import ROOT
from support.sql import select, stored
from support.warehouse import Exit


@pytest.fixture
def example(warehouse, monkeypatch):
    monkeypatch.chdir(ROOT)
    return lambda name: warehouse.run("run", f"examples/{name}/load.sql").stdout


def test_external_table(warehouse, example):
    example("external-table")
    assert stored(warehouse, "boats") == [
        (101, "Bowline", "sloop", Decimal("9.40")),
        (102, "Petrel", "ketch", Decimal("12.75")),
        (103, "Marigold", "dinghy", None),
    ]


def test_monthly_folders(warehouse, example):
    example("monthly-folders")
    # March has not arrived, so a third call changes nothing.
    assert warehouse.run("sql", "exec grid.load_month('READINGS')", expect=None).returncode != Exit.OK
    assert stored(warehouse, "grid.readings") == [
        ("east", datetime(2025, 1, 20), 97),
        ("north", datetime(2025, 1, 5), 410),
        ("north", datetime(2025, 2, 4), 402),
        ("south", datetime(2025, 1, 6), 385),
        ("south", datetime(2025, 2, 5), 371),
    ]
    assert stored(warehouse, "grid.load_audit") == [
        ("READINGS", f"meters/closed_on={day}/*.parquet", datetime.fromisoformat(day))
        for day in ("2025-01-31", "2025-02-28", "2025-03-31")
    ]


def test_iceberg_table(warehouse, example):
    example("iceberg-table")
    assert stored(warehouse, "transit.trips") == [
        (1, 7, date(2023, 11, 30), 25.0),
        (2, 34, date(2023, 12, 31), 16.0),
        (3, 7, date(2024, 1, 1), 20.25),
    ]
    assert [str(f.transform) for f in warehouse.table("transit.trips").spec().fields] == ["year", "bucket[8]"]
    assert not list(warehouse.path.glob("transit/trips_by_month*/**/*.*"))


def test_geospatial(warehouse, example):
    nearby = re.findall(r"^(\w+) +2025-06-01.(\d\d:\d\d)", example("geospatial"), re.MULTILINE)
    assert nearby == [("Aura", "00:10"), ("Borea", "04:05")]
    rows = stored(warehouse, "pings")
    assert len(rows) == 8
    assert all(place == struct.pack("<BIdd", 1, 1, lon, lat) for _, _, lat, lon, place in rows)
    assert stored(warehouse, "next_hour") == []
    usable = "select partition_name from user_ind_partitions where status = 'USABLE' order by 1"
    assert select(warehouse, usable) == ["H00", "H01", "H02", "H04"]
