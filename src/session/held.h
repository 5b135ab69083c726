/* held.h: rows of INSERT ... VALUES that wait in memory, so that many statements make one file.
 * A table's rows only grow, and a set says how many of them it has, so a copy of a set is a savepoint that stays good
 * after the rows have been written out. Adding to a set spoils those of its copies that have more rows than it. */
#pragma once

#include "table/table.h"

typedef struct held_rows held_rows;

typedef struct {
    table *table;
    held_rows *rows;
    size_t count;
} held_part;

/* A zeroed set is empty. */
typedef struct {
    held_part *parts;
    size_t count;
} held_set;

/* The row has one value for each of the table's columns, of its type; those of nested columns are NULL.
 * These give false when memory runs out, and then leave the set as it was. */
MUST_USE bool held_add(held_set *set, table *t, const value *row);
MUST_USE bool held_assign(held_set *to, const held_set *from);

void held_drop(held_set *set, const table *t);
void held_free(held_set *set);

/* NULL if the set has no rows of the table. */
const held_part *held_find(const held_set *set, const table *t);
size_t held_bytes(const held_set *set);

/* A view of some rows of one column, which lasts until the next held_add. */
MUST_USE bool held_column(const held_part *part, size_t index, size_t first, size_t rows, arena *a, column *out);
