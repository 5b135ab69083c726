"""calve run and calve sql: SQL*Plus's commands, the output formats and the shell."""

import csv
import io
import json
import os
import pty
import select
import signal
import stat
import time

import pytest

from support.warehouse import Exit, command_line, finish, start

ENDLESS = "BEGIN dbms_output.put_line('sta' || 'rted'); LOOP NULL; END LOOP; END;\n"


def lines(warehouse, text, **options):
    return warehouse.run("sql", text, output="csv", **options).stdout.splitlines()


def ids(warehouse):
    return sorted(int(line) for line in lines(warehouse, "SELECT id FROM t")[1:])


@pytest.fixture
def table(warehouse):
    warehouse.run("sql", "CREATE TABLE t (id NUMBER(9) NOT NULL)")


def test_arguments_and_defines(warehouse, write):
    script = write("a.sql", "DEFINE c = 'x y'\nSELECT '&1' a, '&Two._z' b, '&&c' c FROM dual -- &nothing\n/\n")
    assert warehouse.run("run", script, "one", define="two=a=b", output="csv").stdout == "a,b,c\none,a=b_z,x y\n"


def test_an_undefined_variable_names_the_option(warehouse):
    assert "--define day=" in warehouse.run("sql", "SELECT '&day' FROM dual", expect=Exit.SQL).stderr
    assert lines(warehouse, "SET DEFINE OFF\nSELECT 'a&b' x FROM dual") == ["x", "a&b"]


def test_accept_takes_a_define_or_its_default(warehouse):
    script = "ACCEPT x DEFAULT 5 PROMPT 'x?'\nPROMPT &x"
    assert (lines(warehouse, script), lines(warehouse, script, define="x=7")) == (["5"], ["7"])
    warehouse.run("sql", "ACCEPT x", expect=Exit.SQL)


def test_nested_scripts(warehouse, write):
    write("lib/inner.sql", "PROMPT inner &1\n@@last")
    write("lib/last.sql", "PROMPT last")
    main = write("main.sql", "@@lib/inner hello\nPROMPT back")
    assert warehouse.run("run", main).stdout == "inner hello\nlast\nback\n"
    assert "20 deep" in warehouse.run("run", write("self.sql", "@@self"), expect=Exit.SQL).stderr
    warehouse.run("run", main.with_name("missing.sql"), expect=Exit.NOT_FOUND)


def test_the_first_error_stops_and_rolls_back(warehouse, write, table):
    text = "INSERT INTO t VALUES (1);\nCOMMIT;\nINSERT INTO t VALUES (2);\nSELECT * FROM nope;\nPROMPT after"
    script = write("a.sql", text)
    result = warehouse.run("run", script, expect=Exit.SQL)
    assert result.stderr.startswith(f"ORA-00942: {script} line 4, column 15:")
    assert "after" not in result.stdout
    assert ids(warehouse) == [1]


@pytest.mark.parametrize(
    ("whenever", "status", "kept"),
    [
        ("CONTINUE", 0, [1, 2]),
        ("CONTINUE ROLLBACK", 0, [2]),
        ("EXIT", Exit.SQL, []),
        ("EXIT FAILURE", 1, []),
        ("EXIT 7 COMMIT", 7, [1]),
        ("EXIT SQL.SQLCODE ROLLBACK", 942 % 256, []),
    ],
)
def test_whenever(warehouse, table, whenever, status, kept):
    script = f"WHENEVER SQLERROR {whenever}\nINSERT INTO t VALUES (1); SELECT * FROM nope; INSERT INTO t VALUES (2);"
    assert "ORA-00942" in warehouse.run("sql", script, expect=status).stderr
    assert ids(warehouse) == kept


def test_whenever_oserror(warehouse, tmp_path):
    missing = f"@{tmp_path}/missing\nPROMPT after"
    warehouse.run("sql", f"WHENEVER SQLERROR CONTINUE\n{missing}", expect=Exit.NOT_FOUND)
    warehouse.run("sql", f"WHENEVER OSERROR EXIT 9\n{missing}", expect=9)
    assert lines(warehouse, f"WHENEVER OSERROR CONTINUE\n{missing}") == ["after"]


