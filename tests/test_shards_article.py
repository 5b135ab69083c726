"""The statements of a published article on loading shards, cut from its text, embedded and on three servers."""

import re
from decimal import Decimal

import pytest

from support.paths import PUBLIC_DATA
from support.shards import NAMES, ON_SERVERS
from support.sql import run, select, stored
from support.warehouse import finish

ARTICLE = PUBLIC_DATA.parent / "reference/sharded-load.txt"
pytestmark = pytest.mark.skipif(not ARTICLE.exists(), reason="the article is not in ../shared/reference")

STOCK = [(1, "bolt", Decimal("0.25")), (2, "hinge", Decimal("13.50"))]
CUSTOMERS = [(n, f"Name {n}", "1 Quay", "Cork", "CK", "T12", "555") for n in range(1, 1000)]
STYLES = ["shard_chunk_id", "ora_hash"]


@pytest.fixture
def scripts(write):
    """scripts(style, n) gives what runs on the coordinator, with its nth INSERT, and what runs on each shard."""
    for name, rows in [("StockItems.dat", STOCK), ("Customers.dat", CUSTOMERS)]:
        folder = write(name, "".join("|".join(map(str, row)) + "\n" for row in rows)).parent
    text = ARTICLE.read_text().replace("/path/to/datafile", str(folder))
    found = re.findall(r"^(?:CREATE |GRANT |ALTER SESSION |INSERT |COMMIT|DROP ).*?;", text, re.MULTILINE | re.DOTALL)

    def cut(style, choice=0):
        stock = [s for s in found if s.startswith("INSERT") and "StockItems" in s]
        by_id, by_hash = (s for s in found if s.startswith("INSERT") and "Customers" in s)
        # The older form lacks a parenthesis, and gives its alias to the wrong table.
        mended = by_hash.replace("ora_hash c.", "ora_hash(c.").replace("Customers c", "Customers")
        mended = mended.replace("Customers_Ext", "Customers_Ext c")
        unwanted = {*stock, by_hash} - {stock[choice]}
        kept = [mended if s == by_id and style == "ora_hash" else s for s in found if s not in unwanted]
        split = next(i for i, s in enumerate(kept) if "SHARDED" in s) + 1
        return "\n".join(kept[:split]), "\n".join(kept[1:3] + kept[split:])

    return cut


@pytest.mark.parametrize(("style", "choice"), [(STYLES[0], 0), (STYLES[0], 1), (STYLES[1], 2)])
def test_embedded(warehouse, scripts, style, choice):
    run(warehouse, "\n".join(scripts(style, choice)), schema="uname")
    assert stored(warehouse, "uname.stockitems") == STOCK
    assert stored(warehouse, "uname.customers") == CUSTOMERS
    assert select(warehouse, "select count(*) from all_external_tables") == ["0"]


@pytest.mark.parametrize("style", [pytest.param(style, marks=ON_SERVERS) for style in STYLES])
@pytest.mark.parametrize("one_pass", [True, False])
def test_on_servers(warehouse, shards, scripts, write, style, one_pass):
    coordinator, each = scripts(style)
    run(warehouse, coordinator, schema="uname")
    script = write("each.sql", each)
    for process in [warehouse.start("run", script, schema="uname", shard=s) for s in ([None] if one_pass else NAMES)]:
        finish(process)

    assert shards.each("select * from uname.stockitems order by 1") == [["1,bolt,0.25", "2,hinge,13.50"]] * 3
    held = shards.each("select * from uname.customers")
    assert sorted(row for rows in held for row in rows) == sorted(",".join(map(str, row)) for row in CUSTOMERS)
    assert all(abs(len(rows) / 333 - 1) < 0.1 for rows in held)
    shown = select(warehouse, "select sum(num_rows) from all_shard_chunks group by shard_name order by shard_name")
    assert shown == [str(len(rows)) for rows in held]
    assert select(warehouse, "select count(*) from all_external_tables") == ["0"]
