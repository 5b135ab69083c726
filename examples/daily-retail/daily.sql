-- Each day: calve run daily.sql 2024-03-04

-- An exchange takes out whatever the partition holds, and a second run would append the late rows again.
DECLARE
  held NUMBER;
BEGIN
  SELECT COUNT(*) INTO held FROM sales PARTITION FOR (DATE '&1');
  IF held > 0 THEN
    RAISE_APPLICATION_ERROR(-20001, 'sales has rows of &1 already');
  END IF;
END;
/

ALTER TABLE till_file LOCATION ('&1..csv');

-- After a run that stopped half way, this fails before any row is loaded twice.
CREATE TABLE sales_today FOR EXCHANGE WITH TABLE sales;

-- One read splits the file three ways. Late rows are appended, since their partitions hold rows already.
INSERT FIRST
  WHEN amount IS NULL OR quantity <= 0 THEN INTO sales_refused
  WHEN TRUNC(sold_at) = DATE '&1'      THEN INTO sales_today
  ELSE                                      INTO sales
SELECT * FROM till_file;

-- Readers see the whole day arrive at once, and no row is copied.
ALTER TABLE sales EXCHANGE PARTITION FOR (DATE '&1') WITH TABLE sales_today;
DROP TABLE sales_today;
