/* gather.h: DuckDB's chunks, copied one after another into a batch of ours. One thread at a time. */
#pragma once

#include "column/column.h"
#include "query/duck/library.h"

typedef struct gathered_column gathered_column;
/* A zeroed one can be freed. */
typedef struct {
    const schema *columns;
    gathered_column *parts;
    size_t rows;
    bool checked; /* the chunks' types are those of the columns */
    arena memory;
} gather;

MUST_USE bool gather_init(gather *g, const schema *columns);
void gather_free(gather *g);

/* Appends a flat chunk, but for its first `skipped` columns. */
FALLIBLE gather_add(gather *g, duckdb_data_chunk chunk, size_t skipped, calve_error *err);
size_t gather_bytes(const gather *g);

/* Hands out what has been gathered, which lasts until the next gather_add, and starts again. */
MUST_USE bool gather_take(gather *g, arena *a, batch *out);
