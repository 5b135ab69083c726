/* print.h: values as text, with ISO dates, every digit of a decimal, and the shortest digits of a float that read
 * back the same. Binaries are in hexadecimal. */
#pragma once

#include "column/column.h"

/* NULL appends nothing. */
void print_value(const datatype *t, const value *v, buffer *out);
/* Any column; a nested value is written as JSON. */
void print_cell(const column *c, size_t row, buffer *out);
/* The same, but a decimal loses the zeros at the end of its fraction. */
void print_cell_trimmed(const column *c, size_t row, buffer *out);
void print_json(const column *c, size_t row, buffer *out);
/* A JSON string, with its quotes. */
void print_json_string(span text, buffer *out);
/* Text between two of these quotes, with each one inside it doubled, as SQL has strings and names. */
void print_quoted(span text, char quote, buffer *out);
