@@sales_files.sql

CREATE DIRECTORY products_dir AS '&products';

CREATE TABLE products (product_id NUMBER(9), category VARCHAR2(20), unit_cost NUMBER(8,2))
ORGANIZATION EXTERNAL (
  TYPE ORACLE_LOADER DEFAULT DIRECTORY products_dir
  ACCESS PARAMETERS (FIELDS TERMINATED BY ',')
  LOCATION ('products.csv')
);

CREATE ICEBERG TABLE margins (
  line_id BIGINT, sold_at TIMESTAMP, store_id INT, customer_id BIGINT, category VARCHAR2(20),
  tender VARCHAR2(10), basket VARCHAR2(6), amount NUMBER(12,2), margin NUMBER(12,2)
)
PARTITION BY (DAY(sold_at));

INSERT /*+ APPEND PARALLEL */ INTO margins
SELECT s.line_id, s.sold_at, s.store_id, NVL(s.customer_id, 0), p.category, LOWER(s.tender),
       CASE WHEN s.quantity > 5 THEN 'bulk' ELSE 'single' END, s.amount, s.amount - s.quantity * p.unit_cost
FROM sales_files s JOIN products p ON p.product_id = s.product_id;
COMMIT;
