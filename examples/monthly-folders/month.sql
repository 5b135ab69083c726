-- One month. The rows and the audit entry commit together, so a month is never loaded twice or passed over.
DECLARE
  v_pattern grid.load_audit.pattern%TYPE;
BEGIN
  grid.pending_files('READINGS', v_pattern);
  DBMS_CLOUD.COPY_DATA(
    table_name    => 'READINGS',
    schema_name   => 'GRID',
    file_uri_list => 'METER_FILES:' || v_pattern,
    format        => JSON_OBJECT('type' VALUE 'parquet'));
  grid.open_next_month('READINGS');
  COMMIT;
  DBMS_OUTPUT.PUT_LINE('Loaded ' || v_pattern);
END;
/
