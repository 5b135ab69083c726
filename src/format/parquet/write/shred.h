/* shred.h: a column as Parquet sees it: for each leaf, levels and the values that are present. */
#pragma once

#include "column/sparse.h"

typedef struct {
    size_t slots;               /* values, NULLs and empty lists */
    const uint8_t *definitions; /* one for each slot; NULL when every slot holds a value */
    const uint8_t *repetitions; /* NULL when each slot is a row */
    column values;              /* without NULLs */
} shredded;

typedef calve_status (*shred_visit)(void *context, const shredded *leaf, calve_error *err);

/* Visits the leaves of a top-level field depth first. What a visit allocates in the arena dies with it. */
FALLIBLE shred_column(const field *f, const sparse_column *c, arena *a, shred_visit visit, void *context,
                      calve_error *err);
