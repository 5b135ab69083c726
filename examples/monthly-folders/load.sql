-- Loads one month's folder of Parquet files at a time. An audit table says which folder is next.

CREATE OR REPLACE DIRECTORY meter_files AS 'examples/monthly-folders';

CREATE TABLE "GRID"."READINGS" (
  "METER"   VARCHAR2(40 CHAR) COLLATE "USING_NLS_COMP",
  "READ_ON" DATE,
  "KWH"     NUMBER(9)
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
  VALUES (p_table, 'meters/closed_on=' || TO_CHAR(v_month_end, 'YYYY-MM-DD') || '/*.parquet', v_month_end);
END;
/

-- The rows and the audit entry commit together, so a month is never loaded twice or passed over.
CREATE OR REPLACE PROCEDURE grid.load_month(p_table VARCHAR2) AS
  v_pattern load_audit.pattern%TYPE;
BEGIN
  pending_files(p_table, v_pattern);
  DBMS_CLOUD.COPY_DATA(
    table_name    => p_table,
    schema_name   => 'GRID',
    file_uri_list => 'METER_FILES:' || v_pattern,
    format        => JSON_OBJECT('type' VALUE 'parquet'));
  open_next_month(p_table);
  COMMIT;
  DBMS_OUTPUT.PUT_LINE('Loaded ' || v_pattern);
END;
/

INSERT INTO grid.load_audit VALUES ('READINGS', 'meters/closed_on=2025-01-31/*.parquet', DATE '2025-01-31');
COMMIT;

-- A scheduler would make one of these calls each month.
EXEC grid.load_month('READINGS')
EXEC grid.load_month('READINGS')

SELECT TO_CHAR(read_on, 'YYYY-MM') AS month, COUNT(*) AS readings, SUM(kwh) AS kwh
FROM grid.readings
GROUP BY TO_CHAR(read_on, 'YYYY-MM')
ORDER BY 1;
