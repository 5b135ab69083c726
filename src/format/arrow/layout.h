/* layout.h: an Arrow schema as Iceberg's types, and how each field's arrays are laid out. */
#pragma once

#include "format/stored.h"

typedef enum {
    LAYOUT_NULL,
    LAYOUT_BITS,
    LAYOUT_FIXED,   /* `width` bytes for each value */
    LAYOUT_STRINGS, /* offsets of `width` bytes */
    LAYOUT_VIEWS,
    LAYOUT_LIST,       /* offsets of `width` bytes; a map too */
    LAYOUT_LIST_VIEW,  /* offsets and sizes of `width` bytes */
    LAYOUT_FIXED_LIST, /* `width` elements in each */
    LAYOUT_STRUCT,
    LAYOUT_DICTIONARY, /* indexes of `width` bytes into the one child */
    LAYOUT_RUNS,       /* run ends of `width` bytes, and the one child */
    LAYOUT_SPARSE_UNION,
    LAYOUT_DENSE_UNION,
} layout_kind;

/* What a fixed-width value needs that no value of a Parquet file does. Its stored_form applies after this. */
typedef enum {
    STEP_NONE,
    STEP_SMALL_INTEGER,
    STEP_BYTE_BOOL,
    STEP_DATE_MILLIS,
    STEP_SECONDS,
    STEP_DURATION,
    STEP_INTERVAL,
    STEP_WIDE_DECIMAL,
} layout_step;

typedef struct arrow_layout arrow_layout;
struct arrow_layout {
    layout_kind kind;
    const datatype *type;
    uint32_t width;
    bool is_unsigned;
    layout_step step;
    int exponent; /* of the power of ten that a duration or a wide decimal is multiplied by */
    stored_form form;
    arrow_layout *children; /* one for each of type->children, or the one that holds the values */
    int8_t *type_ids;       /* of a union's members */
};

/* Of a stream's schema. `root` is a struct of `columns`; an array of any other type is the one column, and then
 * *bare is set. Fails, naming the column, for a type that no table can hold. */
FALLIBLE arrow_layout_read(const struct ArrowSchema *from, arena *a, arrow_layout *root, bool *bare, calve_error *err);