@pytest.mark.parametrize(
    ("ending", "status", "kept"),
    [
        ("EXIT", 0, [1]),
        ("EXIT 3 ROLLBACK", 3, []),
        ("EXIT 256", 1, [1]),
        ("SET EXITCOMMIT OFF\nQUIT", 0, []),
        ("VARIABLE rc NUMBER = 4\nEXIT :rc", 4, [1]),
        ("SET AUTOCOMMIT ON\nINSERT INTO t VALUES (2);\nEXIT ROLLBACK", 0, [1, 2]),
    ],
)
def test_exit(warehouse, table, ending, status, kept):
    warehouse.run("sql", stdin=f"INSERT INTO t VALUES (1);\n{ending}\nnonsense;".encode(), expect=status)
    assert ids(warehouse) == kept


def test_binds_and_new_value(warehouse, table):
    script = """VARIABLE n NUMBER
        VARIABLE s VARCHAR2(9) = 'it''s'
        EXEC :n := 20 + 1
        INSERT INTO t VALUES (:n);
        EXEC SELECT id * 2 INTO :n FROM t
        PRINT n s
        COLUMN found NEW_VALUE v
        SET TERMOUT OFF
        SELECT id AS found FROM t;
        SET TERMOUT ON
        PROMPT got &v"""
    assert lines(warehouse, script) == ["n,s", "42,it's", "got 21"]
    assert "VARIABLE" in warehouse.run("sql", "SELECT :x FROM dual", expect=Exit.SQL).stderr


def test_switches(warehouse, table):
    script = """EXEC dbms_output.put_line('shown')
        SET SERVEROUTPUT OFF FEEDBACK OFF HEADING OFF
        EXEC dbms_output.put_line('hidden')
        SELECT 1 FROM dual;
        SET ECHO ON
        SELECT 2 FROM dual WHERE 'password' = 'hunter2';"""
    output = warehouse.run("sql", script).stdout.splitlines()
    assert output[:3] == ["shown", "PL/SQL block completed.", "1"]
    assert "hunter2" not in output[3]
    assert "Elapsed: 00:" in warehouse.run("sql", "SET TIMING ON\nCOMMIT").stdout


def test_describe_and_spool(warehouse, table, tmp_path):
    shown = lines(warehouse, f"SPOOL {tmp_path}/log\nDESC t\nCOMMIT;\nSPOOL OFF\nPROMPT after")
    assert shown[0] == "name,null,type"
    assert shown[1].startswith("id,NOT NULL,")
    assert (tmp_path / "log.lst").read_text().splitlines() == shown[:2]
    assert lines(warehouse, "CREATE TABLE u (d DATE, n NUMBER);\nDESC u")[1:] == ["d,,DATE", "n,,NUMBER"]


VALUES = """CREATE ICEBERG TABLE v (s STRING, n NUMBER, d NUMBER(5,2), day DATE);
    INSERT INTO v VALUES ('a,"b"' || chr(10), 1.5, 1.5, DATE '2024-05-01');
    INSERT INTO v VALUES (NULL, 100, NULL, NULL);
    SELECT * FROM v"""


def test_csv_has_only_results(warehouse):
    result = warehouse.run("sql", VALUES, output="csv")
    assert result.stdout == 's,n,d,day\n"a,""b""\n",1.5,1.50,2024-05-01\n,100,,\n'
    assert "1 row inserted." in result.stderr


def test_csv_tells_the_empty_string_from_null(warehouse, write):
    warehouse.load(write("a.csv", 'id,s\n1,""\n2,\n'))
    assert lines(warehouse, "SELECT * FROM t") == ["id,s", '1,""', "2,"]


def test_json(warehouse):
    result = warehouse.run("sql", VALUES + "; SELECT * FROM v WHERE 1 = 0; SELECT * FROM nope", json=True, expect=10)
    rows, none, error = map(json.loads, result.stdout.splitlines())
    assert rows == [
        {"s": 'a,"b"\n', "n": 1.5, "d": 1.5, "day": "2024-05-01"},
        {"s": None, "n": 100, "d": None, "day": None},
    ]
    assert none == []
    assert (error["oracle_error"], error["exit_status"]) == (942, 10)


def test_a_table_is_aligned_and_safe(warehouse):
    query = "SELECT decode(level, 1, '日本語', chr(27) || '[m') s, level * 9 n FROM dual CONNECT BY level <= 2"
    shown = warehouse.run("sql", query).stdout.splitlines()
    assert shown == ["s        n", "------  --", "日本語   9", "\\x1B[m  18", "2 rows selected."]


