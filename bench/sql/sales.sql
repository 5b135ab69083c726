@@sales_files.sql

CREATE ICEBERG TABLE sales (
  line_id BIGINT, sold_at TIMESTAMP, store_id INT, product_id INT, customer_id BIGINT,
  quantity INT, amount NUMBER(12,2), tender VARCHAR2(10), description VARCHAR2(60)
)
PARTITION BY (DAY(sold_at));

INSERT /*+ APPEND PARALLEL */ INTO sales SELECT * FROM sales_files;
COMMIT;
