/* ddl.h: the statements that define things. Each runs inside session_define. */
#pragma once

#include "session/action.h"

/* create_table.c */

FALLIBLE run_create_table(session *s, const sql_create_table *create, uint64_t *count, calve_error *err);
/* The type that a column is declared with, which a table must be able to store. */
FALLIBLE declared_type(const session *s, const sql_column *declared, bool iceberg, arena *a, datatype *out,
                       calve_error *err);
/* ORA-00957 if one of the columns has this name. */
FALLIBLE check_new_column(const schema *columns, const sql_name *name, calve_error *err);
/* Whether CREATE ICEBERG TABLE made it, so that DATE means a day in it. */
bool table_is_iceberg_dialect(const table *t);

/* alter_table.c */

FALLIBLE run_alter_table(session *s, const sql_alter_table *alter, calve_error *err);

/* flashback.c */
FALLIBLE run_flashback(session *s, const sql_flashback *flashback, calve_error *err);

/* view.c */

FALLIBLE run_create_view(session *s, const sql_statement *statement, calve_error *err);

/* mview/statements.c */

FALLIBLE run_mview(session *s, const sql_mview *statement, calve_error *err);

/* objects.c */

FALLIBLE run_create_directory(session *s, const sql_create_directory *create, calve_error *err);
FALLIBLE run_drop(session *s, const sql_drop *drop, calve_error *err);
FALLIBLE run_truncate(session *s, const sql_object *name, calve_error *err);
FALLIBLE run_comment(session *s, const sql_comment *comment, calve_error *err);
FALLIBLE object_rename(session *s, named_object *object, const sql_name *to, calve_error *err);
