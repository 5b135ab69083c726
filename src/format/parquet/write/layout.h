/* layout.h: an Iceberg schema as Parquet's tree of nodes (Iceberg table spec, Appendix A). */
#pragma once

#include "column/type.h"
#include "format/parquet/write/emit.h"

/* A primitive field: one chunk in every row group. */
typedef struct {
    const field *field;
    const char **path;
    size_t path_length;
    uint8_t max_definition, max_repetition;
} layout_leaf;

typedef struct {
    layout_leaf *leaves; /* depth first */
    size_t nleaves;
    size_t nnodes; /* groups and the root too */
} file_layout;

FALLIBLE layout_make(const schema *s, arena *a, file_layout *out, calve_error *err);

parquet_physical layout_physical(const datatype *t);
/* The bytes of one stored value; 0 for strings and binaries. A boolean counts as one. */
uint32_t layout_width(const datatype *t);

/* Appends the `nnodes` SchemaElements. */
void layout_emit(const schema *s, buffer *out);
