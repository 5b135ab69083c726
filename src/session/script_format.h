/* script_format.h: the rows of one query as an aligned table, CSV or JSON. Memory does not grow with the result. */
#pragma once

#include "column/column.h"

/* Fill in the first group and leave the rest zero. */
typedef struct {
    calve_format format;
    bool heading;
    const schema *columns;

    buffer text; /* what is ready; the caller takes it when it likes */
    uint64_t rows;
    buffer cell, keys;
    buffer page, page_cells, widths; /* a table's rows wait here until their columns have been measured */
    bool ruled;
} result_text;

FALLIBLE result_text_begin(result_text *r, calve_error *err);
FALLIBLE result_text_add(result_text *r, const batch *rows, calve_error *err);
/* JSON only: one row as an object, with nothing around it. */
void result_text_put_object(result_text *r, const batch *rows, size_t row);
FALLIBLE result_text_end(result_text *r, calve_error *err);
void result_text_free(result_text *r);
