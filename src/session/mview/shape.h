/* shape.h: what a bound query's form proves about refreshing a part of its result. */
#pragma once

#include "bind/plan.h"
#include "table/table.h"

/* A column of the result that is a function of one partition column of a table, such that the rows with one value of
 * it come only from the table's rows that give that value. */
typedef struct {
    size_t view_column, table_column;
    const bound *function; /* of column 0 */
    bool keeps_order;      /* a greater key never gives a lesser value */
    bool prints_year;      /* so that holds only for years of four digits */
    int32_t buckets;       /* if it is the column itself, by whose hash the table is partitioned; else 0 */
} view_key;

typedef struct {
    view_key *items; /* those without buckets come first */
    size_t count;
    const char *obstacle; /* why there are none */
} view_keys;

/* `scanned` is how the query reads the table, which it must do nowhere else. `stored` are the view's columns. */
FALLIBLE shape_find_keys(const bound_query *q, const relation *scanned, const table_metadata *table,
                         const schema *stored, arena *a, view_keys *out, calve_error *err);

/* A call whose result may differ from one refresh to the next for the same rows, or NULL. */
const bound *shape_find_volatile(const bound_query *q);
