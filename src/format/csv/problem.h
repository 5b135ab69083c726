/* problem.h: what can be wrong with a record, and whether reading can go on after it.
 * A bad record is a fault of its row only when its end is certain. Otherwise it is an error, since it may have
 * swallowed good rows. */
#pragma once

#include "base/error.h"
#include "format/csv/block.h"

/* Whole records, and where they came from. */
typedef struct {
    const char *name;
    const csv_dialect *dialect;
    span text;
    uint64_t line; /* on which the text starts */
} csv_source;

uint64_t csv_line_at(const csv_source *from, size_t offset);

FALLIBLE csv_long_record(const char *name, uint64_t line, calve_error *err);

/* For a block read at this offset: an error if it found no whole record, or if its first is too long. */
FALLIBLE csv_check_block(const csv_source *from, size_t offset, const csv_block *b, calve_error *err);

/* An error if a misquoted row spans lines. */
FALLIBLE csv_check_quotes(const csv_source *from, size_t offset, const csv_block *b, size_t row, calve_error *err);

/* What a good row looks like. */
typedef struct {
    size_t columns;
    bool trailing; /* it ends with a delimiter, so it has one more field, which is empty */
} csv_shape;

bool csv_row_fits(const csv_block *b, size_t row, csv_shape shape);

/* Says why a row does not fit. NULL when memory runs out. */
const char *csv_row_problem(const csv_source *from, size_t offset, const csv_block *b, size_t row, csv_shape shape,
                            arena *a);
/* The reason for a row with another number of fields, or NULL when memory runs out. */
const char *csv_count_problem(size_t found, size_t expected, arena *a);
