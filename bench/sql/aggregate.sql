SELECT tender, COUNT(*), COUNT(customer_id), SUM(quantity), SUM(amount), MAX(store_id), MAX(sold_at)
FROM sales
GROUP BY tender
ORDER BY tender;
