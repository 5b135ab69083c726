/* dialect.h: names, types, values and conditions as PostgreSQL's SQL. Each function appends. */
#pragma once

#include "catalog/name.h"
#include "scan/condition.h"

enum { DIALECT_MOST_NAME_BYTES = 63 };

void dialect_name(const char *name, buffer *out);
void dialect_table(qualified_name name, buffer *out);
void dialect_string(span text, buffer *out);
/* Of a primitive type. */
void dialect_type(const datatype *t, buffer *out);
bool dialect_same_type(const datatype *a, const datatype *b);

/* Whether the server compares values of this type exactly as Calve does, given dialect_operand. */
bool dialect_compares(const datatype *t);
/* A column of such a type, for a comparison that is an `ordering` or else for equality. */
void dialect_operand(const char *name, const datatype *t, bool ordering, buffer *out);
/* A value of such a type. False if it has no exact literal; what was appended must then be dropped. */
MUST_USE bool dialect_value(const datatype *t, const value *v, buffer *out);

/* A WHERE clause of those conditions that can be said. */
void dialect_where(const schema *columns, const scan_condition *conditions, size_t count, buffer *out);
