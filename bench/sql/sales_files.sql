CREATE DIRECTORY sales_dir AS '&source';

CREATE TABLE sales_files (
  line_id NUMBER(18), sold_at TIMESTAMP, store_id NUMBER(9), product_id NUMBER(9), customer_id NUMBER(18),
  quantity NUMBER(9), amount NUMBER(12,2), tender VARCHAR2(10), description VARCHAR2(60)
)
ORGANIZATION EXTERNAL (
  TYPE ORACLE_LOADER DEFAULT DIRECTORY sales_dir
  ACCESS PARAMETERS (FIELDS TERMINATED BY '|')
  LOCATION ('*.dat')
);
