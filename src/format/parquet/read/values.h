/* values.h: decoding the values of one page, in any encoding. NULLs have no place here. */
#pragma once

#include "format/parquet/read/delta.h"
#include "format/parquet/read/hybrid.h"
#include "format/parquet/read/schema.h"

/* Stored values side by side. A zeroed one is empty. */
typedef struct {
    size_t count;
    buffer bytes;
    buffer offsets;  /* BYTE_ARRAY: count + 1 positions in `bytes`, once anything was added */
    size_t limit;    /* for `bytes`, under 2 GiB */
    bool overflowed; /* a call failed because of the limit */
} dense_values;

void dense_clear(dense_values *v, size_t limit);
void dense_free(dense_values *v);
FALLIBLE dense_overflow(dense_values *v, calve_error *err);
/* Appends the dictionary's entries with these codes, which are in range. */
FALLIBLE dense_gather(dense_values *v, const schema_leaf *leaf, const dense_values *entries, const uint32_t *codes,
                      size_t count, calve_error *err);

/* A zeroed one is ready to begin. */
typedef struct {
    const schema_leaf *leaf;
    int32_t encoding;
    const uint8_t *at, *end;
    hybrid runs;
    delta_decoder deltas;   /* the numbers, or the lengths of byte arrays or their suffixes */
    delta_decoder prefixes; /* DELTA_BYTE_ARRAY */
    buffer previous;
    size_t stream_bytes, streamed; /* BYTE_STREAM_SPLIT */
} value_decoder;

/* Borrows the bytes, which are followed by PADDING more. */
FALLIBLE values_begin(value_decoder *d, const schema_leaf *leaf, int32_t encoding, span bytes, calve_error *err);
void values_free(value_decoder *d);

static inline bool values_are_codes(const value_decoder *d) { return d->encoding == PARQUET_RLE_DICTIONARY; }
/* For a page of codes: reads them, and checks them against the dictionary's size. */
FALLIBLE values_read_codes(value_decoder *d, size_t entries, uint32_t *out, size_t count, calve_error *err);
/* For any other page: appends the next values. */
FALLIBLE values_read(value_decoder *d, dense_values *out, size_t count, calve_error *err);
