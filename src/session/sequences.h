/* sequences.h: the statements that define sequences, and NEXTVAL and CURRVAL. */
#pragma once

#include "session/work.h"

FALLIBLE run_create_sequence(session *s, const sql_sequence *create, calve_error *err);
FALLIBLE run_alter_sequence(session *s, const sql_sequence *alter, calve_error *err);
/* Applies the options to the sequence of that name, which is made if there is none. */
FALLIBLE sequence_define(transaction *tx, qualified_name name, const sql_sequence *options, calve_error *err);

/* The CURRVAL that goes with a NEXTVAL, or NULL when memory runs out. */
const bound *sequence_recall(const bound *next, arena *a);

/* Leaves *out NULL unless `e` is [schema.]name.NEXTVAL or CURRVAL. */
FALLIBLE sequence_bind(transaction *tx, const char *schema_name, const sql_expr *e, arena *a, const bound **out,
                       calve_error *err);