@pytest.mark.parametrize("output", ["table", "csv", "json"])
def test_many_rows(warehouse, output):
    text = warehouse.run("sql", "SELECT level n FROM dual CONNECT BY level <= 30000", output=output, quiet=True).stdout
    rows = json.loads(text) if output == "json" else csv.DictReader(io.StringIO(text.replace(" ", "")))
    assert [int(row["n"]) for row in rows if "-" not in str(row["n"])] == list(range(1, 30001))


@pytest.mark.parametrize("statement", [ENDLESS, "PROMPT started\n"])
def test_an_interrupted_script_rolls_back(warehouse, table, statement):
    process = warehouse.start("sql", quiet=True)
    process.stdin.write(f"WHENEVER SQLERROR CONTINUE COMMIT\nINSERT INTO t VALUES (1);\n{statement}".encode())
    process.stdin.flush()
    assert select.select([process.stdout], [], [], 30)[0]
    assert process.stdout.readline() == b"started\n"
    process.send_signal(signal.SIGINT)
    finish(process, Exit.INTERRUPTED)
    assert ids(warehouse) == []


class Shell:
    def __init__(self, warehouse, home):
        self.master, terminal = pty.openpty()
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), terminal)
        environment = {"HOME": str(home), "TERM": "xterm"}
        self.process = start(command_line("sql", warehouse=warehouse.path), environment, **streams)
        os.close(terminal)
        self.unread = b""
        self.wait_for("SQL> ")

    def wait_for(self, text):
        while text.encode() not in self.unread:
            assert select.select([self.master], [], [], 30)[0], self.unread
            self.unread += os.read(self.master, 65536)
        before, _, self.unread = self.unread.partition(text.encode())
        return before.decode()

    def type(self, keys, then="SQL> "):
        os.write(self.master, keys.encode())
        return self.wait_for(then)

    def interrupt(self):
        """Repeats the signal, since one that comes just before the editor starts to wait does not wake it."""
        for _ in range(100):
            if select.select([self.master], [], [], 0)[0]:
                break
            self.process.send_signal(signal.SIGINT)
            time.sleep(0.3)
        return self.wait_for("SQL> ")


@pytest.fixture
def shell(warehouse, tmp_path, table):
    session = Shell(warehouse, tmp_path)
    yield session
    session.process.kill()
    session.process.wait()


def test_the_shell_outlives_errors_and_interruptions(warehouse, shell):
    shell.type("INSERT INTO t\n", then="...> ")
    shell.type("VALUES (&id);\n", then="Enter value for id: ")
    assert "1 row inserted." in shell.type("5\n")
    assert "ORA-00942" in shell.type("SELECT * FROM nope;\n")
    shell.type("DELETE FROM t\n", then="...> ")
    shell.interrupt()
    shell.type(ENDLESS, then="started\r\n")
    assert "ORA-01013" in shell.interrupt()
    os.write(shell.master, b"\x04")
    assert shell.process.wait(30) == 0
    assert ids(warehouse) == [5]


def test_history_is_private_and_keeps_no_secret(shell, tmp_path):
    assert "42" in shell.type("SELECT 6 * 7 x FROM dual;\n")
    shell.type("BEGIN dbms_cloud.create_credential('c', 'me',\n", then="...> ")
    shell.type("'hunter2'); END;\n")
    shell.type("connect scott/hunter2\n")
    assert "42" in shell.type("\x10\n")  # Ctrl-P
    history = tmp_path / ".calve_history"
    assert stat.S_IMODE(history.stat().st_mode) == 0o600
    assert "dual" in history.read_text()
    assert "hunter2" not in history.read_text()


def test_a_closed_terminal_rolls_back(warehouse, shell):
    shell.type("INSERT INTO t VALUES (1);\n")
    os.close(shell.master)
    assert shell.process.wait(30) == Exit.INTERRUPTED
    assert ids(warehouse) == []


def test_show_errors_repeats_those_of_the_latest_routine(warehouse):
    create = "CREATE OR REPLACE PROCEDURE p AS BEGIN {}; END;\n/\nSHOW ERRORS\n"
    broken, mended = warehouse.run("sql", create.format("absent") + create.format("NULL")).stdout.split("created.")[-2:]
    assert "absent does not exist" in broken
    assert "No errors." not in broken
    assert mended.strip() == "No errors."


def test_show_tables_says_how_to_list_them(warehouse):
    assert "user_tables" in warehouse.run("sql", "SHOW TABLES", expect=Exit.SQL).stderr
