/* reader.h: what the footer of an input opened by parquet_format tells, and the choice of its row groups.
 * A cursor's `locate` gives a row's position in the whole file, plus one, whichever groups are chosen. A request for
 * no columns gives batches that only count rows, and reads no page. */
#pragma once

#include "column/value.h"
#include "format/format.h"

typedef struct {
    uint64_t first_row; /* from 0 */
    uint64_t rows;
    uint64_t stored_bytes;
} parquet_row_group;

size_t parquet_row_group_count(const input *in);
parquet_row_group parquet_row_group_at(const input *in, size_t group);

/* What a row group holds in a primitive field, which is one of in->columns or of their descendants. Bounds that the
 * format does not vouch for are left unknown. They live in the arena and the input. */
FALLIBLE parquet_row_group_stats(const input *in, size_t group, const field *f, arena *a, column_stats *out,
                                 calve_error *err);

/* The footer's value for a key. Its data is NULL if there is none. */
span parquet_metadata(const input *in, const char *key);

/* Leaves a row group out of the input's pieces. Before any claim. */
void parquet_skip_row_group(input *in, size_t group);
