-- After any change: calve run publish.sql
-- Both calls read only the days that have changed: the new one, and those that got late rows.

EXEC dbms_stats.gather_table_stats(user, 'sales')
EXEC dbms_mview.refresh('daily_sales')

SELECT * FROM daily_sales ORDER BY day, region;
