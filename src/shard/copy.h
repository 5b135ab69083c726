/* copy.h: batches as the rows of PostgreSQL's binary COPY format, and back. The types are those of dialect.h. */
#pragma once

#include "column/column.h"
#include "column/fault.h"

/* PostgreSQL counts from the year 2000. */
enum { COPY_EPOCH_DAYS = 10957 };
#define COPY_EPOCH_US (COPY_EPOCH_DAYS * INT64_C(86400000000))

/* A number is a header of four 16-bit words, and then digits to the base 10,000. */
enum { NUMERIC_HEADER_BYTES = 8, NUMERIC_BASE = 10000, NUMERIC_NEGATIVE = 0x4000 };

/* Adds a fault for each value that PostgreSQL cannot hold: text with a zero byte, or a day outside its calendar. */
void copy_check(const batch *rows, fault_list *faults);

/* Encodes each row into out[lanes[row]], keeping their order. A row whose lane is `count` is left out. False when
 * memory runs out. */
MUST_USE bool copy_encode(const batch *rows, const uint32_t *lanes, size_t count, arena *a, span *out);

/* Decodes whole rows that have a value for each of these columns. */
FALLIBLE copy_decode(span bytes, const schema *columns, arena *a, batch *out, calve_error *err);
