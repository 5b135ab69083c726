CREATE ICEBERG TABLE products (product_id INT PRIMARY KEY);
INSERT INTO products SELECT LEVEL - 1 FROM dual CONNECT BY LEVEL <= &products;

CREATE ICEBERG TABLE sales (
  line_id BIGINT PRIMARY KEY &state, sold_at TIMESTAMP, store_id INT, product_id INT REFERENCES products &state,
  customer_id BIGINT, quantity INT CHECK (quantity BETWEEN -1000 AND 1000) &state, amount NUMBER(12,2),
  tender STRING, description STRING
)
PARTITION BY (DAY(sold_at));
