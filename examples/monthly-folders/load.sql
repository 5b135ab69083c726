-- A year of monthly folders. A scheduler would run month.sql once a month.

@@setup.sql

@@month.sql
@@month.sql
@@month.sql
@@month.sql
@@month.sql
@@month.sql
@@month.sql
@@month.sql
@@month.sql
@@month.sql
@@month.sql
@@month.sql

SELECT closed_on, COUNT(*) AS readings, SUM(kwh) AS kwh FROM grid.readings GROUP BY closed_on ORDER BY 1;
