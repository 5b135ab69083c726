-- An update by exchange. A store overcharged by a tenth on one day: calve run correct.sql 2024-03-04 3
-- The day is corrected in a copy, which can be checked at leisure while readers still see the old one.

CREATE TABLE sales_corrected AS SELECT * FROM sales WHERE 1 = 2;
INSERT INTO sales_corrected SELECT * FROM sales PARTITION FOR (DATE '&1');
UPDATE sales_corrected SET amount = amount / 1.1 WHERE store_id = &2;

ALTER TABLE sales EXCHANGE PARTITION FOR (DATE '&1') WITH TABLE sales_corrected;
DROP TABLE sales_corrected;
