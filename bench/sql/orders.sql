BEGIN
  DBMS_CLOUD.CREATE_EXTERNAL_TABLE(
    table_name    => 'ORDERS_FILES',
    file_uri_list => '&source/*.parquet',
    format        => '{"type":"parquet", "schema":"first"}');
END;
/

CREATE ICEBERG TABLE orders (
  order_id BIGINT, customer_id BIGINT, order_date DATE, amount DOUBLE, status STRING, note STRING
)
PARTITION BY (YEAR(order_date), BUCKET(32, customer_id));

INSERT /*+ APPEND PARALLEL */ INTO orders SELECT * FROM orders_files;
COMMIT;
