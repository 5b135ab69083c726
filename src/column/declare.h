/* declare.h: types as users write them, in --columns and in SQL. */
#pragma once

#include "column/type.h"

/* The two differ in what a few names mean, such as DATE: a day, or Oracle's timestamp in whole seconds. */
typedef enum { DIALECT_ICEBERG, DIALECT_ORACLE } type_dialect;

/* "DECIMAL(12,2)", "VARCHAR2(30 CHAR)", "TIMESTAMP(3) WITH TIME ZONE", "LIST<INT>" and so on. */
FALLIBLE type_parse(span text, type_dialect dialect, arena *a, datatype *out, calve_error *err);

/* "id BIGINT NOT NULL, amount DECIMAL(12,2)". Names that are not in double quotes become lower case. */
FALLIBLE schema_parse(const char *text, arena *a, schema *out, calve_error *err);

/* Appends the type as text that type_parse reads back as the same type in DIALECT_ICEBERG, rules included. */
void type_declare(const datatype *t, buffer *out);

/* Appends the columns as text that schema_parse reads back the same. */
void schema_declare(const schema *columns, buffer *out);

/* The same for a message, shortened if need be. Use as type_name(t).text within the call that prints it. */
typedef struct {
    char text[120];
} type_label;
type_label type_name(const datatype *t);
