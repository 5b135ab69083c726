/* segment_layout.h: the bytes that pack.c writes and unpack.c reads. They never outlive the process. */
#pragma once

#include "column/grid.h"

typedef struct {
    uint64_t order;
    uint32_t bytes, rows;
} segment_header; /* then a uint32_t for each column: where it starts */

/* FORM_MASK is followed by a bit for each row, and then by a column of the `total` rows whose bit is set. */
typedef enum { FORM_PLAIN, FORM_NARROW, FORM_CODED, FORM_MASK } column_form;

/* The main array is the values, the codes, or the lengths of strings, lists and maps. */
typedef struct {
    uint8_t form;
    bool has_nulls;       /* in or under a nested column, where they keep their slots */
    bool on_grid : 1;     /* a grid comes first, and the main array holds places on it, of 4 bytes each */
    bool nibbles : 1;     /* the bytes are lower-case hexadecimal digits, as ids and hashes are, and two share a byte */
    uint8_t stored_width; /* of each number in the main array; when that is less than its own, an int64 base follows */
    uint32_t total;       /* of the lengths */
} column_header;          /* then validity, the main array, and the bytes or the children */

static inline size_t segment_aligned(size_t size) { return (size + 7) & ~(size_t)7; }
