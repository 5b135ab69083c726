-- Once: calve run setup.sql

CREATE TABLE stores (store_id NUMBER(4) PRIMARY KEY, region VARCHAR2(10) NOT NULL);
INSERT INTO stores SELECT LEVEL, CASE WHEN LEVEL <= 3 THEN 'North' ELSE 'South' END FROM dual CONNECT BY LEVEL <= 8;

CREATE TABLE products (product_id NUMBER(6) PRIMARY KEY, name VARCHAR2(30) NOT NULL);
INSERT INTO products SELECT LEVEL, 'Product ' || LEVEL FROM dual CONNECT BY LEVEL <= 50;

-- One partition for each day. The foreign keys describe the model and cost nothing, since nobody checks them.
CREATE TABLE sales (
  line_id    NUMBER(12)   NOT NULL,
  sold_at    DATE         NOT NULL,
  store_id   NUMBER(4)    NOT NULL CONSTRAINT sales_store REFERENCES stores RELY DISABLE NOVALIDATE,
  product_id NUMBER(6)    NOT NULL CONSTRAINT sales_product REFERENCES products RELY DISABLE NOVALIDATE,
  quantity   NUMBER(4)    NOT NULL CONSTRAINT sales_quantity CHECK (quantity > 0),
  amount     NUMBER(10,2) NOT NULL
)
PARTITION BY RANGE (sold_at) INTERVAL (NUMTODSINTERVAL(1, 'DAY'))
(PARTITION history VALUES LESS THAN (DATE '2024-03-01'));

CREATE MATERIALIZED VIEW LOG ON sales WITH ROWID (sold_at, store_id, amount) INCLUDING NEW VALUES;

CREATE MATERIALIZED VIEW daily_sales REFRESH FAST ON DEMAND AS
  SELECT TRUNC(s.sold_at) AS day, t.region, COUNT(*) AS line_count, SUM(s.amount) AS amount
  FROM sales s JOIN stores t ON t.store_id = s.store_id
  GROUP BY TRUNC(s.sold_at), t.region;

-- The rest serves only daily.sql.

CREATE DIRECTORY inbox AS '.';

CREATE TABLE till_file (
  line_id NUMBER(12), sold_at DATE, store_id NUMBER(4), product_id NUMBER(6), quantity NUMBER(4), amount NUMBER(10,2)
)
ORGANIZATION EXTERNAL (
  TYPE ORACLE_LOADER DEFAULT DIRECTORY inbox
  ACCESS PARAMETERS (
    RECORDS DELIMITED BY NEWLINE SKIP 1
    FIELDS TERMINATED BY ',' DATE_FORMAT DATE MASK 'YYYY-MM-DD HH24:MI:SS')
  LOCATION ('none.csv'));

CREATE TABLE sales_refused (
  line_id NUMBER(12), sold_at DATE, store_id NUMBER(4), product_id NUMBER(6), quantity NUMBER(4), amount NUMBER(10,2)
);
