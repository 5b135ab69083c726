/* coding.h: finds a chunk's distinct values, and the code of each value. Columns here have no NULLs. */
#pragma once

#include "format/parquet/write/rank.h"

typedef struct {
    const uint32_t *codes; /* one for each value; NULL when there is no dictionary */
    column entries;        /* distinct, and every one used */
    bool sorted;
} coding;

/* Each builds in the arena, returns false when memory runs out, and leaves `out` alone where it does not apply. */

/* For a coded column, by the ranks of its entries. */
MUST_USE bool coding_by_rank(const column *c, ranking *r, arena *a, coding *out);
/* For numbers that lie on an even grid of not too many steps: ids, dates, whole seconds, prices. */
MUST_USE bool coding_by_grid(const column *c, arena *a, coding *out);
/* For any values, of which at most `limit` may be distinct. If that is `doubtful`, a sample is tried first. */
MUST_USE bool coding_by_hash(const column *c, size_t limit, bool doubtful, arena *a, coding *out);
