/* fill.h: our columns into DuckDB's vectors. A filled vector owns all that it points to, so DuckDB may keep it. */
#pragma once

#include "column/column.h"
#include "query/duck/library.h"

/* Rows first to first + rows - 1 into a flat vector with room for them. `a` is scratch space. Both of these return
 * false when memory runs out. */
MUST_USE bool duck_fill(duckdb_vector to, const column *c, size_t first, size_t rows, arena *a);

/* The latest dictionary of one column, as a vector that ends with a NULL. A zeroed one is ready. */
typedef struct {
    duckdb_vector entries;
    uint64_t id;
    size_t count;
    size_t rows_since; /* filled since it was made */
} duck_dictionary;

/* The same for a column of a chunk, which may become a selection from `known`. */
MUST_USE bool duck_fill_coded(duckdb_vector to, const column *c, size_t first, size_t rows, duck_dictionary *known,
                              arena *a);
void duck_dictionary_free(duck_dictionary *d);
