-- The same load without an audit table. Call RUN_PIPELINE_ONCE as often as you like.

CREATE TABLE grid.piped (meter VARCHAR2(40 CHAR), read_on DATE, kwh NUMBER(9), closed_on DATE);

BEGIN
  DBMS_CLOUD_PIPELINE.CREATE_PIPELINE('METERS', 'LOAD', JSON_OBJECT(
    'location'    VALUE 'examples/monthly-folders/meters',
    'table_owner' VALUE 'GRID',
    'table_name'  VALUE 'PIPED',
    'format'      VALUE '{"type": "parquet"}'));
  DBMS_CLOUD_PIPELINE.RUN_PIPELINE_ONCE('METERS');
  DBMS_CLOUD_PIPELINE.RUN_PIPELINE_ONCE('METERS');
END;
/

SELECT status, files_loaded, rows_loaded FROM user_cloud_pipeline_history ORDER BY operation_id;
