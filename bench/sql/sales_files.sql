CREATE DIRECTORY sales_dir AS '&source';

CREATE TABLE sales_files (
  line_id BIGINT, sold_at TIMESTAMP, store_id INT, product_id INT, customer_id BIGINT,
  quantity INT, amount NUMBER(12,2), tender VARCHAR2(10), description VARCHAR2(60)
)
ORGANIZATION EXTERNAL (
  TYPE ORACLE_LOADER DEFAULT DIRECTORY sales_dir
  ACCESS PARAMETERS (FIELDS TERMINATED BY '|')
  LOCATION ('*.dat')
);
