/* reader.h: what the footer of an input opened by parquet_format tells, and the choice of its rows.
 * A cursor's `locate` gives a row's position in the whole file, plus one, whichever rows are chosen. A request for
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

/* Rows of a row group, counted from its start, up to but without `end`. */
typedef struct {
    uint64_t first, end;
} parquet_rows;

typedef struct {
    parquet_rows rows;
    column_stats stats;
} parquet_page;

typedef struct {
    parquet_page *items;
    size_t count;
} parquet_pages;

/* The same for each of the field's pages, which together cover the row group. There are none where the file has no
 * usable page index for the field, or only one page. */
FALLIBLE parquet_page_stats(const input *in, size_t group, const field *f, arena *a, parquet_pages *out,
                            calve_error *err);

/* The footer's value for a key. Its data is NULL if there is none. */
span parquet_metadata(const input *in, const char *key);

/* Takes days as they are stored, whatever calendar the footer names, as Iceberg does with a table's files. Before any
 * claim. */
void parquet_keep_days(const input *in);

/* Leaves all but these rows of a row group out of the input's pieces. They are in order, not empty and apart, and are
 * borrowed until the input is closed. Before any claim. */
void parquet_choose_rows(input *in, size_t group, const parquet_rows *ranges, size_t count);

typedef struct {
    uint64_t pages, pages_read; /* data pages of the requested columns, in the row groups that have chosen rows */
    uint64_t bytes;             /* the footer, dictionaries and page headers too */
} parquet_cost;

/* Adds what one cursor would read for the chosen rows. Reads page headers to tell. */
FALLIBLE parquet_add_cost(const input *in, const read_request *request, parquet_cost *cost, calve_error *err);
