/* rows.h: a relation whose rows are gathered in memory each time that it is opened. */
#pragma once

#include "session/dictionary/view.h"

typedef calve_status (*view_gatherer)(view_rows *rows, const void *context, calve_error *err);

/* It borrows the name, the fields and the context. NULL when memory runs out. */
MUST_USE relation *view_relation(session *s, const char *name, schema columns, view_gatherer gather,
                                 const void *context, arena *a);

/* Whether the query's conditions let the column have this text. True for a column that the view lacks. */
bool view_allows(const view_rows *rows, const char *column, const char *text);
void view_want_schema(view_rows *rows, const char *schema_name);
/* Copies a value of the column's own type. */
void view_value(view_rows *rows, const char *column, value v);
