/* footer.h: what the end of an ORC file tells (ORC spec: File Tail). */
#pragma once

#include "format/orc/schema.h"
#include "format/orc/stream.h"

/* Its indexes, its data and its own footer follow each other, within the file. */
typedef struct {
    uint64_t offset, index_bytes, data_bytes, footer_bytes;
    uint64_t first_row, rows;
} orc_stripe;

typedef struct {
    orc_source source;
    orc_schema schema;
    orc_stripe *stripes; /* those with rows */
    size_t stripe_count;
    uint64_t rows;
    uint64_t stride; /* the rows between two entries of an index; 0 without indexes */
    bool from_java;
    bool julian; /* its calendar is Julian before 1582 */
} orc_footer;

FALLIBLE orc_footer_read(file *f, arena *a, orc_footer *out, calve_error *err);
