"""DBMS_CLOUD_PIPELINE."""

import json
import signal

import pytest

from support.sql import refuse, run, select, stored
from support.warehouse import finish

RUN = "exec dbms_cloud_pipeline.run_pipeline_once('P')"
RUNS = "select status, files_loaded, rows_loaded, rows_rejected from user_cloud_pipeline_history order by operation_id"


def create(warehouse, location, **format):
    attributes = json.dumps({"location": str(location), "table_name": "T", "format": {"type": "csv"} | format})
    run(
        warehouse,
        f"create table t (id number(9));\nexec dbms_cloud_pipeline.create_pipeline('P', 'LOAD', '{attributes}')",
    )


def test_each_run_loads_what_is_new(warehouse, write, tmp_path):
    create(warehouse, tmp_path / "input/*.csv", rejectlimit=1)
    run(warehouse, RUN)
    first = write("a.csv", "1\n2\nx\n")
    with write("c.csv", "4\n").open("a"):
        run(warehouse, f"{RUN}\n{RUN}\nrollback;")
    warehouse.load(write("b.csv", "3\n"))
    run(warehouse, RUN)
    assert stored(warehouse) == [(1,), (2,), (3,), (4,)]
    assert select(warehouse, RUNS) == ["SUCCEEDED,0,0,0", "SUCCEEDED,1,2,1", "SUCCEEDED,0,0,0", "SUCCEEDED,1,1,0"]
    assert select(warehouse, "select record_count, pipeline from t$loads") == ["3,main.p", "1,", "1,main.p"]
    first.touch()
    assert warehouse.load(first.parent)["files_skipped"] == 3


def test_a_failed_run_is_recorded_and_loads_nothing(warehouse, write):
    write("a.csv", "1\n")
    create(warehouse, write("b.csv", "x\n").parent)
    assert "ORA-20003" in warehouse.run("sql", RUN, expect=None).stderr
    (failure,) = select(warehouse, "select status, error_number, error_message from user_cloud_pipeline_history")
    assert failure.startswith("FAILED,20003,")
    assert "b.csv line 1" in failure
    write("b.csv", "2\n")
    run(warehouse, RUN)
    write("b.csv", "3\n")
    assert "has changed" in warehouse.run("sql", RUN, expect=None).stderr
    assert stored(warehouse) == [(1,), (2,)]


def test_reset_forgets_only_its_own_files_and_purge_empties_the_table(warehouse, write):
    create(warehouse, write("a.csv", "1\n").parent)
    run(warehouse, RUN)
    warehouse.load(write("b.csv", "2\n"), *(write(f"other/{n}.csv", "") for n in range(40)))
    run(warehouse, "exec dbms_cloud_pipeline.reset_pipeline('P')")
    assert select(warehouse, "select count(*), count(pipeline) from t$loads") == ["41,0"]
    run(warehouse, f"{RUN}\n{RUN}")
    assert stored(warehouse) == [(1,), (1,), (2,)]
    run(warehouse, f"exec dbms_cloud_pipeline.reset_pipeline('P', purge_data => true)\n{RUN}")
    assert stored(warehouse) == [(1,), (2,)]


def test_attributes_views_and_drop(warehouse, write, monkeypatch):
    monkeypatch.chdir(write("k=5/a.dat", "1\n").parents[1])
    run(
        warehouse,
        """create table app.t (id number(9), k number(9));
        begin
          dbms_cloud_pipeline.create_pipeline(pipeline_name => 'P', pipeline_type => 'LOAD', description => 'Keys');
          dbms_cloud_pipeline.set_attribute('P', 'LOCATION', '*/*.dat');
          dbms_cloud_pipeline.set_attribute('P', attributes => json_object(
            'table_name' value 'T', 'table_owner' value 'APP', 'priority' value 'LOW', 'field_list' value 'id',
            'format' value '{"partition_columns": ["k"]}'));
          dbms_cloud_pipeline.set_attribute('P', 'field_list', null);
        end;""",
    )
    monkeypatch.chdir("/")
    ran = "declare n number; begin dbms_cloud_pipeline.run_pipeline_once('P', n); dbms_output.put_line(n); end;\n/"
    assert run(warehouse, f"set serveroutput on\n{ran}\nselect * from app.t")[-1] == ["1", "5"]
    assert select(warehouse, "select pipeline_name, status, description from user_cloud_pipelines") == [
        "P,STOPPED,Keys"
    ]
    names = select(warehouse, "select attribute_name from user_cloud_pipeline_attributes order by 1")
    assert names == ["format", "location", "priority", "table_name", "table_owner"]
    run(warehouse, "exec dbms_cloud_pipeline.drop_pipeline('P')")
    assert select(warehouse, "select count(*) from user_cloud_pipelines") == ["0"]
    assert select(warehouse, RUNS) == ["SUCCEEDED,1,1,0"]


@pytest.mark.parametrize(
    ("call", "words"),
    [
        ("create_pipeline('P', 'LOAD')", "already a pipeline"),
        ("create_pipeline('Q', 'EXPORT')", "must be LOAD"),
        ("drop_pipeline('Q')", "no pipeline"),
        ("set_attribute('P', 'colour', 'red')", "no attribute"),
        ("""set_attribute('P', 'format', '{"tipe": "csv"}')""", "tipe"),
        ("run_pipeline_once('P')", "needs the attribute location"),
        ("set_attribute('P', 'interval', '20')", "RUN_PIPELINE_ONCE"),
        ("drop_pipeline('P', force => true)", "leave out force"),
        ("start_pipeline('P')", "RUN_PIPELINE_ONCE"),
    ],
)
def test_refusals(warehouse, call, words):
    run(warehouse, "exec dbms_cloud_pipeline.create_pipeline('P', 'LOAD')")
    assert words in refuse(warehouse, f"exec dbms_cloud_pipeline.{call}", 20000)


def test_runs_at_once_load_each_file_once(warehouse, write):
    files = [write(f"{n}.csv", f"{n}\n") for n in range(5)]
    create(warehouse, files[0].parent)
    for process in [warehouse.start("sql", RUN) for _ in range(4)]:
        finish(process)
    assert stored(warehouse) == [(n,) for n in range(5)]


def test_a_kill_loses_and_repeats_nothing(warehouse, write, faults):
    create(warehouse, write("a.csv", "1\n").parent)
    faults.save()
    warehouse.run("sql", RUN, env=faults.env())
    for at in range(1, len(faults.calls()), 11):
        faults.restore()
        warehouse.run("sql", RUN, env=faults.env("kill", at), expect=-signal.SIGKILL)
        run(warehouse, RUN)
        assert warehouse.rows() == [(1,)]
        assert select(warehouse, RUNS).count("SUCCEEDED,1,1,0") == 1
