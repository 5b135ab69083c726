/* translate.h: a plan as DuckDB's SQL.
 * T1. The text holds only our own words, names (c1, t2, w3) and digits. Other values are parameters.
 * T2. Each column has exactly the DuckDB type that stands for its own.
 * T3. DuckDB's operators are used only where they mean the same as ours. The rest calls our evaluator.
 * T4. Each reading appears once, and outside any part that DuckDB repeats. */
#pragma once

#include "query/reading.h"

typedef struct {
    duck_statement statement; /* its text, result, expressions and parameters */
    SQL_LIST(reading) readings;
} translation;

/* The result has the table's columns, and one more if it has none. */
FALLIBLE translate(query_state *run, plan_table table, plan_order order, translation *out);
