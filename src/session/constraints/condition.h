/* condition.h: the SQL of CHECK constraints. A condition sees only its row, and no setting of a session, so that it
 * means the same to every writer. */
#pragma once

#include "sql/ddl.h"
#include "table/checks.h"

/* The check_binder. */
FALLIBLE condition_bind(const table *t, const constraint *c, arena *a, const row_test **out, calve_error *err);

/* Fills in the text and the columns of a new CHECK. */
FALLIBLE condition_define(const table *t, const sql_expr *e, arena *a, constraint *c, calve_error *err);

/* Changes the text for a column's new name. `columns` still has the old one. */
FALLIBLE condition_rename_column(constraint *c, const schema *columns, size_t index, const char *name, arena *a,
                                 calve_error *err);
