"""USER_SDO_GEOM_METADATA."""

import pytest

from support.sql import refuse, run, select

GLOBE = "sdo_dim_array(sdo_dim_element('x', -180, 180, .005), sdo_dim_element('y', -90, 90, .005))"
INDEX = "create index i on t (g) indextype is mdsys.spatial_index_v2"
LISTED = "select table_name, column_name, srid from user_sdo_geom_metadata order by 1"


def register(table="'T'", column="'G'", dimensions=GLOBE, srid=4326):
    return f"insert into user_sdo_geom_metadata values ({table}, {column}, {dimensions}, {srid});"


@pytest.fixture(autouse=True)
def table(warehouse):
    run(
        warehouse,
        """create table t (id int, g sdo_geometry(4326));
        insert into t values (1, sdo_geometry(2001, 4326, sdo_point_type(20, 50, null), null, null)), (2, null);""",
    )


def test_rows_are_inserted_shown_and_deleted(warehouse):
    run(
        warehouse,
        f"""{register()}
        create table "Plots" (shape sdo_geometry);
        declare side number := 1000; name varchar2(9) := 'Plots';
        begin
          insert into mdsys.user_sdo_geom_metadata (diminfo, column_name, table_name) values (mdsys.sdo_dim_array(
            mdsys.sdo_dim_element('e', 0, side, 0.5), mdsys.sdo_dim_element('n', -side, side, 0.5)), 'shape', name);
        end;""",
    )
    assert select(warehouse, LISTED) == ["Plots,SHAPE,", "T,G,4326"]
    assert select(warehouse, "select owner, diminfo from all_sdo_geom_metadata where srid is null") == [
        "MAIN,SDO_DIM_ARRAY(SDO_DIM_ELEMENT('e', 0, 1000, 0.5), SDO_DIM_ELEMENT('n', -1000, 1000, 0.5))"
    ]
    run(warehouse, "delete from user_sdo_geom_metadata m where m.table_name = 'Plots'")
    assert select(warehouse, LISTED) == ["T,G,4326"]


def test_a_row_follows_the_transaction_and_its_column(warehouse):
    assert select(warehouse, f"{register()} rollback; {LISTED}") == []
    run(warehouse, register("'t'") + "alter table t rename column g to h; alter table t rename to u")
    assert select(warehouse, LISTED) == ["U,H,4326"]
    assert select(warehouse, f"alter table u drop column h; alter table u add (h sdo_geometry); {LISTED}") == []


@pytest.mark.parametrize(
    ("statement", "number"),
    [
        (register(table="'NONE'"), 942),
        (register(column="'NONE'"), 904),
        (register(column="'ID'"), 13203),
        (register(srid=3857), 13365),
        (register(srid="null"), 13365),
        (register(srid=-1), 13029),
        (register(dimensions="null"), 13000),
        (register(dimensions=GLOBE.replace("-90, 90", "90, -90")), 13012),
        (register(dimensions=GLOBE.replace("-90, 90", "-180, 180")), 13012),
        (register(dimensions=GLOBE.replace(".005", "0")), 13224),
        (register(dimensions=GLOBE.replace(".005", "null")), 13001),
        (register() + register(), 13223),
        ("update user_sdo_geom_metadata set srid = 1", 3001),
    ],
)
def test_refusals(warehouse, statement, number):
    refuse(warehouse, statement, number)


def test_a_bare_column_takes_the_srid_unless_it_holds_geometries(warehouse):
    table, point = "'U'", "insert into u values (sdo_geometry('POINT (1 2)'));"
    run(warehouse, f"create table u (g sdo_geometry); {point}")
    refuse(warehouse, register(table), 13365)
    run(warehouse, f"truncate table u; {register(table)} {point}")
    assert select(warehouse, "select x.g.sdo_srid from u x") == ["4326"]


def test_an_index_needs_the_rows_within_the_bounds(warehouse):
    run(warehouse, register(dimensions=GLOBE.replace("-90, 90", "-90, 49")))
    assert "(20, 50)" in refuse(warehouse, INDEX, 13011)
    run(warehouse, f"delete from user_sdo_geom_metadata; {register(dimensions=GLOBE.replace('90, 90', '90, 50'))}")
    assert select(warehouse, f"{INDEX}; select status from user_indexes") == ["VALID"]
