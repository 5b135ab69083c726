-- A table of readings, and an audit table that says which folder is next.

CREATE OR REPLACE DIRECTORY meter_files AS 'examples/monthly-folders';

CREATE TABLE "GRID"."READINGS" (
  "METER"     VARCHAR2(40 CHAR) COLLATE "USING_NLS_COMP",
  "READ_ON"   DATE,
  "KWH"       NUMBER(9),
  "CLOSED_ON" DATE
) DEFAULT COLLATION "USING_NLS_COMP";

CREATE TABLE grid.load_audit (
  loads_into VARCHAR2(128 BYTE),
  pattern    VARCHAR2(400 BYTE),
  month_end  DATE
);

CREATE OR REPLACE PROCEDURE grid.pending_files(p_table VARCHAR2, p_pattern OUT VARCHAR2) AS
BEGIN
  SELECT a.pattern INTO p_pattern
  FROM load_audit a
  WHERE a.loads_into = p_table
    AND a.month_end = (SELECT MAX(month_end) FROM load_audit WHERE loads_into = p_table);
END;
/

CREATE OR REPLACE PROCEDURE grid.open_next_month(p_table VARCHAR2) AS
  v_month_end DATE;
BEGIN
  SELECT LAST_DAY(ADD_MONTHS(MAX(month_end), 1)) INTO v_month_end FROM load_audit WHERE loads_into = p_table;
  INSERT INTO load_audit (loads_into, pattern, month_end)
  VALUES (p_table, 'meters/closed_on=' || TO_CHAR(v_month_end, 'DD-MM-YYYY') || '/*.parquet', v_month_end);
END;
/

INSERT INTO grid.load_audit VALUES ('READINGS', 'meters/closed_on=31-01-2025/*.parquet', DATE '2025-01-31');
COMMIT;
