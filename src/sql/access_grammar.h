/* access_grammar.h: what the files that parse access parameters share. */
#pragma once

#include "sql/access.h"
#include "sql/parser.h"

/* A field that is named before all fields are known. */
typedef struct {
    sql_name name;
    record_part *part;
} field_use;

typedef struct {
    parser parser;
    access_parameters *out;
    SQL_LIST(field_use) uses;
    SQL_LIST(sql_place) places; /* of the fields */
    bool lists_fields;
} access_parser;

/* Oracle's number for any error in access parameters. */
enum { ACCESS_ERROR = 29913 };

/* access_values.c */

/* In single or double quotes, or in hexadecimal. In a mark, which is never empty, \t and the like are read too. */
FALLIBLE access_string(parser *p, const char *what, span *out);
FALLIBLE access_mark(parser *p, span *out);
bool access_next_is_string(const parser *p);
FALLIBLE access_mask(parser *p, const char **out);
/* From 1 to the size of the longest record. */
FALLIBLE access_size(parser *p, const char *what, size_t *out);

/* access_fields.c */

FALLIBLE access_test(access_parser *a, const record_test **out);
/* The operator and the value of a comparison. */
FALLIBLE access_comparison(parser *p, record_test *out);
/* Each takes nothing if its clause is not next. */
FALLIBLE access_marks(parser *p, field_marks *marks);
void access_trim(parser *p, field_trim *trim);
FALLIBLE access_field_list(access_parser *a);
FALLIBLE access_transforms(access_parser *a);
/* Supplies the fields that were not listed, and checks them all. */
FALLIBLE access_finish(access_parser *a, const schema *columns);
