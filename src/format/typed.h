/* typed.h: what the readers of files with a schema share: the making of Iceberg's types, and of a batch. */
#pragma once

#include "format/format.h"

#define MOST_ROW_BYTES GIB

/* A column that Iceberg cannot hold is listed as BINARY, and refused only by a read that asks for it. These reasons
 * follow its name. */
#define REFUSE_EMPTY_STRUCT "has a struct without fields, which Iceberg cannot hold"
#define REFUSE_EMPTY_FIXED "has a fixed length of no bytes, which Iceberg cannot hold"
FALLIBLE typed_refuse(const char *file_name, const field *f, const char *reason, calve_error *err);

/* Makes a decimal type, and gives NULL or the reason to refuse it. */
const char *typed_decimal(int64_t precision, int64_t scale, datatype *out);

/* Makes a nested type with zeroed children. Those of a list or a map have their names, and a key is required. */
FALLIBLE typed_nest(type_kind kind, size_t count, arena *a, datatype *out, calve_error *err);

/* Fails for a type that stands too deep. A column's own depth is 1. */
FALLIBLE typed_check_depth(unsigned depth, calve_error *err);

/* Copies a field's name, which must be text. */
FALLIBLE typed_name(span name, arena *a, field *f, calve_error *err);

/* Makes the requested columns, each source only once, and gives their faults their places. Both functions return false
 * when they fail. */
typedef bool (*column_maker)(void *context, size_t source, fault_list *faults, column *out);
MUST_USE bool typed_batch(const read_request *request, size_t rows, column_maker make, void *context,
                          fault_list *faults, batch *out);
