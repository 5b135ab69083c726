/* types.h: the DuckDB type that stands for each of ours. A map is a list of structs of a key and a value. */
#pragma once

#include "column/value.h"
#include "query/duck/library.h"

/* The caller destroys it. NULL when memory runs out. */
duckdb_logical_type duck_type_new(const datatype *t);

/* Whether `theirs`, which this destroys, stands for `t`. */
bool duck_type_take_and_match(duckdb_logical_type theirs, const datatype *t);

/* Whether DuckDB holds the values as strings. */
static inline bool duck_type_is_bytes(const datatype *t) { return t->kind >= TYPE_STRING && !type_is_nested(t); }

/* Bytes for each value of any other primitive type in DuckDB's vectors. */
uint32_t duck_type_width(const datatype *t);

/* Sets parameter `number`, from 1. */
MUST_USE bool duck_bind_value(duckdb_prepared_statement prepared, idx_t number, const datatype *t, const value *v);
