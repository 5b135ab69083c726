"""Exact comparison of Arrow tables that came from different readers."""

from collections import Counter
from uuid import UUID


def canonical(value):
    """A hashable form in which NaN equals NaN, -0.0 differs from 0.0, and neither equals an integer."""
    match value:
        case bool():
            return "bool", value
        case float():
            return "float", value.hex()
        case UUID():
            return value.bytes
        case dict():
            return tuple((name, canonical(member)) for name, member in value.items())
        case list() | tuple():
            return tuple(map(canonical, value))
    return value


def assert_same_rows(actual, expected):
    """The same columns and values, in any order of rows."""
    assert actual.column_names == expected.column_names
    found, wanted = (
        Counter(zip(*(map(canonical, column.to_pylist()) for column in table.columns), strict=True))
        for table in (actual, expected)
    )
    missing, unwanted = list(wanted - found), list(found - wanted)
    assert found == wanted, f"{len(missing)} rows missing: {missing[:3]}\n{len(unwanted)} unwanted: {unwanted[:3]}"


def assert_same_by_id(actual, expected):
    """For large tables with a unique `id` and no nested column. Types must be the same too, and floats bit for bit."""
    import pyarrow as pa

    assert actual.column_names == expected.column_names
    assert actual.schema.types == expected.schema.types
    actual, expected = actual.sort_by("id"), expected.sort_by("id")
    for field in expected.schema:
        found, wanted = (table[field.name].combine_chunks() for table in (actual, expected))
        if pa.types.is_floating(field.type):
            found, wanted = (column.view(f"int{field.type.bit_width}") for column in (found, wanted))
        assert found.equals(wanted), f"column {field.name}: {wanted.diff(found)[:1000]}"


def assert_same_records(actual, expected):
    """An Arrow table against dictionaries, in any order of rows. A map is a list of pairs."""
    found, wanted = (Counter(map(canonical, rows)) for rows in (actual.to_pylist(), expected))
    missing, unwanted = list(wanted - found), list(found - wanted)
    assert found == wanted, f"{len(missing)} rows missing: {missing[:3]}\n{len(unwanted)} unwanted: {unwanted[:3]}"
